/**
 * @import { NatsConnection } from '@nats-io/transport-node'
 * @import { Outlet } from '../core/outlet.js'
 * @import { Subscriber } from '../core/subscriber.js'
 * @import { Config } from '../options/table.js'
 * @import { ClusterReceiver } from './receiver.js'
 */
import { setTimeout as delay } from 'node:timers/promises'
import { Channel } from './channel.js'
import { encodeMessage, LONGEST_HEADER, piecesOf } from './message.js'

// The client's `publish` has no back-pressure, so the link is busy while this much awaits NATS's answer to a ping.
const WINDOW = 2 * 1024 * 1024

// NATS's default. Our node may allow more, but a leaf node that is sent more than it allows is cut off.
const USUAL_MAX_PAYLOAD = 1024 * 1024

const ANNOUNCE_INTERVAL = 1000

// NATS keeps no order between two nodes. In a move, this is the time for what went by the old one to arrive, and for
// all nodes to learn of the new subscription.
const SETTLING_TIME = 500

/**
 * An unbroken stay on NATS, as the outlet of the link's subscriber. It can move from one node to another.
 * @implements {Outlet}
 */
export class Session {
  copies = true
  /** Bytes written that NATS has not yet confirmed. */
  unanswered = 0

  /** @type {Subscriber | undefined} */
  #subscriber
  #channel
  #origin
  #receiver
  #config
  #limits
  #maxPayload
  /** Of the next byte to be published. */
  #sequence = 0
  #isMoving = false
  /** @type {(() => void) | undefined} the write that waits for a move */
  #waiting
  /** @type {(error?: Error) => void} */
  #end = () => {}

  /** @type {Promise<Error | undefined>} */
  ended = new Promise((resolve) => { this.#end = resolve })

  /**
   * @param {NatsConnection} connection
   * @param {string} origin
   * @param {ClusterReceiver} receiver
   * @param {Config} config
   * @param {{ maxLag: number }} limits which a reload can change
   */
  constructor (connection, origin, receiver, config, limits) {
    this.#origin = origin
    this.#receiver = receiver
    this.#config = config
    this.#limits = limits
    this.#maxPayload = Math.min(USUAL_MAX_PAYLOAD, ...config.cluster.flat().flatMap(({ maxPayload }) => maxPayload ?? []))
    this.#channel = this.#openChannel(connection, (message) => receiver.receive(message))
  }

  /** Resolves when its present node says that it will soon shut down. */
  get lameDuck () {
    return this.#channel.lameDuck
  }

  /**
   * Resolves once NATS has let us subscribe and publish.
   * @param {number} sequence
   * @param {AbortSignal} signal
   */
  async open (sequence, signal) {
    const abandon = () => this.#end()
    signal.addEventListener('abort', abandon)
    this.#sequence = sequence
    this.#announce(this.#channel)
    await this.#channel.confirm().finally(() => signal.removeEventListener('abort', abandon))
  }

  /** @param {Subscriber} subscriber */
  serve (subscriber) {
    const announcer = setInterval(() => this.#announce(this.#channel), ANNOUNCE_INTERVAL)
    this.ended.then(() => clearInterval(announcer))
    this.#subscriber = subscriber
    this.#sequence = subscriber.cursor.position
    subscriber.attach(this)
  }

  /**
   * Goes on by another node, with no line lost either way. If that fails, it stays where it was.
   * @param {NatsConnection} connection
   * @param {AbortSignal} signal
   */
  async moveTo (connection, signal) {
    // Both nodes deliver for a while, and the receiver drops the repeats. The new one's messages wait, since one that
    // came early would be taken for a gap.
    /** @type {Buffer[]} */
    const held = []
    let room = this.#limits.maxLag
    const release = () => {
      room = 0
      for (const message of held.splice(0)) this.#receiver.receive(message)
    }
    const old = this.#channel
    const next = this.#openChannel(connection, (message) => {
      held.push(message)
      if ((room -= message.length) < 0) release()
    })

    this.#isMoving = true
    try {
      await Promise.all([old.confirm(), next.confirm()])
      await delay(SETTLING_TIME, undefined, { signal })
      this.#announce(next)
      await Promise.all([old.confirm(), next.confirm()])
      signal.throwIfAborted()
      this.#channel = next
      release()
    } finally {
      (this.#channel === next ? old : next).end()
      this.#isMoving = false
      this.#waiting?.()
      this.#waiting = undefined
    }
  }

  /** @param {Buffer} lines @param {number} [position] */
  write (lines, position = 0) {
    this.unanswered += lines.length
    if (this.#isMoving) this.#waiting = () => this.#send(lines, position)
    else this.#send(lines, position)
    return !this.#isMoving && this.unanswered < WINDOW
  }

  end () {
    this.#channel.ping().then(() => this.#subscriber?.close('shutdown'))
  }

  close () {
    this.#end()
  }

  /** @param {NatsConnection} connection @param {(message: Buffer) => void} onMessage */
  #openChannel (connection, onMessage) {
    const channel = new Channel(connection, this.#config.clusterSubject, onMessage)
    channel.ended.then((error) => channel === this.#channel && this.#end(error))
    this.ended.then(channel.end)
    return channel
  }

  /** @param {Buffer} lines @param {number} position */
  #send (lines, position) {
    const channel = this.#channel
    const { length } = lines
    const limit = Math.max(1, Math.min(channel.maxPayload, this.#maxPayload) - LONGEST_HEADER)
    for (const { offset, bytes, continuesLine } of piecesOf(lines, this.#config.delimiter, limit)) {
      channel.publish(this.#encode(position + offset, continuesLine, bytes))
    }
    this.#sequence = position + length
    channel.ping().then(() => {
      this.unanswered -= length
      if (this.unanswered < WINDOW && !this.#waiting) this.#subscriber?.written()
    })
  }

  /**
   * A message with no lines, from which the others learn of a gap even if no more lines come.
   * @param {Channel} channel
   */
  #announce (channel) {
    channel.publish(this.#encode(this.#sequence, false, Buffer.alloc(0)))
  }

  /** @param {number} sequence @param {boolean} continuesLine @param {Buffer} bytes */
  #encode (sequence, continuesLine, bytes) {
    return encodeMessage({ origin: this.#origin, sequence, delimiter: this.#config.delimiter, continuesLine }, bytes)
  }
}
