/**
 * @import { Counters } from '../core/counters.js'
 * @import { Stage } from './pipeline.js'
 * @import { Endpoint } from '../options/endpoint.js'
 */
import { createFilter } from '../filter/index.js'

/**
 * `?match` and `?exclude` on a source. What they reject reaches nobody, so it is counted.
 * @param {Endpoint} endpoint
 * @param {Counters} counters
 * @returns {Stage} for all its publishers
 */
export function createStage (endpoint, counters) {
  const select = createFilter(endpoint, endpoint.delimiter, () => endpoint.framing === 'nmea')
  const ending = String.fromCharCode(endpoint.delimiter)
  const tally = { lines: 0, first: 0, last: 0, hasKept: false }

  /** @param {Buffer} lines */
  function countLines (lines) {
    const text = lines.toString('latin1')
    let count = 0
    for (let at = text.indexOf(ending); at !== -1; at = text.indexOf(ending, at + 1)) count++
    return count
  }

  /** For the live page, which says when a filter rejects everything. @param {number} rejected @param {boolean} hasKept */
  function note (rejected, hasKept) {
    tally.last = performance.now()
    if (tally.lines === 0) tally.first = tally.last
    tally.lines = hasKept ? 0 : tally.lines + rejected
    tally.hasKept ||= hasKept
    counters.filters.set(endpoint.name, tally)
  }

  return (lines) => {
    const kept = select(lines)
    const rejected = kept.length < lines.length ? countLines(lines) - countLines(kept) : 0
    if (kept.length < lines.length) counters.add('filtered', rejected, lines.length - kept.length)
    note(rejected, kept.length > 0)
    return kept
  }
}
