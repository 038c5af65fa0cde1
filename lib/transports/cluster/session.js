/**
 * @import { NatsConnection } from '@nats-io/transport-node'
 * @import { Outlet, Subscriber } from '../../core/subscriber.js'
 * @import { Config } from '../../options/table.js'
 * @import { Receiver } from './receiver.js'
 */
import { setImmediate as nextTurn } from 'node:timers/promises'
import { encodeMessage, LONGEST_HEADER, piecesOf } from './message.js'
import { explain } from './nats.js'

// The client's `publish` has no back-pressure, so the link is busy while this much awaits NATS's answer to a ping.
const WINDOW = 2 * 1024 * 1024

// The client's own pings cannot be relied on: to give up a link, it first waits for its full socket to drain.
const CHECK_INTERVAL = 1000
const SILENT_CHECKS = 5

/**
 * One connection to NATS, as the outlet of the link's subscriber.
 * @implements {Outlet}
 */
export class Session {
  copies = true
  /** Bytes published that NATS has not yet confirmed. */
  unconfirmed = 0

  /** @type {Subscriber | undefined} */
  #subscriber
  #connection
  #origin
  #subject
  #delimiter
  #silentChecks = 0
  /** @type {(error?: Error) => void} */
  #end = () => {}

  /** @type {Promise<Error | undefined>} */
  ended = new Promise((resolve) => { this.#end = resolve })

  /**
   * @param {NatsConnection} connection
   * @param {string} origin
   * @param {Receiver} receiver
   * @param {Config} config
   */
  constructor (connection, origin, receiver, config) {
    this.#connection = connection
    this.#origin = origin
    this.#subject = config.clusterSubject
    this.#delimiter = config.delimiter

    const subscription = connection.subscribe(this.#subject, {
      callback: (error, message) => {
        if (error) return this.#end(explain(error))
        this.#silentChecks = 0
        receiver.receive(Buffer.from(message.data.buffer, message.data.byteOffset, message.data.length))
      }
    })
    const checker = setInterval(() => this.#check(), CHECK_INTERVAL)
    connection.closed().then((error) => this.#end(error ? explain(error) : undefined))
    this.#watchForRefusal()
    this.ended.then(() => {
      clearInterval(checker)
      if (!connection.isClosed()) subscription.unsubscribe()
      connection.close().catch(() => {})
    })
  }

  /**
   * Resolves once NATS has let us subscribe and publish.
   * @param {number} sequence
   * @param {AbortSignal} signal
   */
  async open (sequence, signal) {
    const abandon = () => this.#end()
    signal.addEventListener('abort', abandon)
    this.#announce(sequence)
    // A refusal comes before the answer to the ping, but the client takes longer to report it.
    const accepted = this.#ping().then(() => nextTurn(true))
    const isUp = await Promise.race([accepted, this.ended.then(() => false)])
    signal.removeEventListener('abort', abandon)
    if (!isUp) throw await this.ended ?? new Error('NATS closed the connection')
  }

  /** @param {Subscriber} subscriber */
  serve (subscriber) {
    this.#subscriber = subscriber
    subscriber.attach(this)
  }

  /**
   * @param {Buffer} lines
   * @param {number} [position]
   */
  write (lines, position = 0) {
    const limit = Math.max(1, Number(this.#connection.info?.max_payload) - LONGEST_HEADER)
    for (const { offset, bytes, continuesLine } of piecesOf(lines, this.#delimiter, limit)) {
      this.#publish(position + offset, continuesLine, bytes)
    }
    const { length } = lines
    this.unconfirmed += length
    this.#ping().then(() => {
      this.unconfirmed -= length
      if (this.unconfirmed < WINDOW) this.#subscriber?.written()
    })
    return this.unconfirmed < WINDOW
  }

  end () {
    this.#ping().then(() => this.#subscriber?.close('shutdown'))
  }

  close () {
    this.#end()
  }

  /**
   * A message with no lines, from which the others learn of a gap even if no more lines come.
   * @param {number} sequence
   */
  #announce (sequence) {
    this.#publish(sequence, false, Buffer.alloc(0))
  }

  /**
   * @param {number} sequence
   * @param {boolean} continuesLine
   * @param {Buffer} bytes
   */
  #publish (sequence, continuesLine, bytes) {
    const header = { origin: this.#origin, sequence, delimiter: this.#delimiter, continuesLine }
    try {
      this.#connection.publish(this.#subject, encodeMessage(header, bytes))
    } catch (error) {
      this.#end(explain(error))
    }
  }

  /** @returns {Promise<void>} resolves once NATS has all that was sent before, and otherwise never */
  #ping () {
    return new Promise((resolve) => this.#connection.flush().then(() => {
      this.#silentChecks = 0
      resolve()
    }, () => this.#end()))
  }

  #check () {
    if (++this.#silentChecks > SILENT_CHECKS) {
      return this.#end(new Error(`NATS has been silent for ${SILENT_CHECKS * CHECK_INTERVAL / 1000}s`))
    }
    if (this.#subscriber) this.#announce(this.#subscriber.position)
    this.#ping()
  }

  async #watchForRefusal () {
    for await (const status of this.#connection.status()) {
      if (status.type === 'error') this.#end(explain(status.error))
    }
  }
}
