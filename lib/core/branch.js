/**
 * @import { Feed } from './feed.js'
 * @import { Shares } from './turns.js'
 */
import { Cursor } from './cursor.js'

// Filtered at a time, so that even a costly filter can stop when the turn's time is up.
const LARGEST_PORTION = 16 * 1024

/** @typedef {(lines: Buffer) => Buffer} Select keeps some whole lines */

/**
 * A feed of the lines that a filter keeps. It reads its source with a cursor, so a costly filter falls behind instead
 * of holding the source up.
 */
export class Branch {
  isReady = true

  #owner

  /**
   * @param {Feed} source
   * @param {number} position from which the source is filtered. Before it, the two feeds are the same.
   * @param {Select} select
   * @param {Shares} shares
   * @param {{ wantsLines: () => boolean, afterReading: () => void }} owner
   */
  constructor (source, position, select, shares, owner) {
    this.feed = source.fork(position)
    this.select = select
    this.cursor = new Cursor(source, position, shares, this)
    // Under a small `maxLag`, one portion could be all that publishers may send in a turn, and they would go at its pace.
    this.cursor.portion = Math.min(LARGEST_PORTION, Math.ceil(source.limits.behindAt / 8))
    this.cursor.work = 'server'
    this.#owner = owner
    source.flushSoon()
  }

  catchUp () {
    if (this.cursor.unread > 0 && !this.#owner.wantsLines()) {
      this.cursor.moveTo(this.cursor.end)
      this.feed.lineage.forget()
    }
    this.cursor.read()
    this.#owner.afterReading()
  }

  /** @param {number} position */
  missUpTo (position) {
    this.cursor.moveTo(position)
  }

  /**
   * Stops where the time of publishing changes, so that the kept lines can be given theirs.
   * @param {Buffer} lines
   * @param {number} position
   */
  take (lines, position) {
    const { time, end } = this.cursor.feed.timeline.spanAt(position)
    if (end - position < lines.length) lines = lines.subarray(0, end - position)
    const kept = this.select(lines)
    if (kept.length > 0) {
      this.feed.timeline.note(this.feed.head, time)
      this.feed.push(kept)
    }
    return lines.length
  }
}
