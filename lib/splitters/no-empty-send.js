const EMPTY = Buffer.alloc(0)

/**
 * `naive` with one change: the carried piece is delivered only when there is one.
 * @type {import('../public.js').CreateSplitter}
 */
export default function createSplitter ({ delimiter }) {
  let carried = EMPTY

  return function split (block, deliver) {
    let start = 0
    for (let at = 0; at < block.length; at++) {
      if (block[at] !== delimiter) continue
      if (carried.length > 0) deliver(carried)
      deliver(block.subarray(start, at + 1))
      carried = EMPTY
      start = at + 1
    }
    if (start < block.length) carried = Buffer.concat([carried, block.subarray(start)])
  }
}
