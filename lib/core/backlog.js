const EMPTY = Buffer.alloc(0)

// Small batches share a page and merge, so that memory follows the bytes held and not the number of batches.
const SMALL_BATCH = 8 * 1024
const PAGE_SIZE = 128 * 1024

// Only a very long line makes a larger buffer, which is not worth holding on to.
const LARGEST_SPARE = 2 * 1024 * 1024

/**
 * The bytes of the feed that someone may still need. A position counts bytes from the start of the feed.
 * Batches are whole lines, so every read ends at a line end.
 */
export class Backlog {
  /** The position after the newest byte. */
  end = 0

  /** @type {{ start: number, bytes: Buffer }[]} */
  #segments = []
  #page = EMPTY
  #pageUsed = 0
  /** The buffer of the last large batch, if nobody has kept it. Fresh memory is slower: it is not in the cache. */
  #spare = EMPTY
  /** Subscribers at one position get the very same buffer. */
  #shared = { start: 0, bytes: /** @type {Buffer} */ (EMPTY) }

  get size () {
    return this.end - (this.#segments[0]?.start ?? this.end)
  }

  /**
   * Makes the one copy.
   * @param {Buffer[]} pieces
   * @param {number} length their sum
   * @returns {Buffer} the batch
   */
  append (pieces, length) {
    const batch = this.#allocate(length)
    let offset = 0
    for (const piece of pieces) {
      batch.set(piece, offset)
      offset += piece.length
    }

    const last = this.#segments.at(-1)
    if (length < SMALL_BATCH && last?.bytes.buffer === batch.buffer) {
      last.bytes = this.#page.subarray(last.bytes.byteOffset, this.#pageUsed)
    } else {
      this.#segments.push({ start: this.end, bytes: batch })
    }
    this.#shared = { start: this.end, bytes: batch }
    this.end += length
    return batch
  }

  /**
   * @param {number} position before `end`, and not yet released
   * @returns {Buffer} as much from there on as lies in one piece
   */
  read (position) {
    if (position !== this.#shared.start) {
      const { start, bytes } = this.#segments[this.#indexOf(position)]
      this.#shared = { start: position, bytes: bytes.subarray(position - start) }
    }
    return this.#shared.bytes
  }

  /** Someone holds on to a buffer that it was given. Otherwise a batch is written over once it is released. */
  keep () {
    this.#spare = EMPTY
  }

  /**
   * Forgets what lies before a position.
   * @param {number} position
   */
  release (position) {
    if (position === this.end) this.#segments = []
    else this.#segments.splice(0, this.#indexOf(position))
  }

  /** @param {number} length */
  #allocate (length) {
    if (length > LARGEST_SPARE) return Buffer.allocUnsafeSlow(length)
    if (length >= SMALL_BATCH) {
      if (this.#segments.length > 0 || this.#spare.length < length) this.#spare = Buffer.allocUnsafeSlow(length)
      return this.#spare.subarray(0, length)
    }
    if (this.#pageUsed + length > this.#page.length) {
      this.#page = Buffer.allocUnsafeSlow(PAGE_SIZE)
      this.#pageUsed = 0
    }
    this.#pageUsed += length
    return this.#page.subarray(this.#pageUsed - length, this.#pageUsed)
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
