// What V8 takes for each thing that is kept, in bytes. An entry of a Map counts four times over, since a Map whose
// keys come and go has up to four slots for each.
const MAP_ENTRY = 4 * 28
const LINE = MAP_ENTRY + 88
const RECEIPT = 88
const EMPTY_MAP = 200

/**
 * A distinct line. Its copies are numbered from 1, in the order in which they enter the feed.
 * @typedef {object} Line
 * @property {string} key
 * @property {number} firstSource the id of the source that sent copy 1
 * @property {number} entered the number of the newest copy
 * @property {number} expired copies up to this number are forgotten
 * @property {number} receipts how many receipts refer to it
 */

/**
 * Says that a source sent a copy of a line. Receipts form a queue, oldest first.
 * @typedef {object} Receipt
 * @property {Line} line
 * @property {number} copy its number
 * @property {boolean} hasEntered false for a duplicate
 * @property {Sender['lastCopies'] | undefined} lastCopies of its source; none for copy 1 from the first source
 * @property {number} expiry
 * @property {Receipt | undefined} next
 */

/** @typedef {{ id: number, lastCopies: Map<Line, number> }} Sender with the number of the last copy that it sent of each line */

/** Remembers which lines have entered the feed lately, how often, and how many of those copies each source has sent. */
export class RecentLines {
  /** @type {Map<string, Line>} */
  #lines = new Map()
  /** @type {Receipt | undefined} */
  #oldest
  /** @type {Receipt | undefined} */
  #newest
  #sources = 0
  #bytes = 0
  #maxBytes

  /** @param {number} maxBytes of heap */
  constructor (maxBytes) {
    this.#maxBytes = maxBytes
  }

  /** @returns {Sender} */
  addSource () {
    return { id: ++this.#sources, lastCopies: new Map() }
  }

  /**
   * @param {Sender} source
   * @param {string} key must not be a slice, which would keep the whole of its parent string alive
   * @param {number} expiry when to forget this copy
   * @returns {boolean} whether it enters the feed: false for a duplicate
   */
  admit ({ id, lastCopies }, key, expiry) {
    let line = this.#lines.get(key)
    if (!line) {
      // Most lines come only once, so the first sender is noted in the line itself, which saves an entry in its Map.
      this.#lines.set(key, line = { key, firstSource: id, entered: 1, expired: 0, receipts: 0 })
      this.#bytes += LINE + key.length
      this.#enqueue({ line, copy: 1, hasEntered: true, lastCopies: undefined, expiry, next: undefined })
      return true
    }

    const lastCopy = lastCopies.get(line) ?? (id === line.firstSource ? 1 : 0)
    const copy = Math.max(lastCopy, line.expired) + 1
    const hasEntered = copy > line.entered
    if (hasEntered) line.entered = copy
    this.#bytes -= sizeOf(lastCopies)
    lastCopies.set(line, copy)
    this.#bytes += sizeOf(lastCopies)
    this.#enqueue({ line, copy, hasEntered, lastCopies, expiry, next: undefined })
    return hasEntered
  }

  /** @param {number} now */
  expire (now) {
    while (this.#oldest && this.#oldest.expiry <= now) this.#forget(this.#oldest)
  }

  /** @returns {boolean} whether lines had to be forgotten early, to get back under the limit on memory */
  trim () {
    const isOver = this.#bytes > this.#maxBytes
    while (this.#oldest && this.#bytes > this.#maxBytes) this.#forget(this.#oldest)
    return isOver
  }

  /** @param {Receipt} receipt */
  #enqueue (receipt) {
    if (this.#newest) this.#newest.next = receipt
    else this.#oldest = receipt
    this.#newest = receipt
    receipt.line.receipts++
    this.#bytes += RECEIPT
  }

  /** @param {Receipt} oldest */
  #forget (oldest) {
    const { line, copy, hasEntered, lastCopies, next } = oldest
    this.#oldest = next
    if (!next) this.#newest = undefined
    // A dead receipt in V8's old generation would otherwise keep all later ones alive until a full collection.
    oldest.next = undefined
    this.#bytes -= RECEIPT

    if (hasEntered) line.expired = copy
    if (lastCopies?.get(line) === copy) {
      this.#bytes -= sizeOf(lastCopies)
      lastCopies.delete(line)
      this.#bytes += sizeOf(lastCopies)
    }
    if (--line.receipts === 0) {
      this.#lines.delete(line.key)
      this.#bytes -= LINE + line.key.length
    }
  }
}

/**
 * An empty one costs nothing here, since no receipt keeps it alive.
 * @param {Sender['lastCopies']} lastCopies
 */
function sizeOf ({ size }) {
  return size === 0 ? 0 : EMPTY_MAP + size * MAP_ENTRY
}
