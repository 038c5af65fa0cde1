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

  /** @param {Buffer} lines */
  function countLines (lines) {
    const text = lines.toString('latin1')
    let count = 0
    for (let at = text.indexOf(ending); at !== -1; at = text.indexOf(ending, at + 1)) count++
    return count
  }

  return (lines) => {
    const kept = select(lines)
    if (kept.length < lines.length) counters.add('filtered', countLines(lines) - countLines(kept), lines.length - kept.length)
    return kept
  }
}
