import { BenchError } from '../../harness/errors.js'
import { FILLER } from '../../harness/workloads.js'

/**
 * Checks that a stream is the plain line of this size, over and over.
 * @param {number} size
 */
export function createComparer (size) {
  const line = Buffer.from(`${''.padEnd(size - 1, FILLER)}\n`)
  let offset = 0

  return function compare (/** @type {Buffer} */ block) {
    for (let at = 0; at < block.length;) {
      const length = Math.min(block.length - at, size - offset)
      if (block.compare(line, offset, offset + length, at, at + length) !== 0) throw new BenchError('a reply differs from what was sent')
      at += length
      offset = (offset + length) % size
    }
  }
}
