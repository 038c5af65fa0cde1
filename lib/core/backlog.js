import assert from 'node:assert'

const EMPTY = Buffer.alloc(0)

// What is larger than this gets a page of its own size, so that little of a page stays unused.
const LARGE = 128 * 1024

// Memory that was in use a moment ago is faster than fresh memory, which the kernel must map and the CPU must fetch.
const MOST_SPARES = 6

/** @typedef {{ bytes: Buffer, users: number }} Page is written over only when it has no users */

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
  /** @type {{ start: number, bytes: Buffer, page: Page }[]} one for each page, of which it is a user */
  #segments = []
  #pageSize
  /** @type {Page} the one being filled, which counts as a use */
  #page = { bytes: EMPTY, users: 1 }
  #used = 0
  /** @type {Page[]} */
  #spares = []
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
    return this.#used + length <= this.#page.bytes.length
  }

  /**
   * Makes the one copy.
   * @param {Buffer[]} pieces
   * @param {number} length their sum
   */
  add (pieces, length) {
    if (!this.fits(length)) this.#turnPage(length > LARGE ? length : this.#pageSize)
    for (const piece of pieces) {
      this.#page.bytes.set(piece, this.#used)
      this.#used += piece.length
    }
    this.gathered += length
  }

  /** @returns {Buffer} what has gathered, which can now be read */
  seal () {
    const batch = this.#page.bytes.subarray(this.#used - this.gathered, this.#used)
    const last = this.#segments.at(-1)
    if (last?.page === this.#page) {
      last.bytes = this.#page.bytes.subarray(last.bytes.byteOffset, this.#used)
    } else {
      this.#segments.push({ start: this.end, bytes: batch, page: this.#page })
      this.#page.users++
    }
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

  /**
   * @param {number} position that was read
   * @returns {Page} is not written over until it is given back, if it ever is
   */
  keep (position) {
    const { page } = this.#segments[this.#indexOf(position)]
    page.users++
    return page
  }

  /** @param {Page} page */
  giveBack (page) {
    if (--page.users === 0 && page.bytes.length === this.#pageSize && this.#spares.length < MOST_SPARES) this.#spares.push(page)
  }

  /**
   * Forgets what lies before a position.
   * @param {number} position
   */
  release (position) {
    assert(position >= this.#start && position <= this.end, 'nobody is outside the backlog')
    this.#start = position
    const count = position < this.end ? this.#indexOf(position) : this.#segments.length
    for (const { page } of this.#segments.splice(0, count)) this.giveBack(page)
    if (position < this.end) return
    this.#lastRead.start = -1
    this.#lastRead.bytes = EMPTY
    if (this.#page.bytes.length > 0 && this.#page.bytes.length !== this.#pageSize) this.#turnPage(0)
    else if (this.#page.users === 1) this.#used = 0
  }

  /** @param {number} size */
  #turnPage (size) {
    assert(this.gathered === 0, 'a batch lies on one page')
    this.giveBack(this.#page)
    this.#page = (size === this.#pageSize && this.#spares.pop()) || { bytes: Buffer.allocUnsafeSlow(size), users: 0 }
    this.#page.users++
    this.#used = 0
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
