/** @import { Block } from '../core/archive.js' */

/**
 * Lets readers that are at the same place share one read, and its memory for as long as any of them holds it.
 * @param {(position: number) => Promise<Block>} read
 * @returns {(position: number) => Promise<Block>}
 */
export function sharedReads (read) {
  /** @type {Map<number, Promise<Block> | WeakRef<Block>>} */
  const known = new Map()
  const forgetter = new FinalizationRegistry((/** @type {number} */ position) => {
    const entry = known.get(position)
    if (entry instanceof WeakRef && !entry.deref()) known.delete(position)
  })

  return async (position) => {
    const entry = known.get(position)
    const shared = entry instanceof WeakRef ? entry.deref() : entry
    if (shared) return shared
    const reading = read(position)
    known.set(position, reading)
    const block = await reading
    // What is missing now may be there later.
    if (block.start > position) {
      known.delete(position)
    } else {
      known.set(position, new WeakRef(block))
      forgetter.register(block, position)
    }
    return block
  }
}
