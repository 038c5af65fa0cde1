/**
 * @import { Feed } from './feed.js'
 * @import { Shared } from './hub.js'
 */
import { portionOf } from './lines.js'

/**
 * @typedef {object} Scanner
 * @property {number} portion a read ends at the first line end past this many bytes
 * @property {(lines: Buffer, position: number) => void} read may be costly, and copies what it keeps
 * @property {(bytes: number, position: number) => void} skip it was too far behind to be given these
 */

/**
 * Reads every line of a feed as turns allow, and is no subscriber: nobody counts it or waits for it. It shares the
 * backlog, and at the limit it skips to the end.
 */
export class Scan {
  #shared
  #feed
  #scanner
  #isBehind = false

  /**
   * @param {Shared} shared
   * @param {Feed} feed
   * @param {number} position
   * @param {Scanner} scanner
   */
  constructor (shared, feed, position, scanner) {
    this.position = position
    this.#shared = shared
    this.#feed = feed
    this.#scanner = scanner
    feed.readers.add(this)
    feed.flushSoon()
  }

  close () {
    this.#feed.readers.delete(this)
    this.#feed.flushSoon()
  }

  catchUp () {
    const { turns, limits } = this.#shared
    const { backlog, readers } = this.#feed
    if (!readers.has(this)) return
    while (this.position < backlog.end && turns.allows(this)) {
      const since = performance.now()
      const lines = portionOf(backlog.read(this.position), this.#scanner.portion, limits.delimiter)
      this.#scanner.read(lines, this.position)
      this.position += lines.length
      turns.charge(since, true)
    }
    if (backlog.end - this.position > limits.maxLag) {
      this.#scanner.skip(backlog.end - this.position, this.position)
      this.position = backlog.end
    }
    // A flush releases the backlog that was kept for it, even if no more lines come.
    if (this.#isBehind && this.position === backlog.end) this.#feed.flushSoon()
    this.#isBehind = this.position < backlog.end
  }
}
