const EMPTY = Buffer.alloc(0)

/**
 * The simplest correct splitter. At each line end it delivers the piece carried over from earlier blocks,
 * which is nearly always empty, and then the rest of the line.
 * @type {import('../public.js').CreateSplitter}
 */
export default function createSplitter ({ delimiter }) {
  let carried = EMPTY

  return function split (block, deliver) {
    let start = 0
    for (let at = 0; at < block.length; at++) {
      if (block[at] !== delimiter) continue
      deliver(carried)
      deliver(block.subarray(start, at + 1))
      carried = EMPTY
      start = at + 1
    }
    if (start < block.length) carried = Buffer.concat([carried, block.subarray(start)])
  }
}
