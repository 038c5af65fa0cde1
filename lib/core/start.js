/**
 * @import { Feed } from './feed.js'
 * @import { Mark } from './lineage.js'
 */

/** @typedef {'now' | 'oldest' | number | Mark} From where a reader asks to start. A number is an age in milliseconds. */

/** @typedef {number | 'unknown'} Gap bytes that it asked for and cannot have */

/** A mark is not such a request, since its holder is told of any gap. @param {From | undefined} from */
export function asksForPast (from) {
  return from === 'oldest' || typeof from === 'number'
}

/**
 * @param {Feed} feed @param {From} from
 * @param {number} [maxAge] bounds how far back it may start
 * @returns {{ position: number, gap: Gap }}
 */
export function findStart (feed, from, maxAge) {
  const { backlog } = feed
  const fresh = maxAge ? feed.freshFrom(maxAge) : 0
  if (from === 'now') return { position: backlog.end, gap: 0 }
  if (from === 'oldest') return { position: Math.max(feed.keptFrom, fresh), gap: 0 }
  if (typeof from === 'number') return { position: Math.max(feed.keptFrom, fresh, feed.coveringFrom(from)), gap: 0 }

  const { offset, isKnown } = feed.lineage.find(from, backlog.end)
  // It may still be in memory for another reader's sake.
  const position = Math.max(fresh, isKnown && offset >= backlog.start ? feed.startOfLine(offset) : Math.max(offset, feed.keptFrom))
  return { position, gap: isKnown ? Math.max(0, position - offset) : 'unknown' }
}
