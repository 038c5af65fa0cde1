/** @import { NatsConnection } from '@nats-io/transport-node' */
import { setImmediate as nextTurn } from 'node:timers/promises'
import { explain } from './nats.js'

// The client's own pings cannot be relied on: to give up a link, it first waits for its full socket to drain.
const CHECK_INTERVAL = 1000
const SILENT_CHECKS = 5

/** One subject, on one connection to a NATS node. */
export class Channel {
  #connection
  #subject
  #silentChecks = 0
  #onLameDuck = () => {}
  /** @type {(error?: Error) => void} */
  end = () => {}

  /** @type {Promise<Error | undefined>} */
  ended = new Promise((resolve) => { this.end = resolve })
  /** @type {Promise<void>} resolves when the node says that it will soon shut down */
  lameDuck = new Promise((resolve) => { this.#onLameDuck = resolve })

  /**
   * @param {NatsConnection} connection
   * @param {string} subject
   * @param {(message: Buffer) => void} onMessage
   */
  constructor (connection, subject, onMessage) {
    this.#connection = connection
    this.#subject = subject

    const subscription = connection.subscribe(subject, {
      callback: (error, message) => {
        if (error) return this.end(explain(error))
        this.#silentChecks = 0
        onMessage(Buffer.from(message.data.buffer, message.data.byteOffset, message.data.length))
      }
    })
    const checker = setInterval(() => this.#check(), CHECK_INTERVAL)
    connection.closed().then((error) => this.end(error ? explain(error) : undefined))
    this.#watchStatus()
    this.ended.then(() => {
      clearInterval(checker)
      if (!connection.isClosed()) subscription.unsubscribe()
      connection.close().catch(() => {})
    })
  }

  get maxPayload () {
    return Number(this.#connection.info?.max_payload)
  }

  /** @param {Buffer} message */
  publish (message) {
    try {
      this.#connection.publish(this.#subject, message)
    } catch (error) {
      this.end(explain(error))
    }
  }

  /** @returns {Promise<void>} resolves once NATS has all that was sent before, and otherwise never */
  ping () {
    return new Promise((resolve) => this.#connection.flush().then(() => {
      this.#silentChecks = 0
      resolve()
    }, () => this.end()))
  }

  /** Resolves once NATS has accepted all that was sent before, and rejects if the channel ends first. */
  async confirm () {
    // A refusal comes before the answer to the ping, but the client takes longer to report it.
    const accepted = this.ping().then(() => nextTurn(true))
    if (!await Promise.race([accepted, this.ended.then(() => false)])) throw await this.ended ?? new Error('NATS closed the connection')
  }

  #check () {
    if (++this.#silentChecks > SILENT_CHECKS) this.end(new Error(`NATS has been silent for ${SILENT_CHECKS * CHECK_INTERVAL / 1000}s`))
    else this.ping()
  }

  async #watchStatus () {
    if (this.#connection.info?.ldm) this.#onLameDuck()
    for await (const status of this.#connection.status()) {
      if (status.type === 'error') this.end(explain(status.error))
      if (status.type === 'ldm') this.#onLameDuck()
    }
  }
}
