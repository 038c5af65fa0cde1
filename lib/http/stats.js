/**
 * @import { Publisher } from '../core/publisher.js'
 * @import { Subscriber } from '../core/subscriber.js'
 * @import { Endpoint } from '../options/endpoint.js'
 * @import { Dependencies } from '../transports/index.js'
 * @import { Handler } from './routes.js'
 */
import { recordDrops } from './recent-drops.js'
import { Refusal } from './refusal.js'

/**
 * `GET /stats`: the counters, each connection, and recent drops. `?limit=N` keeps the N of each role that
 * matter most.
 * @param {Endpoint} endpoint
 * @param {Pick<Dependencies, 'gate' | 'log' | 'counters' | 'report'> & { signal: AbortSignal }} dependencies
 * @returns {Handler}
 */
export function serveStats ({ maxLag, subscribes: httpSub, publishes: httpPub }, { gate, log, counters, report, signal }) {
  const recentDrops = recordDrops({ counters, log }, signal)

  return (_request, response, { url }) => {
    const limit = Number(url.searchParams.get('limit') ?? Infinity)
    if (!(limit >= 0)) throw new Refusal(400, '?limit must be a number of 0 or more')
    const now = Date.now()

    const { endpoints, minSubscribers } = log.config
    const sinks = endpoints.filter(({ isSink }) => isSink).map(({ name }) => name)
    const tokenAt = endpoints.filter(({ readsToken }) => readsToken).map(({ name }) => name)
    const { subscribers, publishers } = report.connections()
    const body = {
      ...report.stats(),
      time: now,
      uptimeMs: Math.round(performance.now() - counters.since),
      silenceMs: Math.round(report.silence()),
      sinks: subscribers.filter(({ view }) => sinks.includes(String(view.name))).length,
      addresses: report.addresses(),
      settings: { maxLag, minSubscribers, httpSub, httpPub, pubToken: Boolean(gate.tokens.publisher), subToken: Boolean(gate.tokens.subscriber), tokenAt },
      connections: [...listSubscribers(subscribers, sinks, limit, now), ...listPublishers(publishers, limit, now)],
      recentDrops: recentDrops(now)
    }
    response.setHeader('content-type', 'application/json').end(`${JSON.stringify(body)}\n`)
  }
}

/**
 * @param {Subscriber[]} subscribers
 * @param {string[]} sinks their names
 * @param {number} limit
 * @param {number} now
 */
function listSubscribers (subscribers, sinks, limit, now) {
  const slowestFirst = subscribers.sort((a, b) => Number(b.holdsUpPublishers) - Number(a.holdsUpPublishers) || b.lag - a.lag)
  return slowestFirst.slice(0, limit).map((subscriber) => ({
    role: 'subscriber',
    ...describe(subscriber, subscriber.view.name, now),
    lag: subscriber.lag,
    policy: subscriber.view.policy,
    sink: sinks.includes(String(subscriber.view.name)),
    connected: subscriber.isConnected,
    halfClosed: subscriber.isHalfClosed,
    awaited: subscriber.holdsUpPublishers
  }))
}

/**
 * @param {Publisher[]} publishers
 * @param {number} limit
 * @param {number} now
 */
function listPublishers (publishers, limit, now) {
  const busiestFirst = publishers.sort((a, b) => b.bytes - a.bytes)
  return busiestFirst.slice(0, limit).map((publisher) => {
    return { role: 'publisher', ...describe(publisher, publisher.input.name, now), lag: 0, paused: publisher.isPaused }
  })
}

/**
 * @param {Publisher | Subscriber} connection
 * @param {string | undefined} endpoint
 * @param {number} now
 */
function describe ({ peer, since, lastData, bytes }, endpoint, now) {
  return { address: peer, endpoint, ageMs: now - since, idleMs: now - lastData, bytes }
}
