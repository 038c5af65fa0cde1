/** @import { Select } from './branch.js' */

// Subscribers that keep up are given the same few portions of a batch, one after another.
const REMEMBERED = 16

/**
 * Applies a filter as subscribers read, and once for all those that are at the same place.
 * @param {Select} select
 * @returns {(lines: Buffer, position: number) => Buffer}
 */
export function sharedSelect (select) {
  /** @type {Map<number, { lines: Buffer, kept: Buffer }>} */
  const recent = new Map()

  return (lines, position) => {
    const known = recent.get(position)
    // What is kept may be a view of the lines, and so is good only while they are the same memory.
    if (known?.lines.length === lines.length && known.lines.buffer === lines.buffer) return known.kept
    if (recent.size === REMEMBERED) recent.clear()
    const kept = select(lines)
    recent.set(position, { lines, kept })
    return kept
  }
}
