/**
 * @import { Feed } from './feed.js'
 * @import { Shared } from './hub.js'
 */
import { portionOf } from './lines.js'

// Filtered at a time, so that even a costly filter can stop when the turn's time is up.
const LARGEST_PORTION = 16 * 1024

/**
 * A feed of the lines that a filter keeps. It reads its parent as a subscriber does, so a costly filter falls
 * behind instead of holding the parent up.
 */
export class Branch {
  /** Where it stops reading its parent. */
  limit = Infinity

  #shared
  #parent
  #select
  #owner
  #portion
  #lastKept = -Infinity
  #wasBehind = false

  /**
   * @param {Shared} shared
   * @param {Feed} parent
   * @param {number} position where it starts in the parent
   * @param {(lines: Buffer) => Buffer} select
   * @param {{ wantsLines: () => boolean, afterReading: () => void }} owner
   */
  constructor (shared, parent, position, select, owner) {
    this.feed = new shared.Feed(shared.limits)
    this.position = position
    this.#shared = shared
    this.#parent = parent
    this.#select = select
    this.#owner = owner
    // Less than publishers may send in a turn, or they would be going at the filter's pace.
    this.#portion = Math.min(LARGEST_PORTION, Math.ceil(shared.limits.behindAt / 8))
    parent.readers.add(this)
    if (this.unread > 0) parent.flushSoon()
  }

  /** Bytes of the parent that it has yet to filter. */
  get unread () {
    return Math.min(this.#parent.backlog.end, this.limit) - this.position
  }

  /** Whether it has lately kept nothing, so that its subscribers keep up by doing nothing. */
  get isIdle () {
    return this.position - this.#lastKept > this.#shared.limits.behindAt
  }

  close () {
    this.limit = this.position
    this.#parent.readers.delete(this)
  }

  catchUp () {
    const { turns, limits } = this.#shared
    if (!this.#owner.wantsLines()) this.position += this.unread
    while (this.unread > 0 && turns.allows(this)) {
      const since = performance.now()
      const lines = portionOf(this.#parent.backlog.read(this.position).subarray(0, this.unread), this.#portion, limits.delimiter)
      const kept = this.#select(lines)
      turns.charge(since, lines.length > 2 * LARGEST_PORTION)
      if (kept.length > 0) {
        this.#lastKept = this.position
        this.feed.push([kept], kept.length)
      }
      // After the push, which may flush: subscribers must not take these lines for sent.
      this.position += lines.length
    }
    this.#owner.afterReading()
    // A flush releases the backlog that was kept for it, even if no more lines come.
    if (this.#wasBehind && this.unread === 0) this.#parent.flushSoon()
    this.#wasBehind = this.unread > 0
    if (this.position >= this.limit) this.close()
  }
}
