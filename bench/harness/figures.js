// Turns the counters of a run into the figures named in report/metrics.js.
import { max, mean, median, min, quantile, standardDeviation, sum } from './statistics.js'

/** @import { Usage } from './machine.js' */
/** @import { Figures } from '../report/result.js' */
/** @typedef {import('../drivers/index.js').Sample & { server?: Usage, driver: Usage, allocated?: number }} Snapshot */

// Shares of a core. A driver this busy has no time left to load the server harder,
// unless the server is clearly busier still and the driver is only eager to read.
const SATURATED = 0.9
const CLEARLY_BUSIER = 0.03

/** @param {Snapshot} first @param {Snapshot} last @param {import('../drivers/index.js').Report} report @returns {Figures} */
export function figuresOf (first, last, { latency, faults, clients, delays }) {
  const everyClient = clients ? [...clients.publishers, ...clients.subscribers] : []
  const seconds = clients ? max(everyClient.map(client => client.seconds)) : last.seconds - first.seconds
  const lines = last.published - first.published
  const deliveries = last.deliveries - first.deliveries
  const busiestThread = max([...last.driver.threads].map(([id, cpu]) => cpu - (first.driver.threads.get(id) ?? 0)))
  const serverCpu = first.server && last.server ? last.server.cpu - first.server.cpu : 0
  const isSaturated = busiestThread >= SATURATED * seconds && serverCpu < busiestThread + CLEARLY_BUSIER * seconds
  // At a fixed rate the driver polls, so its CPU says nothing; how late it sent does.
  const isDriverBound = latency ? latency.sendDelayP99 > latency.p99 / 2 : isSaturated

  /** @type {Figures} */
  const figures = {
    linesPerSecond: lines / seconds,
    deliveriesPerSecond: deliveries / seconds,
    megabytesPerSecond: (last.bytes - first.bytes) / 1e6 / seconds,
    driverCpu: 100 * (last.driver.cpu - first.driver.cpu) / seconds,
    driverBound: Number(isDriverBound),
    ...latency,
    ...faults
  }
  if (last.server) {
    figures.serverCpu = 100 * serverCpu / seconds
    figures.serverMemory = last.server.memory / 1e6
    if (deliveries > 0 && serverCpu > 0) {
      figures.deliveriesPerCpuSecond = deliveries / serverCpu
      figures.cpuPerDelivery = 1e9 * serverCpu / deliveries
    }
  }
  if (lines > 0) Object.assign(figures, costsOf(first, last, seconds))
  if (delays) {
    Object.assign(figures, { p95: quantile(delays, 0.95), minLatency: min(delays), p50: median(delays), maxLatency: max(delays) })
  }
  if (clients) {
    figures.messagesPerSecond = (lines + deliveries) / seconds
    Object.assign(figures, groupRates('publisher', clients.publishers), groupRates('subscriber', clients.subscribers))
  }
  return figures
}

/**
 * What the server spent on each line, as far as this system counts it.
 * @param {Snapshot} first @param {Snapshot} last @param {number} seconds
 */
function costsOf (first, last, seconds) {
  const lines = last.published - first.published
  /** @type {(key: 'cpu' | 'reads' | 'writes' | 'waited', side?: 'server' | 'driver') => number} */
  const growth = (key, side = 'server') => Number(last[side]?.[key]) - Number(first[side]?.[key])
  const costs = {
    cpuPerLine: 1e6 * growth('cpu') / lines,
    writesPerLine: growth('writes') / lines,
    readsPerLine: growth('reads') / lines,
    allocatedPerLine: (Number(last.allocated) - Number(first.allocated)) / lines,
    waiting: Math.min(100, 100 * Math.max(growth('waited'), growth('waited', 'driver')) / seconds)
  }
  // A cost of nothing was not counted: the C server's calls, for one, are of a kind that Linux leaves out.
  return Object.fromEntries(Object.entries(costs).filter(([, cost]) => cost > 0))
}

/**
 * All clients start together, so the group's time is that of its last.
 * @param {string} group @param {{ lines: number, seconds: number }[]} clients
 */
function groupRates (group, clients) {
  if (clients.length === 0) return {}
  const rates = clients.map(({ lines, seconds }) => lines / seconds)
  return {
    [`${group}Rate`]: sum(clients.map(client => client.lines)) / max(clients.map(client => client.seconds)),
    [`${group}Min`]: min(rates),
    [`${group}Mean`]: mean(rates),
    [`${group}Max`]: max(rates),
    [`${group}Deviation`]: standardDeviation(rates)
  }
}

// The last counts subscribers whose stream differs from the first one's.
export const FAULTS = ['lost', 'duplicated', 'reordered', 'torn', 'disagreeing']

export const CORRECT = 'correct'

/** @param {Figures} figures of a verifying run */
export function verdictOf (figures) {
  const found = FAULTS.filter(fault => figures[fault] > 0)
  return found.length === 0 ? CORRECT : `FAILS: ${found.map(fault => `${figures[fault]} ${fault}`).join(', ')}`
}
