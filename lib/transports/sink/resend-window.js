/**
 * @import { Subscriber } from '../../core/subscriber.js'
 * @import { Log } from '../../log/log.js'
 */

/**
 * Follows how far a sink's lines have been sent, acknowledged, and passed on by the far end. Under `?resend` its cursor
 * keeps those that may not have been passed on, and goes back to them when a connection is lost.
 */
export class ResendWindow {
  #subscriber
  #log
  /** Positions: bytes before the first were sent on an earlier connection, and before the second were acknowledged. */
  #sentBefore = 0
  #acknowledged = 0
  /** Where the next write should begin. If it begins later, lines have been skipped. */
  #next
  /** Bytes before this were acknowledged long enough ago for the far end to have passed them on. */
  #passedOn
  /** @type {{ time: number, position: number }[]} how far this connection had been acknowledged by then */
  #marks = []
  #lastLook = 0
  #hasBroken = false

  /** @param {Subscriber} subscriber @param {Log} log */
  constructor (subscriber, log) {
    this.#subscriber = subscriber
    this.#log = log
    this.#next = this.#passedOn = subscriber.cursor.position
  }

  /** Whether a connection broke, and what it may have lost has not all been sent again. */
  get isInDoubt () {
    return this.#hasBroken && this.#next < this.#sentBefore
  }

  /** Starts the window at the cursor's position. Called when the cursor has retained no earlier lines. */
  restart () {
    this.#passedOn = this.#subscriber.cursor.position
  }

  /** A connection has been made. */
  begin () {
    this.#lastLook = performance.now()
    this.#marks = []
  }

  /** @param {number} position @param {number} length @returns {number} how many of those bytes are being sent again */
  noteWrite (position, length) {
    if (position > this.#next) this.#noteGap(position)
    this.#next = position + length
    if (this.#next >= this.#sentBefore) this.#hasBroken = false
    return Math.max(0, Math.min(length, this.#sentBefore - position))
  }

  /**
   * @param {number} position up to which this connection is acknowledged
   * @param {number} since when the look that found this began
   * @param {number} duration that the far end may take to pass lines on
   */
  noteAcknowledged (position, since, duration) {
    // Counted from the previous look: this acknowledgement may have come just after it, and the host may then have died.
    const safe = this.#lastLook - duration
    this.#lastLook = since
    if (position <= (this.#marks.at(-1)?.position ?? this.#passedOn)) return
    this.#acknowledged = Math.max(this.#acknowledged, position)
    this.#marks.push({ time: performance.now(), position })
    while (this.#marks[0].time <= safe) this.#passedOn = /** @type {{ position: number }} */ (this.#marks.shift()).position
    this.#subscriber.cursor.keepFrom(this.#passedOn)
  }

  /**
   * @param {{ arrivedEnd: number, sentEnd: number, hasBroken: boolean }} connection that has ended
   * @returns {number} the position before which all was acknowledged
   */
  end ({ arrivedEnd, sentEnd, hasBroken }) {
    this.#sentBefore = Math.max(this.#sentBefore, sentEnd)
    this.#acknowledged = Math.max(this.#acknowledged, arrivedEnd)
    this.#hasBroken ||= hasBroken
    if (this.#hasBroken) this.#next = this.#passedOn
    return this.#acknowledged
  }

  /** Lines that were skipped for the first time are counted by the subscriber. @param {number} position after the gap */
  #noteGap (position) {
    const { peer, view, cursor, policy: { maxAge } } = this.#subscriber
    const wasTooOld = maxAge && position <= cursor.feed.freshFrom(maxAge)
    if (this.isInDoubt && !wasTooOld) {
      const cause = 'the lines of its ?resend no longer fitted in --max-lag; raise that'
      this.#subscriber.drop('undelivered', 0, cause)
      const incident = { role: /** @type {const} */ ('subscriber'), peer, endpoint: view.name, bytes: 0, cause }
      const describe = () => `sink ${peer} may have lost lines: ${cause}`
      // This may be the middle of a flush, and a program's logger may publish.
      process.nextTick(() => this.#log.warn(`resending to ${peer}`, { reason: 'undelivered', incident, describe }))
    }
    this.#hasBroken = false
    this.#passedOn = Math.max(this.#passedOn, position)
  }
}
