/** @import { Counters } from '../core/counters.js' */
import { causeOf } from '../errors.js'
import { Refusal } from './refusal.js'

/**
 * Keeps some whole lines. One that is too long is counted as a drop, unless the caller counts it itself.
 * @typedef {(lines: Buffer, onLongLine?: (bytes: number) => void) => Buffer} Filter
 */

// The match of one line cannot be interrupted, so its length bounds how long a client can hold up the rest.
const LONGEST_LINE = 16 * 1024

/** How many bytes a filter should be given at a time. */
export const FILTER_PORTION = 16 * 1024

/** @param {URL} url */
export function asksForFilter ({ searchParams }) {
  return searchParams.has('match') || searchParams.has('exclude')
}

/**
 * A client's own `?match` and `?exclude`. Throws a `Refusal` for an expression that is bad or costly.
 * @param {URL} url
 * @param {number} delimiter
 * @param {Counters} counters
 * @param {{ peer: string, endpoint: string }} client
 * @param {() => boolean} isNmea
 * @returns {Promise<Filter>}
 */
export async function readFilter ({ searchParams }, delimiter, counters, client, isNmea) {
  if (searchParams.getAll('exclude').includes('')) throw new Refusal(400, '?exclude: needs a value; an empty one would exclude every line')
  const { createClientFilter } = await import('../filter/index.js')
  /** @type {Filter} */
  let select
  try {
    select = createClientFilter({ match: searchParams.getAll('match'), exclude: searchParams.getAll('exclude') }, delimiter, isNmea)
  } catch (error) {
    throw new Refusal(400, causeOf(error))
  }
  const count = (/** @type {number} */ bytes) => counters.drop('too-long-to-filter', { role: 'subscriber', ...client, bytes })
  return (lines, onLongLine = count) => select(withoutLongLines(lines, delimiter, onLongLine))
}

/**
 * Looks for one line end in each stretch that could be a long line, and never for each line.
 * @param {Buffer} lines
 * @param {number} delimiter
 * @param {(bytes: number) => void} onSkip
 */
function withoutLongLines (lines, delimiter, onSkip) {
  const kept = []
  let keptFrom = 0
  for (let start = 0; lines.length - start > LONGEST_LINE + 1;) {
    let next = lines.lastIndexOf(delimiter, start + LONGEST_LINE) + 1
    if (next <= start) {
      next = lines.indexOf(delimiter, start) + 1 || lines.length
      kept.push(lines.subarray(keptFrom, start))
      onSkip(next - start)
      keptFrom = next
    }
    start = next
  }
  return keptFrom === 0 ? lines : Buffer.concat([...kept, lines.subarray(keptFrom)])
}
