/**
 * @import { Logger } from 'pino'
 * @import { Addresses, CreateSplitter } from './public.js'
 * @import { Endpoint } from './options/endpoint.js'
 * @import { Config } from './options/table.js'
 * @import { Handle } from './transports/index.js'
 */
import { Counters } from './core/counters.js'
import { Hub } from './core/hub.js'
import { Delivery } from './delivery.js'
import { Log } from './log/log.js'
import { logStartUp, logStop } from './log/start-up.js'
import { resolveEndpoint } from './options/endpoint.js'
import { Gate } from './security/gate.js'
import { loadSplitter } from './splitters/index.js'
import { Transports } from './transports/index.js'
import { refuseLoops } from './transports/loops.js'
import { OBSTACLE } from './transports/socket/fast-socket.js'

/** The parts of one server, which it starts and stops in order. */
export class Runtime {
  /** @type {{ settle?: () => Promise<unknown>, stop?: () => void }[]} each is awaited before the shutdown, and stopped before the hub */
  dependants = []
  /** @type {Promise<void> | undefined} */
  closing

  /** @type {Promise<CreateSplitter> | undefined} */
  #splitter
  /** @type {Promise<void> | undefined} */
  #locks
  /** @type {Promise<Addresses> | undefined} */
  #listening
  /** @type {Promise<Handle> | undefined} */
  #mounted
  /** @type {(failure?: Error) => void} */
  #onClosed = () => {}
  /** @type {WeakSet<Endpoint>} those that have ended by themselves */
  #ended = new WeakSet()
  #delivery

  /** @type {Promise<Error | undefined>} resolves when it has closed, with the failure that made it, if any */
  closed = new Promise((resolve) => { this.#onClosed = resolve })

  /**
   * @param {Config} config
   * @param {Logger} [logger]
   */
  constructor (config, logger) {
    /** A reload replaces it whole. */
    this.config = config
    const counters = this.counters = new Counters()
    const hub = this.hub = new Hub(config, counters)
    const log = this.log = new Log(logger, counters, config)
    const gate = this.gate = new Gate(config, counters)
    this.#delivery = new Delivery(counters, () => this.config)
    // In a cluster, only the lines that are published here are sent to the other servers.
    const localFeed = config.cluster.length > 0 ? hub.upstream() : undefined
    this.transports = new Transports(hub, localFeed, { gate, log, counters }, (endpoint, failure) => this.#onEnd(endpoint, failure))
  }

  get listening () {
    return this.#listening
  }

  async listen () {
    try {
      return await (this.#listening ??= this.#open())
    } catch (error) {
      await this.close()
      throw error
    }
  }

  loadSplitter () {
    this.#splitter ??= loadSplitter(this.config.splitter, this.config.delimiter)
    return this.#splitter
  }

  loadLocks () {
    this.#locks ??= this.gate.load()
    return this.#locks
  }

  /** Where publishers in this process join. */
  async openInput () {
    const endpoint = resolveEndpoint({ flag: 'pub', scheme: 'process', name: 'in-process' }, this.config)
    return this.transports.openInput(endpoint, await this.loadSplitter(), { isCounted: false })
  }

  /** The HTTP routes for someone else's server, opened on first use. */
  mount () {
    this.#mounted ??= this.loadLocks().then(async () => {
      const endpoint = resolveEndpoint({ flag: 'http', scheme: 'mounted', name: 'mounted' }, this.config)
      return this.transports.open(endpoint, await this.loadSplitter())
    })
    return this.#mounted
  }

  /** @param {Error} [failure] */
  close (failure) {
    this.closing ??= this.#shutDown().then(() => this.#onClosed(failure))
    return this.closing
  }

  async #open () {
    const { config, transports, log } = this
    await refuseLoops(config.endpoints)
    await this.loadLocks()
    const createSplitter = await this.loadSplitter()

    if (config.cluster.length > 0) await transports.joinCluster(config)
    const handles = []
    for (const endpoint of config.endpoints) handles.push(await transports.open(endpoint, createSplitter))

    const addresses = transports.addresses()
    if (log.logger) logStartUp(log.logger, config, transports.endpoints(), addresses, OBSTACLE)
    for (const handle of handles) handle.start?.()
    return addresses
  }

  /**
   * The end of the last source, or of the last outlet, is the end of the server.
   * @param {Endpoint} endpoint
   * @param {Error} [failure]
   */
  #onEnd (endpoint, failure) {
    const { endpoints, cluster } = this.config
    const side = endpoint.publishes ? 'publishes' : 'subscribes'
    this.#ended.add(endpoint)
    if (endpoint.isSink) this.#delivery.ended(endpoint, failure)
    if (cluster.length > 0 || endpoints.some((other) => other[side] && !this.#ended.has(other))) {
      if (failure) this.log.logger?.error(failure.message)
    } else if (endpoint.publishes) {
      this.hub.drain().then(() => this.close(failure ?? this.#delivery.failure()))
    } else {
      // Nobody is left to want the rest, so it is counted without a warning.
      this.log.muteDrops()
      this.close(failure ?? this.#delivery.failure())
    }
  }

  async #shutDown () {
    const [listening] = await Promise.allSettled([this.#listening, this.#mounted, ...this.dependants.map((one) => one.settle?.())])
    const hasStarted = listening.status === 'fulfilled'

    await this.transports.closeAll(() => {
      for (const dependant of this.dependants) dependant.stop?.()
      return this.hub.close(hasStarted ? this.config.shutdownTimeout : 0)
    })
    this.log.close()
    if (hasStarted && this.log.logger) logStop(this.log.logger, this.transports.stats())
  }
}
