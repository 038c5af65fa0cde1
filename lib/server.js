/**
 * @import { Logger } from 'pino'
 * @import { Addresses, CreateSplitter, Policy, Server as PublicServer } from './public.js'
 * @import { Endpoint } from './options/endpoint.js'
 * @import { Config } from './options/table.js'
 */
import { Counters } from './core/counters.js'
import { Hub } from './core/hub.js'
import { PubsubError } from './errors.js'
import { Publishing } from './library/publish.js'
import { Subscriptions } from './library/subscribe.js'
import { Log } from './log/log.js'
import { logStartUp, logStop } from './log/start-up.js'
import { Gate } from './security/gate.js'
import { loadSplitter } from './splitters/index.js'
import { Transports } from './transports/index.js'
import { refuseLoops } from './transports/loops.js'
import { OBSTACLE } from './transports/socket/fast-socket.js'

/**
 * Wires the transports to the hub, and starts and stops them in order.
 * @implements {PublicServer}
 */
export class Server {
  #config
  #hub
  #log
  #gate
  #transports
  #publishing
  #subscriptions
  /** @type {Promise<CreateSplitter> | undefined} */
  #splitter
  /** @type {Promise<Addresses> | undefined} */
  #listening
  /** @type {Promise<void> | undefined} */
  #closing
  /** @type {(failure?: Error) => void} */
  #onClosed = () => {}

  /** @type {Promise<Error | undefined>} resolves when the server has closed, with the failure that made it, if any */
  closed = new Promise((resolve) => { this.#onClosed = resolve })

  /**
   * @param {Config} config
   * @param {Logger} [logger]
   */
  constructor (config, logger) {
    const counters = new Counters()
    const hub = this.#hub = new Hub(config, counters)
    const log = this.#log = new Log(logger, counters, config)
    const gate = this.#gate = new Gate(config, counters)
    // In a cluster, only the lines that are published here are sent to the other servers.
    const localFeed = config.cluster.length > 0 ? hub.upstream() : undefined
    this.#config = config
    this.#transports = new Transports(hub, localFeed, { gate, log, counters }, (endpoint, failure) => this.#onEnd(endpoint, failure))
    this.#publishing = new Publishing(async () => {
      return hub.input({ createSplitter: await this.#loadSplitter(), feed: localFeed, isCounted: false })
    }, config.delimiter)
    this.#subscriptions = new Subscriptions(hub, config.delimiter)
  }

  async listen () {
    this.#refuseIfClosed()
    this.#listening ??= this.#open()
    try {
      return await this.#listening
    } catch (error) {
      await this.close()
      throw error
    }
  }

  /** @param {string | Uint8Array} lines */
  async publish (lines) {
    this.#refuseIfClosed()
    await this.#publishing.publish(lines)
  }

  /** @param {{ slowSubscriber?: Policy }} [options] */
  subscribe ({ slowSubscriber = this.#config.slowSubscriber } = {}) {
    this.#refuseIfClosed()
    return this.#subscriptions.subscribe(slowSubscriber)
  }

  stats () {
    return this.#transports.stats()
  }

  reload () {
    this.#gate.reload(this.#log.logger)
  }

  /** @param {Error} [failure] */
  close (failure) {
    this.#closing ??= this.#shutDown().then(() => this.#onClosed(failure))
    return this.#closing
  }

  async #open () {
    const config = this.#config
    await refuseLoops(config.endpoints)
    await this.#gate.load()
    const createSplitter = await this.#loadSplitter()

    if (config.cluster.length > 0) await this.#transports.joinCluster(config)
    const handles = []
    for (const endpoint of config.endpoints) handles.push(await this.#transports.open(endpoint, createSplitter))

    const addresses = this.#transports.addresses()
    if (this.#log.logger) logStartUp(this.#log.logger, config, this.#transports.endpoints(), addresses, OBSTACLE)
    for (const handle of handles) handle.start?.()
    return addresses
  }

  /**
   * The end of the only source, or of the only outlet, is the end of the server.
   * @param {Endpoint} endpoint
   * @param {Error} [failure]
   */
  #onEnd (endpoint, failure) {
    const { endpoints, cluster } = this.#config
    const side = endpoint.publishes ? 'publishes' : 'subscribes'
    if (cluster.length > 0 || endpoints.filter((other) => other[side]).length > 1) {
      if (failure) this.#log.logger?.error(failure.message)
    } else if (endpoint.publishes) {
      this.#hub.drain().then(() => this.close(failure))
    } else {
      // Nobody is left to want the rest, so it is counted without a warning.
      this.#log.muteDrops()
      this.close(failure)
    }
  }

  async #shutDown () {
    const [listening] = await Promise.allSettled([this.#listening, this.#publishing.settled()])
    const hasStarted = listening.status === 'fulfilled'

    await this.#transports.closeAll(() => {
      this.#subscriptions.stop()
      return this.#hub.close(hasStarted ? this.#config.shutdownTimeout : 0)
    })
    this.#log.close()
    if (hasStarted && this.#log.logger) logStop(this.#log.logger, this.stats())
  }

  #loadSplitter () {
    this.#splitter ??= loadSplitter(this.#config.splitter, this.#config.delimiter)
    return this.#splitter
  }

  #refuseIfClosed () {
    if (this.#closing) throw new PubsubError('ERR_PUBSUB_CLOSED', 'the server is closed')
  }
}
