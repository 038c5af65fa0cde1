/**
 * @import { Hub } from '../../core/hub.js'
 * @import { Incident } from '../../core/counters.js'
 * @import { Context } from '../index.js'
 * @import { Handler } from './routes.js'
 */
import { CLOSE_WARNINGS } from '../../log/messages.js'
import { Refusal } from './refusal.js'

/** @typedef {{ time: number, reason: string, role: string, address: string, count: number, bytes: number }} Drop */

const RECENT_DROPS = 20

/**
 * `GET /stats`: the counters, each connection, and recent drops. `?limit=N` keeps the N of each role that
 * matter most.
 * @param {Context} context
 * @returns {Handler}
 */
export function serveStats ({ hub, config, gate, addresses, stats }) {
  const started = performance.now()
  const recentDrops = recordDrops(hub.ledger)

  return (_request, response, { url }) => {
    const limit = Number(url.searchParams.get('limit') ?? Infinity)
    if (!(limit >= 0)) throw new Refusal(400, '?limit must be a number of 0 or more')
    const now = Date.now()

    const { maxLag, httpSub, httpPub } = config
    const body = {
      ...stats(),
      uptimeMs: Math.round(performance.now() - started),
      addresses,
      settings: { maxLag, httpSub, httpPub, pubToken: Boolean(gate.tokens.publisher), subToken: Boolean(gate.tokens.subscriber) },
      connections: [...listSubscribers(hub, limit, now), ...listPublishers(hub, limit, now)],
      recentDrops: recentDrops.map(({ time, ...drop }) => ({ ...drop, ageMs: now - time }))
    }
    response.setHeader('content-type', 'application/json').end(`${JSON.stringify(body)}\n`)
  }
}

/**
 * @param {Hub} hub
 * @param {number} limit
 * @param {number} now
 */
function listSubscribers (hub, limit, now) {
  const slowestFirst = [...hub.subscribers].filter(({ isLink }) => !isLink).sort((a, b) => b.lag - a.lag)
  return slowestFirst.slice(0, limit).map(({ peer, since, bytes, lag, policy }) => {
    return { role: 'subscriber', address: peer, ageMs: now - since, bytes, lag, policy }
  })
}

/**
 * @param {Hub} hub
 * @param {number} limit
 * @param {number} now
 */
function listPublishers (hub, limit, now) {
  const busiestFirst = [...hub.publishers].filter(({ isConnection }) => isConnection).sort((a, b) => b.bytes - a.bytes)
  return busiestFirst.slice(0, limit).map(({ peer, since, bytes, isPaused }) => {
    return { role: 'publisher', address: peer, ageMs: now - since, bytes, lag: 0, paused: isPaused }
  })
}

/**
 * @param {Hub['ledger']} ledger
 * @returns {Drop[]} kept up to date, newest first, with the repeats of one peer's reason added up
 */
function recordDrops (ledger) {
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
  ledger.on('drop', (reason, incident) => reason !== 'undelivered' && record(reason, incident))
  ledger.on('close', (reason, incident) => reason in CLOSE_WARNINGS && record(reason, incident))
  return recent
}
