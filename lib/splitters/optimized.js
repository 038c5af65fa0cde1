const EMPTY = Buffer.alloc(0)

/**
 * Finds only the last line end of a block, natively, and delivers all that comes before it at once. Its
 * work does not depend on the number of lines.
 * @type {import('../public.js').CreateSplitter}
 */
export default function createSplitter ({ delimiter }) {
  let carried = EMPTY
  let length = 0

  /** @param {Buffer} piece */
  function carry (piece) {
    if (length + piece.length > carried.length) {
      // Doubling keeps time and memory linear, however many pieces a long line comes in.
      const larger = Buffer.allocUnsafe(2 * length + piece.length)
      carried.copy(larger, 0, 0, length)
      carried = larger
    }
    length += piece.copy(carried, length)
  }

  return function split (block, deliver) {
    // Most blocks end at a line end, and need no search.
    const end = block[block.length - 1] === delimiter ? block.length : block.lastIndexOf(delimiter) + 1
    if (end === 0) return carry(block)

    if (length > 0) deliver(carried.subarray(0, length))
    carried = EMPTY
    length = 0
    if (end === block.length) return deliver(block)
    deliver(block.subarray(0, end))
    carry(block.subarray(end))
  }
}
