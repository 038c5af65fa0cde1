/**
 * @import { Limits } from './hub.js'
 * @import { Publisher } from './publisher.js'
 * @import { Subscriber } from './subscriber.js'
 */

/** Decides when publishers must wait for subscribers, and cuts off a subscriber that makes them wait in vain. */
export class Pacer {
  /** Subscribers, not counting links to other servers. */
  audience = 0
  /** @type {Set<Publisher>} in the order in which they were paused */
  paused = new Set()
  /** Set at shutdown, when all that was read goes into the feed and no limit cuts anyone off. */
  isClosing = false

  #limits
  #subscribers = 0
  /** Subscribers whose policy is not `skip`. */
  #pacing = 0
  /** @type {Set<Subscriber>} those of them that are behind */
  #behind = new Set()
  /** @type {Set<Subscriber>} those of them whose policy is `wait` */
  #awaited = new Set()
  #hasRoom
  /** Bytes let in since subscribers last had a turn for certain. */
  #burst = 0
  #resumeIsDue = false
  /** @type {NodeJS.Timeout | undefined} */
  #stallTimer

  /** @param {Limits} limits */
  constructor (limits) {
    this.#limits = limits
    this.#hasRoom = limits.minSubscribers === 0
  }

  /** @param {Publisher} publisher */
  admits (publisher) {
    return this.isClosing || (this.#isOpen() && (this.#subscribers > 0 || !publisher.needsSubscriber))
  }

  /**
   * A busy subscriber is served once in a turn of the event loop, and one turn can read more than `maxLag`.
   * So after a burst, publishers wait for the next turn.
   * @param {number} bytes that were let in
   */
  spend (bytes) {
    this.#burst += bytes
    if (this.#burst > this.#limits.behindAt) this.#resumeSoon()
  }

  /**
   * Whether to let in lines from a source that cannot wait. Turning them away loses them for everyone, so
   * it is done only to keep a `wait` subscriber from its limit, or while too few are connected.
   */
  admitsUnpaced () {
    if (this.#hasRoom) return true
    for (const subscriber of this.#awaited) {
      if (subscriber.lag <= this.#limits.maxLag / 2) continue
      this.#watchForStalls()
      return false
    }
    return this.audience >= this.#limits.minSubscribers
  }

  /** @param {Publisher} publisher is told to `proceed` when there is room */
  hold (publisher) {
    this.paused.add(publisher)
    this.#watchForStalls()
  }

  /**
   * @param {Subscriber} subscriber
   * @param {1 | -1} change whether it joins or leaves
   */
  count (subscriber, change) {
    this.#subscribers += change
    if (!subscriber.isLink) this.audience += change
    if (subscriber.policy !== 'skip') this.#pacing += change
    this.setBehind(subscriber, false)
  }

  /**
   * @param {Subscriber} subscriber
   * @param {boolean} isBehind
   */
  setBehind (subscriber, isBehind) {
    if (!isBehind) {
      this.#behind.delete(subscriber)
      this.#awaited.delete(subscriber)
    } else if (subscriber.policy !== 'skip') {
      this.#behind.add(subscriber)
      if (subscriber.policy === 'wait') this.#awaited.add(subscriber)
    }

    this.#hasRoom = this.#holdingUp().size === 0 && this.audience >= this.#limits.minSubscribers
    if (!this.#hasRoom) return
    this.#stopWatching()
    // Not at once: this may be the middle of a flush.
    if (this.paused.size > 0) this.#resumeSoon()
  }

  /** @param {Subscriber} subscriber */
  isWaitingFor (subscriber) {
    return this.paused.size > 0 && this.#holdingUp().has(subscriber)
  }

  close () {
    this.isClosing = true
    this.#stopWatching()
    this.#resume()
  }

  #holdingUp () {
    return this.#behind.size === this.#pacing ? this.#behind : this.#awaited
  }

  #isOpen () {
    return this.#hasRoom && this.#burst <= this.#limits.behindAt
  }

  #resumeSoon () {
    if (this.#resumeIsDue) return
    this.#resumeIsDue = true
    setImmediate(() => this.#resume())
  }

  #resume () {
    this.#resumeIsDue = false
    this.#burst = 0
    for (const publisher of this.paused) {
      if (!this.#isOpen() && !this.isClosing) return this.#watchForStalls()
      if (!this.admits(publisher)) continue
      this.paused.delete(publisher)
      publisher.proceed()
    }
  }

  #watchForStalls (delay = this.#limits.stallTimeout) {
    if (this.#limits.stallTimeout === 0 || this.#hasRoom) return
    this.#stallTimer ??= setTimeout(() => {
      this.#stallTimer = undefined
      let soonest = this.#limits.stallTimeout
      for (const subscriber of [...this.#holdingUp()]) soonest = Math.min(soonest, subscriber.cutIfStalled())
      this.#watchForStalls(soonest)
    }, delay)
  }

  #stopWatching () {
    clearTimeout(this.#stallTimer)
    this.#stallTimer = undefined
  }
}
