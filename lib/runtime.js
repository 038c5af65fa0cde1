/**
 * @import { Logger } from 'pino'
 * @import { Addresses, CreateSplitter } from './public.js'
 * @import { OpenEndpoint } from './open-endpoint.js'
 * @import { Config } from './options/table.js'
 * @import { Handle } from './transports/transport.js'
 */
import { Counters } from './core/counters.js'
import { Hub } from './core/hub.js'
import { Endpoints } from './endpoints.js'
import { PubsubError } from './errors.js'
import { Log } from './log/log.js'
import { logStartUp, logStop } from './log/lifecycle.js'
import { hasNmeaSource, internalEndpoint, nameOf } from './options/endpoint.js'
import { endOfMessage } from './pipeline/nmea/messages.js'
import { Gate } from './security/gate.js'
import { loadSplitter } from './splitters/index.js'
import { Ledger } from './transports/ledger.js'
import { refuseLoops } from './transports/loop-guard.js'
import { WHY_NO_FAST_PATH } from './transports/socket/fast-socket.js'

/** The parts of one server, which it starts and stops in order. */
export class Runtime {
  /**
   * @type {{ settle?: () => Promise<unknown>, stop?: () => void, reconfigure?: () => void }[]} each is awaited before
   *   the shutdown, stopped before the hub, and told of reloads
   */
  dependants = []
  /** @type {Promise<void> | undefined} */
  closing
  /** @type {import('./store/index.js').Store | undefined} once it is open */
  store
  /** @type {{ cause: string, time: number } | undefined} of the last reload, if it was refused */
  reloadFailure

  #ledger = new Ledger()
  /** @type {Promise<void> | undefined} */
  #storeOpening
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
  /** @type {WeakSet<OpenEndpoint>} those that have ended by themselves */
  #ended = new WeakSet()

  /** @type {Promise<Error | undefined>} resolves when it has closed, with the failure that made it, if any */
  closed = new Promise((resolve) => { this.#onClosed = resolve })

  /** @param {Config} config @param {Logger} [logger] */
  constructor (config, logger) {
    /** A reload replaces it whole. */
    this.config = config
    const counters = this.counters = new Counters()
    const log = this.log = new Log(logger, counters, () => this.config)
    const gate = this.gate = new Gate(config, counters)
    this.hub = new Hub({ ...config, endOfMessage: (lines, at) => hasNmeaSource(this.config) ? endOfMessage(lines, at) : at }, counters)
    /** @type {Endpoints} */
    this.endpoints = new Endpoints(this.hub, { gate, log, counters, ledger: this.#ledger }, this)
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
    this.#locks ??= this.gate.locks.load()
    return this.#locks
  }

  /** The feed goes on from what is stored, so nobody may join before this has resolved. */
  loadStore () {
    const { config, hub, counters, log } = this
    this.#storeOpening ??= config.store
      ? import('./store/index.js').then(async ({ openStore }) => { this.store = await openStore(config, hub, { counters, log, ledger: this.#ledger }) })
      : Promise.resolve()
    return this.#storeOpening
  }

  /** Where publishers in this process join. */
  async openInput () {
    await this.loadStore()
    return this.endpoints.openInput(internalEndpoint('process', this.config))
  }

  /** The HTTP routes for someone else's server, opened on first use. */
  mount () {
    this.#mounted ??= this.loadLocks().then(async () => {
      await this.loadStore()
      return (await this.endpoints.open(await this.endpoints.plan(internalEndpoint('mounted', this.config)))).handle
    })
    return this.#mounted
  }

  /** @param {() => Error | undefined} [failure] is asked once it has closed */
  close (failure) {
    this.closing ??= this.#shutDown().then(() => this.#onClosed(failure?.()))
    return this.closing
  }

  /** @returns {Error | undefined} one line that says what sinks and standard input have lost, and why */
  losses () {
    this.counters.announce()
    const losses = this.endpoints.losses()
    return losses.length > 0 ? new PubsubError('ERR_PUBSUB_CUT', losses.join('; and ')) : undefined
  }

  /**
   * The end of the last source, or of the last subscribers' address, is the end of the server.
   * @param {OpenEndpoint} open
   * @param {Error} [failure]
   */
  onEnd (open, failure) {
    const side = open.endpoint.publishes ? 'publishes' : 'subscribes'
    const close = () => this.close(() => failure ?? this.losses())
    this.#ended.add(open)
    const others = [...this.endpoints.all].filter((other) => !this.#ended.has(other)).map(({ endpoint }) => endpoint)
      .filter((other) => other[side] && other.scheme !== 'mounted')
    const { minSubscribers, cluster } = this.config
    if (others.length > 0 && others.length < minSubscribers && others.every(({ isSink }) => isSink)) {
      failure ??= new PubsubError('ERR_PUBSUB_CUT', `${nameOf(open.endpoint)} has ended, and too few sinks are left for --min-subscribers ${minSubscribers}`)
      close()
    } else if (others.length > 0 || cluster.length > 0) {
      if (failure) this.log.logger?.error(failure.message)
    } else if (side === 'publishes') {
      this.hub.flush()
      Promise.all([this.endpoints.finishSinks(), this.hub.drain()]).then(close)
    } else {
      // Nobody is left to want the rest, so it is counted without a warning.
      this.log.muteLosses()
      close()
    }
  }

  async #open () {
    const { config, endpoints, log } = this
    await refuseLoops(config.endpoints)
    await this.loadLocks()
    await this.loadSplitter()

    const plans = []
    for (const endpoint of config.endpoints) plans.push(await endpoints.plan(endpoint))
    await this.loadStore()
    if (config.cluster.length > 0) await endpoints.joinCluster()
    const opened = []
    for (const plan of plans) opened.push(await endpoints.open(plan))
    endpoints.forgetOthers()
    await this.store?.save()

    const addresses = endpoints.addresses()
    this.gate.locks.warnIfEmpty(log.logger)
    if (log.logger) logStartUp(log.logger, config, endpoints.bound(), addresses, WHY_NO_FAST_PATH)
    for (const { handle } of opened) handle.start?.()
    return addresses
  }

  async #shutDown () {
    const [listening] = await Promise.allSettled([this.#listening, this.#mounted, this.#storeOpening, ...this.dependants.map((one) => one.settle?.())])
    const hasStarted = listening.status === 'fulfilled'

    await this.endpoints.closeAll(() => {
      for (const dependant of this.dependants) dependant.stop?.()
      return this.hub.close(hasStarted ? this.config.shutdownTimeout : 0)
    })
    await this.store?.close()
    this.log.close()
    if (hasStarted && this.log.logger) logStop(this.log.logger, this.endpoints.stats())
  }
}
