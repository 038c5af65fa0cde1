/**
 * @import { Logger } from 'pino'
 * @import { Options, Policy, Server as PublicServer } from './public.js'
 * @import { Config } from './options/table.js'
 */
import { PubsubError } from './errors.js'
import { Publishing } from './library/publish.js'
import { Subscriptions } from './library/subscribe.js'
import { resolveOptions } from './options/resolve.js'
import { Reloader } from './reload.js'
import { Runtime } from './runtime.js'

/**
 * The server as a program sees it.
 * @implements {PublicServer}
 */
export class Server {
  #runtime
  #reloader
  #publishing
  #subscriptions

  /**
   * @param {Config} config
   * @param {Logger} [logger]
   */
  constructor (config, logger) {
    const runtime = this.#runtime = new Runtime(config, logger)
    this.#reloader = new Reloader(runtime)
    this.#publishing = new Publishing(() => runtime.openInput(), config.delimiter)
    this.#subscriptions = new Subscriptions(runtime.hub, config.delimiter)
    runtime.dependants.push({ settle: () => this.#publishing.settled(), stop: () => this.#subscriptions.stop() })
    this.closed = runtime.closed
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

  /** @param {{ slowSubscriber?: Policy }} [options] */
  subscribe ({ slowSubscriber = this.#runtime.config.slowSubscriber } = {}) {
    this.#refuseIfClosed()
    return this.#subscriptions.subscribe(slowSubscriber)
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
    const { logger, ...values } = options
    return this.#reloader.reload(() => resolveOptions(values))
  }

  close () {
    return this.#runtime.close()
  }

  #refuseIfClosed () {
    if (this.#runtime.closing) throw new PubsubError('ERR_PUBSUB_CLOSED', 'the server is closed')
  }
}
