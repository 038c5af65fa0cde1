/**
 * @import { Publisher } from '../../core/publisher.js'
 * @import { Subscriber } from '../../core/subscriber.js'
 * @import { Endpoint } from '../../options/endpoint.js'
 * @import { Counters, Incident } from '../../core/counters.js'
 * @import { Dependencies } from '../index.js'
 * @import { Handler } from './routes.js'
 */
import { CLOSE_WARNINGS } from '../../log/messages.js'
import { Refusal } from './refusal.js'

/** @typedef {{ time: number, reason: string, role: string, address: string, count: number, bytes: number }} Drop */

const RECENT_DROPS = 20

/**
 * `GET /stats`: the counters, each connection, and recent drops. `?limit=N` keeps the N of each role that
 * matter most.
 * @param {Endpoint} endpoint
 * @param {Pick<Dependencies, 'gate' | 'counters' | 'report'>} dependencies
 * @returns {Handler}
 */
export function serveStats ({ maxLag, subscribes: httpSub, publishes: httpPub }, { gate, counters, report }) {
  const started = performance.now()
  const recentDrops = recordDrops(counters)

  return (_request, response, { url }) => {
    const limit = Number(url.searchParams.get('limit') ?? Infinity)
    if (!(limit >= 0)) throw new Refusal(400, '?limit must be a number of 0 or more')
    const now = Date.now()

    const { subscribers, publishers } = report.connections()
    const body = {
      ...report.stats(),
      uptimeMs: Math.round(performance.now() - started),
      addresses: report.addresses(),
      settings: { maxLag, httpSub, httpPub, pubToken: Boolean(gate.tokens.publisher), subToken: Boolean(gate.tokens.subscriber) },
      connections: [...listSubscribers(subscribers, limit, now), ...listPublishers(publishers, limit, now)],
      recentDrops: recentDrops.map(({ time, ...drop }) => ({ ...drop, ageMs: now - time }))
    }
    response.setHeader('content-type', 'application/json').end(`${JSON.stringify(body)}\n`)
  }
}

/**
 * @param {Subscriber[]} subscribers
 * @param {number} limit
 * @param {number} now
 */
function listSubscribers (subscribers, limit, now) {
  const slowestFirst = subscribers.sort((a, b) => b.lag - a.lag)
  return slowestFirst.slice(0, limit).map(({ peer, since, bytes, lag, view: { policy } }) => {
    return { role: 'subscriber', address: peer, ageMs: now - since, bytes, lag, policy }
  })
}

/**
 * @param {Publisher[]} publishers
 * @param {number} limit
 * @param {number} now
 */
function listPublishers (publishers, limit, now) {
  const busiestFirst = publishers.sort((a, b) => b.bytes - a.bytes)
  return busiestFirst.slice(0, limit).map(({ peer, since, bytes, isPaused }) => {
    return { role: 'publisher', address: peer, ageMs: now - since, bytes, lag: 0, paused: isPaused }
  })
}

/**
 * @param {Counters} counters
 * @returns {Drop[]} kept up to date, newest first, with the repeats of one peer's reason added up
 */
function recordDrops (counters) {
  /** @type {Drop[]} */
  const recent = []

  /**
   * @param {string} reason
   * @param {Incident} incident
   */
  function record (reason, { role, peer, bytes = 0 }) {
    const index = recent.findIndex((entry) => entry.reason === reason && entry.address === peer)
    const [earlier] = index === -1 ? [] : recent.splice(index, 1)
    recent.unshift({ time: Date.now(), reason, role, address: peer, count: (earlier?.count ?? 0) + 1, bytes: (earlier?.bytes ?? 0) + bytes })
    recent.splice(RECENT_DROPS)
  }

  // What a subscriber was not delivered shows as the cut that caused it.
  counters.on('drop', (reason, incident) => reason !== 'undelivered' && record(reason, incident))
  counters.on('close', (reason, incident) => reason in CLOSE_WARNINGS && record(reason, incident))
  return recent
}
