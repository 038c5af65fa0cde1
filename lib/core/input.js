/**
 * @import { CloseReason } from '../public.js'
 * @import { Budget } from './budget.js'
 * @import { Counters } from './counters.js'
 * @import { Feed } from './feed.js'
 * @import { Pacer } from './pacer.js'
 * @import { InputPolicy } from './policy.js'
 * @import { Inlet, JoinedInput } from './publisher.js'
 */
import { clock } from './clock.js'
import { Publisher } from './publisher.js'

/** @typedef {{ name?: string, policy: InputPolicy, createPipeline: JoinedInput['createPipeline'] }} InputSettings */

/** Where the publishers of one address join the feed. */
export class Input {
  /** @type {Set<Publisher>} */
  publishers = new Set()
  /** @type {Set<Publisher>} those of them that are reported as connections */
  connections = new Set()
  /** Bytes read from them all, and when the last were, by the clock. */
  bytes = 0
  lastData = clock.read()

  #parts
  #onGone
  #isClosed = false

  /**
   * @param {Feed} feed
   * @param {InputSettings} settings
   * @param {{ pacer: Pacer, budget: Budget, counters: Counters }} parts
   * @param {() => void} onGone it is closed, and its last publisher has left
   */
  constructor (feed, { name, policy, createPipeline }, parts, onGone) {
    this.feed = feed
    this.name = name
    this.policy = policy
    this.createPipeline = createPipeline
    this.#parts = parts
    this.#onGone = onGone
  }

  /** A publisher that is a connection. @param {string} peer @param {Inlet} inlet */
  connect (peer, inlet) {
    const publisher = this.join(peer, inlet)
    this.connections.add(publisher)
    this.#parts.counters.open({ role: 'publisher', peer, endpoint: this.name })
    return publisher
  }

  /** A publisher that is not, such as a sender of datagrams. @param {string} peer @param {Inlet} inlet */
  join (peer, inlet) {
    const publisher = new Publisher(this, peer, inlet, this.#parts)
    this.publishers.add(publisher)
    return publisher
  }

  /** Applies new settings to the publishers that are there too. @param {Omit<InputSettings, 'createPipeline'>} settings */
  reconfigure ({ name, policy }) {
    this.name = name
    this.policy = policy
    for (const publisher of this.publishers) publisher.reconfigure()
  }

  /** Stops its publishers. The whole lines that they have read still enter the feed, as they find room. */
  dismiss () {
    for (const publisher of this.publishers) publisher.close('shutdown')
  }

  close () {
    this.#isClosed = true
    this.dismiss()
    if (this.publishers.size === 0) this.#onGone()
  }

  // The rest is called only by its publishers.

  /** @param {number} bytes */
  countReceived (bytes) {
    this.bytes += bytes
    this.lastData = clock.now
    this.#parts.counters.bytesIn += bytes
  }

  /** @param {Publisher} publisher @param {CloseReason} reason @param {string} [cause] @param {unknown} [error] */
  leave (publisher, reason, cause, error) {
    this.publishers.delete(publisher)
    if (this.connections.delete(publisher) || reason === 'splitter-error') {
      this.#parts.counters.close(reason, { role: 'publisher', peer: publisher.peer, endpoint: this.name, cause, ...error !== undefined && { error } })
    }
    if (this.#isClosed && this.publishers.size === 0) this.#onGone()
  }
}
