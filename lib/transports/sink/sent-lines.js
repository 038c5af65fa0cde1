import { placesOf } from '../../core/lines.js'

// More filtered writes than the kernel's buffers can hold unacknowledged.
const MOST_WRITES = 4096

/** Knows where in the feed the bytes came from that a connection was sent. A filter makes that more than a subtraction. */
export class SentLines {
  /** @type {{ position: number, bytes: number }[]} the last writes, from the first that a filter shortened */
  #writes = []
  /** @type {{ all: Buffer, kept: Buffer } | undefined} of the last */
  #last
  #delimiter

  /** @param {number} position @param {number} delimiter */
  constructor (position, delimiter) {
    /** The position after the last write. */
    this.end = position
    this.#delimiter = delimiter
  }

  /** @param {number} position @param {Buffer} all that were read there @param {Buffer} kept those that are written */
  add (position, all, kept) {
    this.end = position + all.length
    if (kept.length === all.length && this.#writes.length === 0) return
    if (this.#writes.push({ position, bytes: kept.length }) > 2 * MOST_WRITES) this.#writes.splice(0, MOST_WRITES)
    this.#last = { all, kept }
  }

  /**
   * @param {number} bytes the last so many that were written
   * @param {number} inFlight how many of them are of a write whose buffers are still valid
   * @returns {number} where they began, or a little before
   */
  startOfLast (bytes, inFlight) {
    let start = this.end
    if (this.#last && bytes > 0 && bytes <= inFlight) {
      const { all, kept } = this.#last
      return start - all.length + offsetAfter(all, kept, kept.length - bytes, this.#delimiter)
    }
    for (let index = this.#writes.length - 1; index >= 0 && bytes > 0; index--) {
      start = this.#writes[index].position
      bytes -= this.#writes[index].bytes
    }
    return start - Math.max(0, bytes)
  }
}

/**
 * @param {Buffer} all @param {Buffer} kept of them by a filter @param {number} bytes of those @param {number} delimiter
 * @returns {number} where among all the first kept line is that does not lie within those bytes
 */
export function offsetAfter (all, kept, bytes, delimiter) {
  if (all.length === kept.length) return bytes
  for (const { line, offset } of placesOf(all, kept, delimiter)) if ((bytes -= line.length) < 0) return offset
  return all.length
}
