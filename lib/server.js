/**
 * @import { IncomingMessage, ServerResponse } from 'node:http'
 * @import { Duplex } from 'node:stream'
 * @import { Logger } from 'pino'
 * @import { MountOptions, Options, Server as PublicServer, ServerEvents, SubscribeOptions } from './public.js'
 * @import { Config } from './options/table.js'
 */
import { addAbortListener, EventEmitter } from 'node:events'
import { PubsubError, usageError } from './errors.js'
import { readObject } from './library/arguments.js'
import { emitWarning, relayEvents } from './library/events.js'
import { preloadFilter } from './library/filter.js'
import { Loops } from './library/subscription-loops.js'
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

  /** @param {Config} config @param {Logger} [logger] @param {AbortSignal} [signal] */
  constructor (config, logger, signal) {
    super()
    const runtime = this.#runtime = new Runtime(preloadFilter(config), logger)
    this.#reloader = new Reloader(runtime)
    const loops = new Loops()
    this.#publishing = new Publishing(() => runtime.openInput(), runtime.hub.limits, loops)
    this.#subscriptions = new Subscriptions(runtime.hub, () => runtime.config, loops, {
      whenReady: (join, fail) => config.store && !runtime.store ? runtime.loadStore().then(join, fail) : join()
    })
    runtime.dependants.push({ settle: () => this.#publishing.settle(), stop: () => this.#subscriptions.stop(), reconfigure: () => this.#subscriptions.reconfigure() })
    this.closed = runtime.closed

    // For faults of the program that have no call to fail, which even a silent server must not hide.
    const complain = logger ? (/** @type {string} */ message) => logger.error(message) : emitWarning
    this.#mounting = new Mounting(runtime, complain)
    relayEvents(runtime.counters, this, complain)
    if (signal) this.#closeOnAbort(signal)
  }

  /** @param {never[]} unexpected */
  async listen (...unexpected) {
    if (unexpected.length > 0) throw usageError('listen takes no arguments; give the ports to createServer, as in createServer({ pub: 7000, sub: 7001 })')
    this.#refuseIfClosed()
    return this.#runtime.listen()
  }

  /** @param {string | Uint8Array} lines */
  async publish (lines) {
    this.#refuseIfClosed()
    await this.#publishing.publish(lines)
  }

  /** @param {SubscribeOptions} [options] */
  subscribe (options) {
    this.#refuseIfClosed()
    return this.#subscriptions.subscribe(options)
  }

  writable () {
    this.#refuseIfClosed()
    return this.#publishing.writable()
  }

  /** @param {SubscribeOptions} [options] */
  readable (options) {
    this.#refuseIfClosed()
    return this.#subscriptions.readable(options)
  }

  /** @param {IncomingMessage} request @param {ServerResponse} response @param {MountOptions} [options] */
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
    return this.#runtime.endpoints.stats()
  }

  /** @param {Options} [options] @returns {any} */
  reload (options) {
    if (options === undefined) return this.#reloader.reloadFiles()
    const { logger, signal, ...values } = readObject(options, (kind) => `reload takes the whole new set of options, or nothing, and got ${kind}`)
    return this.#reloader.reload(() => preloadFilter(resolveOptions(values)), Boolean(values.logLevel))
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
