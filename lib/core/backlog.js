import assert from 'node:assert'

const EMPTY = Buffer.alloc(0)

// What is larger than this gets a page of its own size, so that little of a page stays unused.
const LARGE = 128 * 1024

/**
 * The bytes of the feed that someone may still need. A position counts bytes from the start of the feed.
 * Lines are copied onto the end of a page, where batches merge, so memory follows the bytes held and not the
 * number of batches. Batches are whole lines, so every read ends at a line end.
 */
export class Backlog {
  /** The position after the newest batch. */
  end = 0
  /** Bytes of the batch that is being gathered. */
  gathered = 0

  #start = 0
  /** @type {{ start: number, bytes: Buffer }[]} one for each page */
  #segments = []
  #pageSize
  #page = EMPTY
  #used = 0
  #isKept = false
  /** Subscribers at one position get the very same buffer. */
  #lastRead = { start: 0, bytes: /** @type {Buffer} */ (EMPTY) }

  /** @param {number} pageSize */
  constructor (pageSize) {
    this.#pageSize = pageSize
  }

  get size () {
    return this.end - this.#start
  }

  /** @param {number} length to be added to the batch, which lies on one page */
  fits (length) {
    return this.#used + length <= this.#page.length
  }

  /**
   * Makes the one copy.
   * @param {Buffer[]} pieces
   * @param {number} length their sum
   */
  add (pieces, length) {
    if (!this.fits(length)) this.#turnPage(length > LARGE ? length : this.#pageSize)
    for (const piece of pieces) {
      this.#page.set(piece, this.#used)
      this.#used += piece.length
    }
    this.gathered += length
  }

  /** @returns {Buffer} what has gathered, which can now be read */
  seal () {
    const batch = this.#page.subarray(this.#used - this.gathered, this.#used)
    const last = this.#segments.at(-1)
    if (last?.bytes.buffer === batch.buffer) last.bytes = this.#page.subarray(last.bytes.byteOffset, this.#used)
    else this.#segments.push({ start: this.end, bytes: batch })
    this.#lastRead = { start: this.end, bytes: batch }
    this.end += this.gathered
    this.gathered = 0
    return batch
  }

  /**
   * @param {number} position
   * @returns {Buffer} as much from there on as lies on one page
   */
  read (position) {
    if (position !== this.#lastRead.start) {
      assert(position >= this.#start && position < this.end, 'only what is in the backlog is read')
      const { start, bytes } = this.#segments[this.#indexOf(position)]
      this.#lastRead = { start: position, bytes: bytes.subarray(position - start) }
    }
    return this.#lastRead.bytes
  }

  /** Someone may hold on to what it has read, so this page is never written over. */
  keep () {
    this.#isKept = true
  }

  /**
   * Forgets what lies before a position.
   * @param {number} position
   */
  release (position) {
    assert(position >= this.#start && position <= this.end, 'nobody is outside the backlog')
    this.#start = position
    if (position < this.end) return this.#segments.splice(0, this.#indexOf(position))
    this.#segments.length = 0
    this.#lastRead.start = -1
    this.#lastRead.bytes = EMPTY
    // The same memory is faster than fresh memory, which is not in the CPU's cache.
    if (this.#page.length !== this.#pageSize) this.#turnPage(0)
    else if (!this.#isKept) this.#used = 0
  }

  /** @param {number} size */
  #turnPage (size) {
    assert(this.gathered === 0, 'a batch lies on one page')
    this.#page = size === 0 ? EMPTY : Buffer.allocUnsafeSlow(size)
    this.#used = 0
    this.#isKept = false
  }

  /** @param {number} position */
  #indexOf (position) {
    let low = 0
    let high = this.#segments.length - 1
    while (low < high) {
      const middle = (low + high + 1) >>> 1
      if (this.#segments[middle].start <= position) low = middle
      else high = middle - 1
    }
    return low
  }
}
