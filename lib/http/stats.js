/**
 * @import { Publisher } from '../core/publisher.js'
 * @import { Subscriber } from '../core/subscriber.js'
 * @import { Dependencies } from '../transports/transport.js'
 * @import { Handler } from './route.js'
 */
import { recordDrops } from './recent-drops.js'
import { Refusal } from './refusal.js'
import { describeEndpoints } from './report.js'
import { inTurns } from './reports.js'

/**
 * `GET /stats`: the counters, each connection, and recent drops. `?limit=N` keeps the N of each role that
 * matter most.
 * @param {Pick<Dependencies, 'gate' | 'log' | 'counters' | 'report' | 'current' | 'clientTurns'> & { signal: AbortSignal }} dependencies
 * @returns {Handler}
 */
export function serveStats ({ gate, log, counters, report, current, clientTurns, signal }) {
  const recentDrops = recordDrops({ counters, log, report }, signal)

  const render = inTurns(clientTurns, (/** @type {number} */ limit) => {
    const now = Date.now()
    const { maxLag, subscribes: httpSub, publishes: httpPub } = current()
    const { endpoints, minSubscribers } = report.config()
    const sinks = endpoints.filter(({ isSink }) => isSink).map(({ name }) => name)
    const tokenAt = endpoints.filter(({ readsToken }) => readsToken).map(({ name }) => name)
    const { subscribers, publishers } = report.connections()
    const stats = report.stats()
    const body = {
      ...stats,
      endpoints: describeEndpoints(stats.endpoints, endpoints, counters),
      time: now,
      startTime: Math.round(performance.timeOrigin + counters.since),
      uptimeMs: Math.round(performance.now() - counters.since),
      silenceMs: Math.round(report.silence()),
      sinks: subscribers.filter(({ view }) => sinks.includes(String(view.name))).length,
      addresses: report.addresses(),
      settings: { maxLag, minSubscribers, httpSub, httpPub, pubToken: Boolean(gate.tokens.publisher), subToken: Boolean(gate.tokens.subscriber), tokenAt },
      connections: [...listSubscribers(subscribers, sinks, limit), ...listPublishers(publishers, limit)],
      recentDrops: recentDrops(now)
    }
    return Buffer.from(`${JSON.stringify(body)}\n`)
  })

  return async (_request, response, { url }) => {
    const limit = Number(url.searchParams.get('limit') ?? Infinity)
    if (!(limit >= 0)) throw new Refusal(400, '?limit must be a number of 0 or more')
    const body = await render(limit)
    await clientTurns.run(() => response.setHeader('content-type', 'application/json').end(body))
  }
}

/** @param {Subscriber[]} subscribers @param {string[]} sinks their names @param {number} limit */
function listSubscribers (subscribers, sinks, limit) {
  const slowestFirst = subscribers.sort((a, b) => Number(b.holdsUpPublishers) - Number(a.holdsUpPublishers) || b.lag - a.lag)
  return slowestFirst.slice(0, limit).map((subscriber) => ({
    role: 'subscriber',
    ...describe(subscriber, subscriber.view.name),
    lag: subscriber.lag,
    policy: subscriber.policy.name,
    sink: sinks.includes(String(subscriber.view.name)),
    connected: subscriber.isConnected,
    halfClosed: subscriber.isHalfClosed,
    awaited: subscriber.holdsUpPublishers
  }))
}

/** @param {Publisher[]} publishers @param {number} limit */
function listPublishers (publishers, limit) {
  const busiestFirst = publishers.sort((a, b) => b.bytes - a.bytes)
  return busiestFirst.slice(0, limit).map((publisher) => {
    const { isPaused: paused, unfinished, hasEndedLine } = publisher
    return { role: 'publisher', ...describe(publisher, publisher.input.name), lag: 0, paused, unfinished, hasEndedLine }
  })
}

/** @param {Publisher | Subscriber} connection @param {string | undefined} endpoint */
function describe ({ peer, since, lastData, bytes }, endpoint) {
  const now = performance.now()
  return { address: peer, endpoint, ageMs: Math.round(now - since), idleMs: Math.round(now - lastData), bytes }
}
