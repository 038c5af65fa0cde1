/**
 * @import { Limits } from './hub.js'
 * @import { Subscriber } from './subscriber.js'
 */
import { Deadline } from './turns.js'

/** @typedef {{ needsSubscriber: boolean, waitsForSinks: boolean, resume: () => void }} Waiter a publisher, as the pacer knows it */

/**
 * One that is `keeping-up` is a reason not to wait for those that are `behind`. Publishers always wait for one
 * that is `awaited`. One that is `neutral` has no say: it skips, or it is being sent nothing.
 * @typedef {'keeping-up' | 'behind' | 'awaited' | 'neutral'} Standing
 */

// A burst may be this many times as long while every subscriber takes its writes at once.
const EASY_BURST = 4

/** Backpressure: decides when publishers wait, and cuts off a subscriber that makes them wait in vain. */
export class Pacer {
  /** Subscribers that `minSubscribers` counts. */
  audience = 0
  /** Set at shutdown, when all that was read goes into the feed and no limit cuts anyone off. */
  isClosing = false
  /** @type {Set<Waiter>} in the order in which they were paused */
  paused = new Set()

  #limits
  #subscribers = 0
  /** @type {Set<Subscriber>} */
  #keepingUp = new Set()
  /** @type {Set<Subscriber>} with the awaited */
  #behind = new Set()
  /** @type {Set<Subscriber>} */
  #awaited = new Set()
  /** @type {Set<Subscriber>} those that are behind, and would be made to skip at the limit */
  #sinksBehind = new Set()
  #hasRoom
  /** Bytes let in since subscribers last had a turn for certain. */
  #burst = 0
  #burstLimit
  #isResumeDue = false
  /** @type {Deadline | undefined} */
  #stallCheck

  /** @param {Limits} limits */
  constructor (limits) {
    this.#limits = limits
    this.#burstLimit = EASY_BURST * limits.behindAt
    this.#hasRoom = limits.minSubscribers === 0
  }

  /** @param {Waiter} waiter */
  admits (waiter) {
    if (this.isClosing) return true
    return this.#isOpen() && !(waiter.needsSubscriber && this.#subscribers === 0) && !(waiter.waitsForSinks && this.#sinksBehind.size > 0)
  }

  /**
   * Whether to let in lines from a source that cannot wait. Turning them away loses them for everyone, so
   * it is done only to keep an awaited subscriber from its limit, or while too few are connected.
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

  /**
   * A busy subscriber is served once in a turn of the event loop, and one turn can read more than `maxLag`.
   * So after a burst, publishers wait for the next turn.
   * @param {number} bytes that were let in
   */
  spend (bytes) {
    this.#burst += bytes
    if (this.#burst > this.#limits.behindAt) this.#resumeSoon()
  }

  /** The next reads come with a turn for the subscribers. A publisher that waits costs a copy, so few should. */
  endTurn () {
    if (!this.#isResumeDue) this.#startBurst()
  }

  /** A subscriber has not taken all that it was offered, and needs a turn soon. */
  noteLag () {
    this.#burstLimit = this.#limits.behindAt
  }

  /** @param {Waiter} waiter is resumed when there is room */
  hold (waiter) {
    this.paused.add(waiter)
    this.#watchForStalls()
  }

  /**
   * @param {number} change how many subscribers join, or leave
   * @param {boolean} isAudience
   */
  count (change, isAudience) {
    this.#subscribers += change
    if (isAudience) this.audience += change
    this.#reconsider()
  }

  /**
   * @param {Subscriber} subscriber
   * @param {Standing} standing
   */
  update (subscriber, standing) {
    this.#keepingUp[standing === 'keeping-up' ? 'add' : 'delete'](subscriber)
    this.#behind[standing === 'behind' || standing === 'awaited' ? 'add' : 'delete'](subscriber)
    this.#awaited[standing === 'awaited' ? 'add' : 'delete'](subscriber)
    this.#sinksBehind[standing === 'behind' && subscriber.view.atLimit === 'skip' ? 'add' : 'delete'](subscriber)
    this.#reconsider()
  }

  /** @param {Subscriber} subscriber */
  isWaitingFor (subscriber) {
    if (this.#sinksBehind.has(subscriber) && [...this.paused].some(({ waitsForSinks }) => waitsForSinks)) return true
    return this.paused.size > 0 && this.#holdingUp().has(subscriber)
  }

  close () {
    this.isClosing = true
    this.#stopWatching()
    this.#resume()
  }

  #reconsider () {
    this.#hasRoom = this.#holdingUp().size === 0 && this.audience >= this.#limits.minSubscribers
    if (this.#hasRoom) this.#stopWatching()
    // Not at once: this may be the middle of a flush.
    if (this.paused.size > 0 && this.#hasRoom) this.#resumeSoon()
    else if (this.paused.size > 0) this.#watchForStalls()
  }

  #holdingUp () {
    return this.#keepingUp.size === 0 ? this.#behind : this.#awaited
  }

  #isOpen () {
    return this.#hasRoom && this.#burst <= this.#burstLimit
  }

  #startBurst () {
    this.#burst = 0
    this.#burstLimit = EASY_BURST * this.#limits.behindAt
  }

  #resumeSoon () {
    if (this.#isResumeDue) return
    this.#isResumeDue = true
    setImmediate(() => this.#resume())
  }

  #resume () {
    this.#isResumeDue = false
    this.#startBurst()
    for (const waiter of this.paused) {
      if (!this.#isOpen() && !this.isClosing) return this.#watchForStalls()
      if (!this.admits(waiter)) continue
      this.paused.delete(waiter)
      waiter.resume()
    }
  }

  #watchForStalls (delay = this.#limits.stallTimeout) {
    if (this.#limits.stallTimeout === 0 || this.#hasRoom || this.isClosing) return
    this.#stallCheck ??= new Deadline(delay, () => {
      const waits = [...this.#holdingUp()].map((subscriber) => subscriber.cutIfStalled())
      this.#stopWatching()
      this.#watchForStalls(waits.reduce((soonest, wait) => Math.min(soonest, wait), this.#limits.stallTimeout))
    })
  }

  #stopWatching () {
    this.#stallCheck?.clear()
    this.#stallCheck = undefined
  }
}
