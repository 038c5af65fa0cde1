// What pubsub aims for, as ratios to other servers in the same run.
import { formatNumber } from './report/metrics.js'
import { isDriverBound, summarize } from './report/result.js'

/** @import { Row, Target } from './report/result.js' */
/** @import { Server } from './servers/server.js' */

/**
 * For each workload, our deliveries per second as a multiple of those of the best server with each role.
 * @typedef {Record<string, Partial<Record<Server['role'], number>>>} Multiples
 */

/** @type {Multiples} */
const OVER_TCP = {
  classic: { broker: 1.5, yardstick: 0.8 },
  tiny: { broker: 30, yardstick: 0.9 },
  stream: { broker: 10, yardstick: 0.9 },
  kilobyte: { broker: 2.5, yardstick: 0.9 },
  large: { broker: 1.5, yardstick: 0.9 },
  crowd: { broker: 15, yardstick: 0.9 },
  stadium: { broker: 8, yardstick: 0.9 },
  push: { broker: 50, yardstick: 0.9 },
  ping: { broker: 1, yardstick: 0.8 }
}

export const THROUGHPUT_TARGETS = { tcp: OVER_TCP, tls: { stream: { broker: 3 } }, ws: {} }

/** In lines per second into `classic`, where our p99 should be no higher than the better broker's. */
export const LATENCY_TARGET_RATE = 10_000

export const BROKER_NOTE = 'The brokers also route by subject and frame every message, and NATS can use more cores than one.'

/**
 * @param {Row[]} rows whose x is a workload's name
 * @param {Server[]} servers
 * @param {Multiples} [multiples]
 * @returns {Target[]}
 */
export function throughputTargets (rows, servers, multiples = OVER_TCP) {
  const metric = 'deliveriesPerSecond'
  return withRole('ours', rows, servers).flatMap(ours => Object.entries(multiples[ours.x] ?? {}).flatMap(([role, atLeast]) => {
    const rivals = withRole(role, rows, servers).filter(row => row.x === ours.x)
    if (rivals.length === 0) return []
    const best = sortBy(metric, rivals).at(-1)
    const perCpu = ratio('deliveriesPerCpuSecond', ours, best)
    return [{
      name: `${ours.x}, × ${best?.series ?? role}`,
      series: ours.series,
      value: ratio(metric, ours, best),
      atLeast,
      driverBound: isDriverBound(best) || (role === 'yardstick' && isDriverBound(ours)),
      note: perCpu === undefined ? undefined : `${formatNumber(perCpu)} per CPU second`
    }]
  }))
}

/**
 * @param {Row[]} rows whose x is a rate
 * @param {Server[]} servers
 * @returns {Target[]}
 */
export function latencyTargets (rows, servers) {
  const atRate = rows.filter(row => row.x === LATENCY_TARGET_RATE)
  const best = sortBy('p99', withRole('broker', atRate, servers)).at(0)
  return withRole('ours', atRate, servers).map(ours => ({
    name: `p99 at ${formatNumber(LATENCY_TARGET_RATE)} lines/s, × ${best?.series ?? 'broker'}`,
    series: ours.series,
    value: ratio('p99', ours, best),
    atMost: 1,
    driverBound: isDriverBound(best)
  }))
}

/**
 * @param {string} metric
 * @param {Row | undefined} row
 * @param {Row | undefined} reference
 */
export function ratio (metric, row, reference) {
  const [dividend, divisor] = [summarize(row, metric), summarize(reference, metric)]
  return dividend && divisor && dividend.median / divisor.median
}

/**
 * @param {string} role
 * @param {Row[]} rows
 * @param {Server[]} servers
 */
function withRole (role, rows, servers) {
  return rows.filter(row => servers.some(server => server.name === row.series && server.role === role))
}

/**
 * The rows that have a figure, lowest first.
 * @param {string} metric
 * @param {Row[]} rows
 */
function sortBy (metric, rows) {
  const median = (/** @type {Row} */ row) => summarize(row, metric)?.median ?? 0
  return rows.filter(row => summarize(row, metric)).sort((a, b) => median(a) - median(b))
}
