/**
 * @import { Feed } from './feed.js'
 * @import { Shares } from './turns.js'
 */
import { Cursor } from './cursor.js'

/**
 * @typedef {object} Scanner
 * @property {number} portion a read ends at the first line end past this many bytes
 * @property {(lines: Buffer, end: number) => void} read is also told the position after them. It may be costly, and
 *   copies what it keeps
 * @property {(bytes: number, position: number) => void} skip it was too far behind to be given these
 */

/** A client's search of a feed. It is no subscriber: nobody counts it or waits for it, and at `maxLag` it skips. */
export class Scan {
  isReady = true

  #scanner

  /** @param {Feed} feed @param {number} position @param {Shares} shares @param {Scanner} scanner */
  constructor (feed, position, shares, scanner) {
    this.cursor = new Cursor(feed, position, shares, this)
    this.cursor.portion = scanner.portion
    this.cursor.work = 'client'
    this.#scanner = scanner
    feed.flushSoon()
  }

  catchUp () {
    const { cursor } = this
    cursor.read()
    if (cursor.unread > cursor.feed.limits.maxLag) this.missUpTo(cursor.end)
  }

  /** @param {number} position */
  missUpTo (position) {
    this.#scanner.skip(position - this.cursor.position, this.cursor.position)
    this.cursor.moveTo(position)
  }

  /** @param {Buffer} lines @param {number} position */
  take (lines, position) {
    this.#scanner.read(lines, position + lines.length)
    return lines.length
  }

  close () {
    this.cursor.close()
  }
}
