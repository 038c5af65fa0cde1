// pubsub and each variant, as multiples of the other servers in the same run.
import { geometricMean, median } from '../harness/statistics.js'
import { formatNumber, metric } from './metrics.js'
import { isDriverBound, ratiosByRound, summarize } from './result.js'

/** @import { Row, Target } from './result.js' */

/**
 * Against the best broker, the floor and C for each load, and then the geometric mean against C.
 * @param {Row[]} rows @param {Pick<import('../servers/server.js').Server, 'name' | 'role'>[]} servers @returns {Target[]}
 */
export function ratiosToPeers (rows, servers, key = 'deliveriesPerSecond') {
  const withRole = (/** @type {string} */ role) => rows.filter(row => servers.some(server => server.name === row.series && server.role === role))
  const isRate = metric(key).better === 'higher'
  const merit = (/** @type {Row} */ row) => (isRate ? 1 : -1) * Number(summarize(row, key)?.median)

  const ratios = withRole('ours').flatMap(ours => ['broker', 'floor', 'yardstick'].flatMap(role => {
    const [best] = withRole(role).filter(row => row.x === ours.x && summarize(row, key)).sort((a, b) => merit(b) - merit(a))
    return best ? [{ role, ratio: ratioTo(best, ours, key) }] : []
  }))
  const means = servers.flatMap(({ name: series }) => {
    const toC = ratios.filter(({ role, ratio }) => role === 'yardstick' && ratio.series === series && ratio.value).map(({ ratio }) => ratio)
    if (!isRate || toC.length < 2) return []
    const value = geometricMean(toC.map(ratio => Number(ratio.value)))
    return [{ name: 'geometric mean, × C', series, value, driverBound: toC.some(ratio => ratio.driverBound), note: `of ${toC.length} workloads` }]
  })
  return [...ratios.map(({ ratio }) => ratio), ...means]
}

/** @param {Row} reference @param {Row} row @returns {Target} */
export function ratioTo (reference, row, key = 'deliveriesPerSecond') {
  const isThroughput = key === 'deliveriesPerSecond'
  const perCpu = isThroughput && ratio('deliveriesPerCpuSecond', row, reference)
  return {
    name: `${row.x}, ${isThroughput ? '' : `${key} `}× ${reference.series}`,
    series: row.series,
    value: ratio(key, row, reference),
    driverBound: isDriverBound(reference) || isDriverBound(row),
    note: perCpu ? `${formatNumber(perCpu)} per CPU second` : undefined
  }
}

/** The median of the rounds' own ratios. @param {string} key @param {Row} row @param {Row} reference */
function ratio (key, row, reference) {
  const ratios = ratiosByRound(key, row, reference)
  return ratios.length > 0 ? median(ratios) : undefined
}
