/**
 * @import { IncomingMessage, ServerResponse } from 'node:http'
 * @import { Duplex } from 'node:stream'
 * @import { Logger } from 'pino'
 * @import { MountOptions, Options, Server as PublicServer, ServerEvents, SubscribeOptions } from './public.js'
 * @import { Config } from './options/table.js'
 */
import { addAbortListener, EventEmitter } from 'node:events'
import { PubsubError } from './errors.js'
import { relayEvents } from './library/events.js'
import { preloadFilter } from './library/filter.js'
import { Mounting } from './library/mounting.js'
import { Publishing } from './library/publish.js'
import { Subscriptions } from './library/subscribe.js'
import { resolveOptions } from './options/resolve.js'
import { Reloader } from './reload.js'
import { Runtime } from './runtime.js'

/**
 * The server as a program sees it.
 * @extends {EventEmitter<ServerEvents>}
 * @implements {PublicServer}
 */
export class Server extends EventEmitter {
  #runtime
  #reloader
  #publishing
  #subscriptions
  #mounting

  /**
   * @param {Config} config
   * @param {Logger} [logger]
   * @param {AbortSignal} [signal]
   */
  constructor (config, logger, signal) {
    super()
    const runtime = this.#runtime = new Runtime(preloadFilter(config), logger)
    this.#reloader = new Reloader(runtime)
    this.#publishing = new Publishing(() => runtime.openInput(), config.delimiter)
    this.#subscriptions = new Subscriptions(runtime.hub, config)
    runtime.dependants.push({ settle: () => this.#publishing.settled(), stop: () => this.#subscriptions.stop() })
    this.closed = runtime.closed

    // For faults of the program that have no call to fail, which even a silent server must not hide.
    const complain = (/** @type {string} */ message) => logger ? logger.error(message) : process.emitWarning(message, 'PubsubWarning')
    this.#mounting = new Mounting(runtime, complain)
    relayEvents(runtime.counters, this, complain)
    if (signal) this.#closeOnAbort(signal)
  }

  async listen () {
    this.#refuseIfClosed()
    return this.#runtime.listen()
  }

  /** @param {string | Uint8Array} lines */
  async publish (lines) {
    this.#refuseIfClosed()
    await this.#publishing.publish(lines)
  }

  /** @param {SubscribeOptions} [options] */
  subscribe (options = {}) {
    this.#refuseIfClosed()
    return this.#subscriptions.subscribe(options)
  }

  writable () {
    this.#refuseIfClosed()
    return this.#publishing.writable()
  }

  /** @param {SubscribeOptions} [options] */
  readable (options = {}) {
    this.#refuseIfClosed()
    return this.#subscriptions.readable(options)
  }

  /**
   * @param {IncomingMessage} request
   * @param {ServerResponse} response
   * @param {MountOptions} [options]
   */
  handleRequest (request, response, options = {}) {
    return this.#mounting.handleRequest(request, response, options)
  }

  /**
   * @param {IncomingMessage} request
   * @param {Duplex} socket
   * @param {Buffer} head
   * @param {MountOptions} [options]
   */
  handleUpgrade (request, socket, head, options = {}) {
    return this.#mounting.handleUpgrade(request, socket, head, options)
  }

  stats () {
    return this.#runtime.transports.stats()
  }

  /**
   * @param {Options} [options] a signal handler passes the signal's name instead
   * @returns {any}
   */
  reload (options) {
    if (typeof options !== 'object' || options === null) return this.#reloader.reloadFiles()
    const { logger, signal, ...values } = options
    return this.#reloader.reload(() => preloadFilter(resolveOptions(values)))
  }

  close () {
    return this.#runtime.close()
  }

  [Symbol.asyncDispose] () {
    return this.close()
  }

  /** @param {AbortSignal} signal */
  #closeOnAbort (signal) {
    const listener = addAbortListener(signal, () => this.close())
    this.closed.then(() => listener[Symbol.dispose]())
    if (signal.aborted) this.close()
  }

  #refuseIfClosed () {
    if (this.#runtime.closing) throw new PubsubError('ERR_PUBSUB_CLOSED', 'the server is closed')
  }
}
