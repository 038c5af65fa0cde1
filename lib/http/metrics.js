/**
 * @import { EndpointStats, Stats } from '../public.js'
 * @import { Dependencies, Report } from '../transports/transport.js'
 * @import { LagOf } from '../transports/socket/lag.js'
 * @import { Labels } from './operator.js'
 * @import { Handler } from './route.js'
 */
import { Counter, Gauge, Registry } from 'prom-client'
import { measureLags } from '../transports/socket/lag.js'
import { inTurns } from './in-turns.js'

/** @typedef {[labels: Record<string, string>, value: number]} Sample */

/**
 * @typedef {{ lags: { bytes: number, ms: number }[], hasReloadFailed: boolean }} More `lags` are the largest at each of
 *   the stats' endpoints
 */

/**
 * A name that ends in `_total` is a counter.
 * @type {[name: string, help: string, labels: string[], read: (stats: Stats, more: More) => number | Sample[]][]}
 */
export const METRICS = [
  ['pubsub_publishers', 'Publishers connected.', [], (stats) => stats.publishers],
  ['pubsub_subscribers', 'Subscribers connected, and sinks.', [], (stats) => stats.subscribers],
  ['pubsub_paused_publishers', 'Publishers that are waiting for room.', [], (stats) => stats.pausedPublishers],
  ['pubsub_connections_total', 'Publishers and subscribers that have connected.', ['role'], (stats) => by('role', stats.opened, Number)],
  ['pubsub_received_bytes_total', 'Bytes read from publishers.', [], (stats) => stats.bytesIn],
  ['pubsub_published_bytes_total', 'Bytes of whole lines that entered the feed.', [], (stats) => stats.bytesPublished],
  ['pubsub_sent_bytes_total', 'Bytes handed to the operating system, summed over subscribers.', [], (stats) => stats.bytesOut],
  ['pubsub_resent_bytes_total', 'Bytes sent a second time under ?resend.', [], (stats) => stats.bytesResent],
  ['pubsub_backlog_bytes', 'Bytes kept for lagging subscribers and the replay.', [], (stats) => stats.backlogBytes],
  ['pubsub_unfinished_bytes', 'Bytes of lines whose end has not come.', [], (stats) => stats.unfinishedBytes],
  ['pubsub_largest_lag_bytes', 'How far the slowest subscriber is behind.', [], (_stats, { lags }) => Math.max(0, ...lags.map(({ bytes }) => bytes))],
  ['pubsub_delimiters_added_total', 'Last lines that were kept by adding their delimiter.', [], (stats) => stats.delimitersAdded],
  ['pubsub_drops_total', 'Times that something was dropped.', ['reason'], (stats) => by('reason', stats.drops, (drop) => drop.count)],
  ['pubsub_dropped_bytes_total', 'Bytes dropped.', ['reason'], (stats) => by('reason', stats.drops, (drop) => drop.bytes)],
  ['pubsub_closes_total', 'Connections closed or refused.', ['reason'], (stats) => by('reason', stats.closes, Number)],
  ['pubsub_link_up', 'Whether a --from, a --to, a multicast group or the cluster is connected.', ['role', 'address'], linksUp],
  ['pubsub_address_link_up', 'Whether an address that the server dials is connected.', ['name'], namedLinksUp],
  ['pubsub_address_clients', 'Publishers and subscribers connected at an address.', ['name'], byName(({ clients }) => clients)],
  ['pubsub_address_received_bytes_total', 'Bytes read at an address.', ['name'], byName(({ bytesIn }) => bytesIn)],
  ['pubsub_address_sent_bytes_total', 'Bytes handed to the operating system at an address.', ['name'], byName(({ bytesOut }) => bytesOut)],
  ['pubsub_address_idle_seconds', 'Time since data last passed at an address.', ['name'], byName(({ lastData }) => Math.max(0, Date.now() - lastData) / 1000)],
  ['pubsub_address_lag_bytes', 'How far the slowest subscriber at an address is behind.', ['name'], lagsByName(({ bytes }) => bytes)],
  ['pubsub_address_lag_seconds', 'Age of the oldest line that a subscriber at an address has yet to get.', ['name'], lagsByName(({ ms }) => ms / 1000)],
  ['pubsub_address_dropped_bytes_total', 'Bytes dropped at an address.', ['name'], byName(({ bytesDropped }) => bytesDropped)],
  ['pubsub_reload_failed', 'Whether the last reload was refused, whole or in part.', [], (_stats, { hasReloadFailed }) => Number(hasReloadFailed)],
  ['pubsub_store_bytes', 'Bytes of the feed that are on disk.', [], ({ store }) => store?.bytes ?? 0],
  ['pubsub_store_oldest_line_age_seconds', 'Age of the oldest line on disk.', [], ({ store }) => (store?.oldestAgeMs ?? 0) / 1000],
  ['pubsub_store_failing', 'Whether the store cannot be written.', [], ({ store }) => Number(store?.failure !== undefined)],
  ['process_resident_memory_bytes', 'Resident memory.', [], () => process.memoryUsage.rss()],
  ['process_cpu_seconds_total', 'User and system CPU time.', [], cpuSeconds]
]

/**
 * `GET /metrics`. The values are read at each scrape, so between scrapes they cost nothing.
 * @param {Pick<Dependencies, 'report' | 'clientTurns'> & { labels: Labels }} dependencies
 * @returns {Handler}
 */
export function serveMetrics ({ report, clientTurns, labels }) {
  /** @type {LagOf} */
  let lagOf
  const render = inTurns(clientTurns, (/** @type {boolean} */ isOperator) => {
    const registry = new Registry()
    const whole = report.stats()
    const stats = isOperator ? whole : labels.conceal(whole)
    const more = { lags: largestLags(whole, report, lagOf), hasReloadFailed: report.reloadFailure() !== undefined }
    for (const [name, help, labelNames, read] of METRICS) {
      const metric = new (name.endsWith('_total') ? Counter : Gauge)({ name, help, labelNames, registers: [registry] })
      const reading = read(stats, more)
      /** @type {Sample[]} */
      const samples = typeof reading === 'number' ? [[{}, reading]] : reading
      for (const [labels, value] of samples) metric.inc(labels, value)
    }
    return registry.metrics()
  })

  return async (_request, response, { isOperator }) => {
    lagOf = await measureLags()
    const text = await render(isOperator)
    response.setHeader('content-type', Registry.PROMETHEUS_CONTENT_TYPE).end(text)
  }
}

/**
 * @param {Stats} stats
 * @param {Report} report
 * @param {LagOf} lagOf
 * @returns {More['lags']} and one more, for subscribers that have no address
 */
function largestLags ({ endpoints }, report, lagOf) {
  const lags = new Map([...endpoints.map(({ name }) => name), undefined].map((name) => [name, { bytes: 0, ms: 0 }]))
  for (const subscriber of report.connections().subscribers) {
    const largest = lags.get(subscriber.view.name) ?? /** @type {More['lags'][0]} */ (lags.get(undefined))
    const { bytes, ms } = lagOf(subscriber)
    largest.bytes = Math.max(largest.bytes, bytes)
    largest.ms = Math.max(largest.ms, ms)
  }
  return [...lags.values()]
}

/** @param {(lag: More['lags'][0]) => number} pick @returns {(stats: Stats, more: More) => Sample[]} */
function lagsByName (pick) {
  return ({ endpoints }, { lags }) => endpoints.map(({ name }, index) => [{ name }, pick(lags[index])])
}

/**
 * Twins have the same labels, and are up only if all of them are.
 * @param {Stats} stats
 * @returns {Sample[]}
 */
function linksUp ({ links }) {
  /** @type {Map<string, Sample>} */
  const samples = new Map()
  for (const { role, address, connected } of links) {
    const key = `${role} ${address}`
    if (!connected || !samples.has(key)) samples.set(key, [{ role, address }, Number(connected)])
  }
  return [...samples.values()]
}

/** @param {Stats} stats @returns {Sample[]} */
function namedLinksUp ({ links }) {
  return links.flatMap(({ name, connected }) => name ? [[{ name }, Number(connected)]] : [])
}

/** @param {(endpoint: EndpointStats) => number} pick @returns {(stats: Stats) => Sample[]} */
function byName (pick) {
  return ({ endpoints }) => endpoints.map((endpoint) => [{ name: endpoint.name }, pick(endpoint)])
}

function cpuSeconds () {
  const { user, system } = process.cpuUsage()
  return (user + system) / 1e6
}

/**
 * @template T
 * @param {string} label
 * @param {Record<string, T>} values
 * @param {(value: T) => number} pick
 * @returns {Sample[]}
 */
function by (label, values, pick) {
  return Object.entries(values).map(([key, value]) => [{ [label]: key }, pick(value)])
}
