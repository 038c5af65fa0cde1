// The ratio of two cases' costs, and how far it can be trusted.
import { median } from '../harness/statistics.js'
import { formatNumber } from './metrics.js'
import { summarize } from './result.js'

/** @import { Row } from './result.js' */
/** @typedef {{ value: number, low: number, high: number }} Estimate */

// Two processes that run the same code can differ by this much for as long as they live.
const MARGIN = 1.1
// The chance that the true median lies beyond one end of an interval.
const RISK = 0.01
const MORE_WRITES = 1.5
const WIDEST_TIE = 2

/**
 * The median, with the sign test's confidence interval, which assumes nothing about the noise.
 * @param {number[]} values @returns {Estimate | undefined}
 */
export function estimate (values) {
  const sorted = values.filter(value => value > 0 && Number.isFinite(value)).sort((a, b) => a - b)
  const count = sorted.length
  if (count === 0) return undefined
  let rank = -1
  for (let chance = 0.5 ** count, total = chance; total <= RISK && rank < count / 2 - 1; total += chance) {
    rank++
    chance *= (count - rank) / (rank + 1)
  }
  if (rank >= 0) return { value: median(sorted), low: sorted[rank], high: sorted[count - 1 - rank] }
  // Too few for that test: their whole range, and the more beyond it the fewer they are.
  const slack = 1 + 1 / count
  return { value: median(sorted), low: sorted[0] / slack, high: sorted[count - 1] * slack }
}

/**
 * Microseconds for a line in each round: of CPU time where that was counted, and otherwise on the clock.
 * @param {Row} [row]
 */
export function costsOf (row) {
  return (row?.runs ?? []).map(run => run.cpuPerLine ?? (run.nanosecondsPerLine / 1000 || 1e6 / run.linesPerSecond))
}

/**
 * How many times as much one case costs as another, from the rounds' own ratios.
 * @param {Row} [row] @param {Row} [other]
 */
export function contrast (row, other) {
  const others = costsOf(other)
  const found = estimate(costsOf(row).map((cost, round) => cost / others[round]))
  if (!found) return undefined
  // A difference in time needs no margin when the count of writes differs the same way.
  const writes = Number(summarize(row, 'writesPerLine')?.median) / Number(summarize(other, 'writesPerLine')?.median)
  const sign = sideOf(found, 1, (found.value > 1 ? writes : 1 / writes) > MORE_WRITES ? 1 : MARGIN)
  const reach = Math.max(found.high, 1 / found.low)
  // An interval that lies to one side is a tie only if all of it is close.
  const tie = reach < (sideOf(found, 1) === 0 ? WIDEST_TIE : MARGIN ** 3) ? `within ${Math.ceil(100 * (reach - 1))}%` : 'unsettled'
  return { ...found, sign, tie, text: formatEstimate(found, '×') }
}

/** @type {(found: Estimate, level: number, margin?: number) => number} 1 if all of it is above, -1 if below, and else 0 */
export const sideOf = ({ low, high }, level, margin = 1) => low > level * margin ? 1 : high < level / margin ? -1 : 0

/** @type {(found: Estimate, unit: string) => string} */
export const formatEstimate = ({ value, low, high }, unit) => `${formatNumber(value)}${unit} (${formatNumber(low)} to ${formatNumber(high)})`
