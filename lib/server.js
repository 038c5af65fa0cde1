/**
 * @import { Logger } from 'pino'
 * @import { Addresses, CreateSplitter, Link, Policy, Server as PublicServer } from './public.js'
 * @import { Config } from './options/table.js'
 * @import { Context, Transport } from './transports/index.js'
 */
import { formatAddress } from './options/address.js'
import { PubsubError } from './errors.js'
import { Hub } from './core/hub.js'
import { Journal } from './log/log.js'
import { logStartUp } from './log/start-up.js'
import { isDialled } from './options/endpoint.js'
import { endpointsOf } from './options/resolve.js'
import { Gate } from './security/gate.js'
import { loadSplitter } from './splitters/index.js'
import { readStats } from './stats.js'
import { InProcess } from './library/publish.js'
import { openTransport } from './transports/index.js'

/**
 * Wires the transports to the hub, and starts and stops them in order.
 * @implements {PublicServer}
 */
export class Server {
  #config
  #hub
  #journal
  #gate
  #inProcess
  /** @type {Transport[]} */
  #transports = []
  /** @type {Link[]} */
  #links = []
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
    this.#config = config
    this.#hub = new Hub({ ...config, isLinked: config.cluster.length > 0 })
    this.#journal = new Journal(logger, this.#hub.ledger, config)
    this.#gate = new Gate(config, this.#hub)
    this.#inProcess = new InProcess(this.#hub, () => this.#loadSplitter())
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
    await this.#inProcess.publish(lines)
  }

  /** @param {{ slowSubscriber?: Policy }} [options] */
  subscribe ({ slowSubscriber = this.#config.slowSubscriber } = {}) {
    this.#refuseIfClosed()
    return this.#inProcess.subscribe(slowSubscriber)
  }

  stats () {
    return readStats(this.#hub, this.#links)
  }

  reload () {
    this.#gate.reload(this.#journal.logger)
  }

  /** @param {Error} [failure] */
  close (failure) {
    this.#closing ??= this.#shutDown().then(() => this.#onClosed(failure))
    return this.#closing
  }

  async #open () {
    const config = this.#config
    const endpoints = endpointsOf(config)
    if (endpoints.some(isDialled)) await (await import('./transports/loops.js')).refuseLoops(endpoints)
    await this.#gate.load()

    /** @type {Context} */
    const context = {
      config,
      hub: this.#hub,
      gate: this.#gate,
      journal: this.#journal,
      links: this.#links,
      createSplitter: await this.#loadSplitter(),
      addresses: { pub: [], sub: [] },
      stats: () => this.stats(),
      finish: (failure) => this.#hub.drain().then(() => this.close(failure)),
      stop: (failure) => this.close(failure)
    }
    if (config.cluster.length > 0) this.#transports.push(await (await import('./transports/cluster/link.js')).openLink(context))
    for (const endpoint of endpoints) this.#transports.push(await openTransport(endpoint, context))

    const addresses = Object.assign(context.addresses, {
      pub: config.pub.map(formatAddress),
      sub: config.sub.map(formatAddress),
      ...config.http && { http: formatAddress(config.http) }
    })
    if (this.#journal.logger) logStartUp(this.#journal.logger, config, endpoints, addresses)
    for (const transport of this.#transports) transport.start?.()
    return structuredClone(addresses)
  }

  async #shutDown () {
    // Behind any `publish` that has been called and is waiting for the splitter.
    const [listening] = await Promise.allSettled([this.#listening, this.#splitter])
    const hasStarted = listening.status === 'fulfilled'

    for (const transport of this.#transports) transport.stop?.()
    this.#inProcess.stop()
    await this.#hub.close(hasStarted ? this.#config.shutdownTimeout : 0)
    await Promise.all(this.#transports.map((transport) => transport.close?.()))
    this.#journal.close()
    if (hasStarted) this.#journal.logger?.info(this.#summary(), 'stopped')
  }

  #summary () {
    const { bytesIn, bytesOut, drops, closes } = this.stats()
    return {
      bytesIn,
      bytesOut,
      drops: Object.fromEntries(Object.entries(drops).filter(([, { bytes }]) => bytes > 0)),
      closes: Object.fromEntries(Object.entries(closes).filter(([, count]) => count > 0))
    }
  }

  #loadSplitter () {
    this.#splitter ??= loadSplitter(this.#config.splitter, this.#config.delimiter)
    return this.#splitter
  }

  #refuseIfClosed () {
    if (this.#closing) throw new PubsubError('ERR_PUBSUB_CLOSED', 'the server is closed')
  }
}
