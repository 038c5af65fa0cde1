import assert from 'node:assert'

const EMPTY = Buffer.alloc(0)

// What is larger than this gets a page of its own size, so that little of a page stays unused.
const LARGE = 128 * 1024

// Pages are reused, since fresh memory must first be mapped by the kernel and fetched by the CPU.
const MOST_SPARES = 6

/** @typedef {{ bytes: Buffer, users: number }} Page is overwritten only when it has no users */

/**
 * The bytes of the feed that someone may still need. A position counts bytes from the start of the feed.
 * Lines are copied onto the end of a page, where batches merge, so memory follows the bytes held and not the
 * number of batches. Batches are whole lines, so every read ends at a line end.
 */
export class Backlog {
  /** The position of the oldest byte, and the one after the newest batch. */
  start = 0
  end = 0
  /** Bytes of the batch that is being gathered. */
  gathered = 0

  /** @type {{ start: number, bytes: Buffer, page: Page }[]} one for each page, of which it is a user */
  #segments = []
  #pageSize
  /** @type {Page} the one being filled, which counts as a use */
  #page = { bytes: EMPTY, users: 1 }
  #used = 0
  /** @type {Page[]} */
  #spares = []
  /** Subscribers at one position get the very same buffer. */
  #lastReadAt = -1
  /** @type {Buffer} */
  #lastRead = EMPTY

  /** @param {number} pageSize */
  constructor (pageSize) {
    this.#pageSize = pageSize
  }

  get size () {
    return this.end - this.start
  }

  /** @param {number} length to be added to the batch, which lies on one page */
  fits (length) {
    return this.#used + length <= this.#page.bytes.length
  }

  /** Starts a page with room for this many bytes. @param {number} length */
  turnPage (length) {
    assert(this.gathered === 0, 'a batch lies on one page')
    const size = length > LARGE || length === 0 ? length : this.#pageSize
    this.unpin(this.#page)
    this.#page = (size === this.#pageSize && this.#spares.pop()) || { bytes: Buffer.allocUnsafeSlow(size), users: 0 }
    this.#page.users++
    this.#used = 0
  }

  /** Makes the one copy. @param {Buffer} bytes that fit */
  add (bytes) {
    this.#page.bytes.set(bytes, this.#used)
    this.#used += bytes.length
    this.gathered += bytes.length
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
    this.#lastReadAt = this.end
    this.#lastRead = batch
    this.end += this.gathered
    this.gathered = 0
    return batch
  }

  /** @param {number} position @returns {Buffer} as much from there on as lies on one page */
  read (position) {
    if (position !== this.#lastReadAt) {
      const { start, bytes } = this.#segmentAt(position)
      this.#lastReadAt = position
      this.#lastRead = bytes.subarray(position - start)
    }
    return this.#lastRead
  }

  /** @param {number} start @param {number} end */
  copy (start, end) {
    const bytes = Buffer.allocUnsafe(end - start)
    for (let at = 0; at < bytes.length;) at += this.read(start + at).copy(bytes, at)
    return bytes
  }

  /** @param {number} position @param {number} delimiter @returns {number} the start of the line that holds it */
  startOfLine (position, delimiter) {
    if (position === this.end) return position
    const { start, bytes } = this.#segmentAt(position)
    return start + bytes.subarray(0, position - start).lastIndexOf(delimiter) + 1
  }

  /** @param {number} position that was read @returns {Page} is not overwritten until it is unpinned, if it ever is */
  pin (position) {
    const { page } = this.#segmentAt(position)
    page.users++
    return page
  }

  /** @param {Page} page */
  unpin (page) {
    if (--page.users === 0 && page.bytes.length === this.#pageSize && this.#spares.length < MOST_SPARES) this.#spares.push(page)
  }

  /** Forgets what lies before a position. @param {number} position */
  release (position) {
    assert(position >= this.start && position <= this.end, 'nobody is outside the backlog')
    this.start = position
    if (position < this.end) {
      for (const { page } of this.#segments.splice(0, this.#indexOf(position))) this.unpin(page)
      return
    }
    for (let segment; (segment = this.#segments.pop());) this.unpin(segment.page)
    this.#lastReadAt = -1
    this.#lastRead = EMPTY
    if (this.#page.bytes.length > 0 && this.#page.bytes.length !== this.#pageSize) this.turnPage(0)
    else if (this.#page.users === 1) this.#used = 0
  }

  /** @param {number} end @returns {Backlog} shares what this one holds before that position, and goes its own way there */
  fork (end) {
    const fork = new Backlog(this.#pageSize)
    fork.start = this.start
    fork.end = end
    fork.#segments = this.#segments.filter(({ start }) => start < end)
      .map(({ start, bytes, page }) => ({ start, bytes: bytes.subarray(0, end - start), page }))
    for (const { page } of fork.#segments) page.users++
    return fork
  }

  /** @param {number} position */
  #segmentAt (position) {
    assert(position >= this.start && position < this.end, 'only what is in the backlog is read')
    return this.#segments[this.#indexOf(position)]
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
