// All that pubsub aims for. Speeds are ratios to other servers in the same run.
import { formatNumber } from './report/metrics.js'
import { isDriverBound, ratiosByRound, summarize } from './report/result.js'
import { geometricMean, median } from './harness/statistics.js'

/** @import { Row, Target } from './report/result.js' */
/** @import { Server } from './servers/server.js' */

/**
 * For each workload, our deliveries per second as a multiple of those of the best server with each role.
 * @typedef {Record<string, Partial<Record<Server['role'], number>>>} Multiples
 */

/** @type {Multiples} */
const OVER_TCP = {
  classic: { broker: 2, floor: 0.95, yardstick: 0 },
  tiny: { broker: 35, floor: 0.95, yardstick: 0 },
  stream: { broker: 13, floor: 0.95, yardstick: 0 },
  kilobyte: { broker: 3.2, floor: 0.95, yardstick: 0 },
  large: { broker: 1.7, floor: 0.95, yardstick: 0 },
  crowd: { broker: 20, floor: 0.95, yardstick: 0 },
  stadium: { broker: 20, floor: 0.95, yardstick: 0 },
  push: { broker: 100, floor: 0.95, yardstick: 0 },
  ping: { broker: 1, floor: 0.95, yardstick: 0 }
}

export const TARGETS = {
  throughput: { tcp: OVER_TCP, tls: { stream: { broker: 3 } }, ws: {} },
  /** Of the ratios to C, over all the workloads. */
  geometricMean: 0.9,
  fanout: { tcp: {}, ws: { '4 × 1000': { broker: 5 } } },
  cluster: { crowd: { broker: 3 } },
  /** In lines per second into `classic`, where our p99 should be no higher than the better broker's. */
  latencyRate: 10_000,
  shootoutClients: 15_000,
  watchedPercent: 10,
  idleMegabytes: 80,
  kibibytesPerSubscriber: 8,
  extraStartMilliseconds: 50,
  peakMegabytes: 256,
  /** The aim is no growth at all with more clients; this much is allowed for noise. */
  growth: 1.25,
  stallMilliseconds: 100,
  stageLinesPerSecond: 500_000
}

export const BROKER_NOTE = 'The brokers also route by subject and frame every message, and NATS can use more cores than one.'

/**
 * @param {Row[]} rows whose x is a workload's name
 * @param {Server[]} servers
 * @param {Multiples} [multiples]
 * @returns {Target[]}
 */
export function throughputTargets (rows, servers, multiples = OVER_TCP) {
  const metric = 'deliveriesPerSecond'
  const targets = withRole('ours', rows, servers).flatMap(ours => Object.entries(multiples[ours.x] ?? {}).flatMap(([role, atLeast]) => {
    const rivals = withRole(role, rows, servers).filter(row => row.x === ours.x)
    if (rivals.length === 0) return []
    const best = sortBy(metric, rivals).at(-1)
    const perCpu = ratio('deliveriesPerCpuSecond', ours, best)
    return [{
      name: `${ours.x}, × ${best?.series ?? role}`,
      series: ours.series,
      value: ratio(metric, ours, best),
      atLeast,
      role,
      driverBound: isDriverBound(best) || (role !== 'broker' && isDriverBound(ours)),
      note: perCpu === undefined ? undefined : `${formatNumber(perCpu)} per CPU second`
    }]
  }))
  const means = servers.flatMap(({ name: series }) => {
    const ratios = targets.flatMap(target => target.series === series && target.role === 'yardstick' && target.value ? [target.value] : [])
    const isComplete = ratios.length === Object.keys(OVER_TCP).length
    return isComplete ? [{ name: 'geometric mean, × C', series, value: geometricMean(ratios), atLeast: TARGETS.geometricMean }] : []
  })
  return [...targets.map(({ role, ...target }) => target), ...means]
}

/**
 * @param {Row[]} rows whose x is a rate
 * @param {Server[]} servers
 * @returns {Target[]}
 */
export function latencyTargets (rows, servers) {
  const atRate = rows.filter(row => row.x === TARGETS.latencyRate)
  const best = sortBy('p99', withRole('broker', atRate, servers)).at(0)
  return withRole('ours', atRate, servers).map(ours => ({
    name: `p99 at ${formatNumber(TARGETS.latencyRate)} lines/s, × ${best?.series ?? 'broker'}`,
    series: ours.series,
    value: ratio('p99', ours, best),
    atMost: 1,
    driverBound: isDriverBound(best)
  }))
}

/**
 * The median of the rounds' own ratios.
 * @param {string} metric
 * @param {Row | undefined} row
 * @param {Row | undefined} reference
 */
export function ratio (metric, row, reference) {
  const ratios = ratiosByRound(metric, row, reference)
  return ratios.length > 0 ? median(ratios) : undefined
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
  const figure = (/** @type {Row} */ row) => summarize(row, metric)?.median ?? 0
  return rows.filter(row => summarize(row, metric)).sort((a, b) => figure(a) - figure(b))
}
