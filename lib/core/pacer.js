/** @import { InputPolicy, Limits, ReaderPolicy } from './policy.js' */
import { Deadline } from './deadline.js'
import { TURN } from './turns.js'

/**
 * @typedef {object} PacedReader a subscriber, as the pacer knows it
 * @property {ReaderPolicy} policy
 * @property {number} lag
 * @property {() => void} cutIfStalled
 * @property {() => void} reportBackpressure
 */

/** @typedef {{ policy: InputPolicy, proceed: () => void }} PacedPublisher */

// Publishers may send `behindAt` bytes in one turn of the event loop, or this many times as much while no subscriber
// has a write pending.
const EASY_BURST = 4
// Bytes. While the feed is held, more than this could fill a batch and force a flush.
const HELD_BURST = 64 * 1024

// Readers that pause publishers are looked at this often, and reported once they have done so for this long.
const CHECK_INTERVAL = 1000
const REPORT_AFTER = 3000

/**
 * Backpressure. The feed runs at the pace of its fastest reader: publishers are paused only while a reader that they
 * always wait for is behind, or while every reader is.
 */
export class Pacer {
  /** Subscribers that `minSubscribers` counts. */
  audience = 0
  /** Set at the end of a shutdown, when all that was read goes into the feed and no limit cuts anyone off. */
  isClosed = false
  /** @type {Set<PacedPublisher>} in the order in which they were paused */
  paused = new Set()

  #limits
  /** @type {Set<PacedReader>} */
  #readers = new Set()
  /** @type {WeakMap<PacedReader, number>} milliseconds for which each has paused publishers */
  #heldUpFor = new WeakMap()
  /** @type {Set<PacedReader>} A reader that never applies backpressure is never behind. */
  #behind = new Set()
  /** @type {Set<PacedReader>} those that are behind, and that publishers always wait for */
  #awaited = new Set()
  /** @type {Set<PacedReader>} those that are behind, and would lose their oldest lines */
  #sinksBehind = new Set()
  /** Bytes accepted since the event loop last polled subscribers' sockets. */
  #burst = 0
  #burstLimit = 0
  /** @type {NodeJS.Immediate | undefined} set until paused publishers have been tried again */
  #resumption
  #isHeld = false
  #isWindingDown = false
  /** @type {Deadline | undefined} */
  #check

  /** @param {Limits} limits */
  constructor (limits) {
    this.#limits = limits
    this.#startBurst()
  }

  /** @param {InputPolicy} policy @returns {boolean} whether a chunk may enter the feed now */
  admits ({ whenFull, minSubscribers, minReaders }) {
    if (this.isClosed) return true
    if ((this.audience < minSubscribers || this.#readers.size < minReaders) && !this.#isWindingDown) return false
    if (this.#burst > this.#burstLimit && whenFull !== 'drop') return false
    if (this.#behind.size + this.#awaited.size === 0 || !this.#isHeldUp(whenFull)) return true
    this.#checkSoon()
    return false
  }

  /**
   * A busy subscriber is served once in a turn of the event loop, and one turn can read more than `maxLag`.
   * So after a burst, publishers wait for the next turn.
   * @param {number} bytes that were accepted
   */
  spend (bytes) {
    this.#burst += bytes
    // Compare with the lowest possible burst limit: `noteLag` may lower `#burstLimit` later in this turn, and
    // publishers paused by that need a resume too.
    if (this.#burst > this.#limits.behindAt) this.resumeSoon()
  }

  /** A turn's worth of work on publishers' lines counts as a burst too. @param {number} milliseconds */
  spendTime (milliseconds) {
    this.spend(milliseconds / TURN * this.#limits.behindAt)
  }

  endTurn () {
    if (!this.#resumption) this.#startBurst()
  }

  /** A subscriber has not taken all that it was offered, and needs a turn soon. */
  noteLag () {
    this.#burstLimit = Math.min(this.#burstLimit, this.#limits.behindAt)
  }

  /** @param {PacedReader} reader */
  add (reader) {
    this.#readers.add(reader)
    this.#reconsider()
  }

  /** @param {PacedReader} reader */
  remove (reader) {
    this.setBehind(reader, false)
    this.#readers.delete(reader)
  }

  /** @param {PacedReader} reader @param {boolean} isBehind */
  setBehind (reader, isBehind) {
    const { backpressure, onOverflow } = reader.policy
    isBehind &&= backpressure !== 'never' && this.#readers.has(reader)
    this.#behind[isBehind ? 'add' : 'delete'](reader)
    this.#awaited[isBehind && backpressure === 'always' ? 'add' : 'delete'](reader)
    this.#sinksBehind[isBehind && onOverflow === 'drop-oldest' ? 'add' : 'delete'](reader)
    this.#reconsider()
  }

  /**
   * Pauses publishers while the store's writer is behind. The writer is not in `#readers`, so it never counts as a
   * reader that keeps up.
   * @param {PacedReader} writer
   * @param {boolean} isBehind
   */
  setAwaited (writer, isBehind) {
    if (isBehind === this.#awaited.has(writer)) return
    this.#awaited[isBehind ? 'add' : 'delete'](writer)
    this.#reconsider()
  }

  /** @param {number} change how many subscribers have joined the audience, or left it */
  changeAudience (change) {
    this.audience += change
    this.#reconsider()
  }

  /** @param {PacedReader} reader */
  isWaitingFor (reader) {
    if (this.paused.size > 0 && this.#holdingUp().has(reader)) return true
    return this.#sinksBehind.has(reader) && this.#isAnyPaused((whenFull) => whenFull === 'wait-for-all')
  }

  /** Never at once, since this may be the middle of a flush. */
  resumeSoon () {
    this.#resumption ??= setImmediate(() => this.#isHeld || this.#resume())
  }

  /** While it is held, publishers get one small burst, and none is resumed. @param {boolean} isHeld */
  setHeld (isHeld) {
    this.#isHeld = isHeld
    if (isHeld) this.#burstLimit = Math.min(this.#burstLimit, HELD_BURST)
    else this.#resume()
  }

  /** A shutdown has begun. No more subscribers can come, and publishers should finish as soon as memory allows. */
  windDown () {
    this.#isWindingDown = true
    this.#reconsider()
  }

  close () {
    this.isClosed = true
    this.#check?.clear()
    this.#resume()
  }

  /** The readers that apply backpressure now. */
  #holdingUp () {
    return this.#behind.size > 0 && this.#behind.size === this.#readers.size ? this.#behind : this.#awaited
  }

  /** @param {InputPolicy['whenFull']} whenFull */
  #isHeldUp (whenFull) {
    if (whenFull === 'drop') return this.#isAnyFarBehind(this.#awaited)
    if (whenFull === 'wait-for-all') return this.#holdingUp().size + this.#sinksBehind.size > 0
    if (whenFull === 'pause-late' || this.#isWindingDown) return this.#isAnyFarBehind(this.#holdingUp())
    return this.#holdingUp().size > 0
  }

  /** @param {Set<PacedReader>} readers */
  #isAnyFarBehind (readers) {
    for (const { lag } of readers) if (lag > this.#limits.maxLag / 2) return true
    return false
  }

  /** @param {(whenFull: InputPolicy['whenFull']) => boolean} test */
  #isAnyPaused (test) {
    for (const { policy } of this.paused) if (test(policy.whenFull)) return true
    return false
  }

  #reconsider () {
    if (this.paused.size > 0) this.resumeSoon()
  }

  #startBurst () {
    this.#burst = 0
    this.#burstLimit = EASY_BURST * this.#limits.behindAt
  }

  #resume () {
    clearImmediate(this.#resumption)
    this.#resumption = undefined
    this.#startBurst()
    for (const publisher of this.paused) {
      if (!this.admits(publisher.policy)) continue
      this.paused.delete(publisher)
      publisher.proceed()
    }
  }

  /** Cuts off readers that pause publishers and make no progress, and reports those that make too little. */
  #checkSoon () {
    if (this.#check || this.isClosed) return
    let delay = CHECK_INTERVAL
    for (const { policy } of this.#holdingUp()) delay = Math.min(delay, policy.stallTimeout || delay)

    this.#check = new Deadline(delay, () => {
      this.#check = undefined
      for (const reader of this.paused.size > 0 ? this.#holdingUp() : this.#awaited) {
        const before = this.#heldUpFor.get(reader) ?? 0
        // A file is meant to be read at its readers' pace.
        const now = before + (this.#isAnyPaused((whenFull) => whenFull !== 'wait-for-all') ? delay : 0)
        this.#heldUpFor.set(reader, now)
        if (before < REPORT_AFTER && now >= REPORT_AFTER) reader.reportBackpressure()
        reader.cutIfStalled()
      }
      if (this.paused.size > 0 && this.#holdingUp().size > 0) this.#checkSoon()
    })
  }
}
