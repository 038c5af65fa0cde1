/**
 * @import { IncomingMessage, ServerResponse } from 'node:http'
 * @import { Role } from '../public.js'
 * @import { Endpoint } from '../options/endpoint.js'
 * @import { Dependencies } from '../transports/index.js'
 * @import { Filter } from './client-filter.js'
 */
import { serveHealth } from './health.js'
import { serveMetrics } from './metrics.js'
import { pageRoutes } from './page.js'
import { Refusal } from './refusal.js'
import { serveStats } from './stats.js'
import { serveEvents, serveStream, serveUploads } from './streams.js'
import { serveTail } from './tail.js'
import { publishWebSockets, subscribeWebSocket } from './websocket.js'

/** @typedef {{ url: URL, peer: string, filter?: Filter }} Visit */
/** @typedef {(request: IncomingMessage, response: ServerResponse, visit: Visit) => unknown} Handler */
/** @typedef {(request: IncomingMessage, head: Buffer, visit: Visit) => void} Upgrader */

/**
 * @typedef {object} Route
 * @property {Role} [role] whose locks guard it
 * @property {boolean} [takesFilter] a client may add its own `?match` and `?exclude`
 * @property {boolean} [isRetried] its clients try again after a lost connection, but never after an error status
 * @property {Handler} [get]
 * @property {Handler} [post]
 * @property {Upgrader} [upgrade]
 * @property {() => Promise<unknown>} [stop] at shutdown, before its publishers are closed
 */

/**
 * @param {Endpoint} endpoint
 * @param {Dependencies & { signal: AbortSignal }} dependencies the signal aborts when the address closes
 * @returns {Map<string, Route>}
 */
export function createRoutes (endpoint, dependencies) {
  const { view, report } = dependencies
  const { publishes, subscribes } = endpoint

  /** @type {Record<string, Route>} */
  const routes = {
    ...pageRoutes(),
    '/healthz': { get: serveHealth(report) },
    '/metrics': { get: serveMetrics(report) },
    '/stats': { role: 'subscriber', get: serveStats(endpoint, dependencies) },
    '/sub': subscribes ? { role: 'subscriber', takesFilter: true, get: serveStream(endpoint, view), upgrade: subscribeWebSocket(endpoint, view) } : off('--http-sub'),
    '/events': subscribes ? { role: 'subscriber', takesFilter: true, isRetried: true, get: serveEvents(endpoint, view) } : off('--http-sub'),
    '/tail': subscribes ? { role: 'subscriber', takesFilter: true, get: serveTail(endpoint, dependencies) } : off('--http-sub'),
    '/pub': publishes ? publishing(endpoint, dependencies) : off('--http-pub')
  }
  return new Map(Object.entries(routes))
}

/**
 * @param {Endpoint} endpoint
 * @param {Dependencies} dependencies
 * @returns {Route}
 */
function publishing (endpoint, dependencies) {
  const uploads = serveUploads(endpoint, dependencies)
  const webSockets = publishWebSockets(endpoint, dependencies)
  return { role: 'publisher', post: uploads.post, upgrade: webSockets.upgrade, stop: () => Promise.all([uploads.stop(), webSockets.stop()]) }
}

/**
 * @param {string} flag
 * @returns {Route}
 */
function off (flag) {
  const refuse = () => { throw new Refusal(404, `this is off; start the server with ${flag}`) }
  return { get: refuse, post: refuse, upgrade: refuse }
}
