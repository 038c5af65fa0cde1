/**
 * @import { Endpoint } from '../options/endpoint.js'
 * @import { Dependencies } from '../transports/transport.js'
 * @import { Route } from './route.js'
 */
import { serveHealth } from './health.js'
import { serveMetrics } from './metrics.js'
import { pageRoutes } from './page.js'
import { Refusal } from './refusal.js'
import { serveStats } from './stats.js'
import { serveEvents, serveStream, serveWebSocket } from './subscribe.js'
import { serveTail } from './tail.js'
import { serveUploads } from './upload.js'
import { publishWebSockets } from './websocket-publish.js'

/** @type {Route} */
const FEED = { role: 'subscriber', needs: 'subscribes', takesFilter: true }

/**
 * @param {Dependencies & { labels: import('./operator.js').Labels, signal: AbortSignal }} dependencies the signal
 *   aborts when the address closes
 */
export function createRoutes (dependencies) {
  const uploads = serveUploads(dependencies)
  const webSockets = publishWebSockets(dependencies)

  /** @type {Record<string, Route>} */
  const routes = {
    ...pageRoutes(),
    '/healthz': { get: serveHealth(dependencies) },
    '/metrics': { get: serveMetrics(dependencies) },
    '/stats': { role: 'subscriber', get: serveStats(dependencies) },
    '/sub': { ...FEED, get: serveStream(dependencies), upgrade: serveWebSocket(dependencies) },
    '/events': { ...FEED, isRetried: true, get: serveEvents(dependencies) },
    '/tail': { ...FEED, ...serveTail(dependencies) },
    '/pub': { role: 'publisher', needs: 'publishes', post: uploads.post, upgrade: webSockets.upgrade, stop: () => Promise.all([uploads.stop(), webSockets.stop()]) }
  }
  return new Map(Object.entries(routes))
}

/** @param {Route} route @param {Endpoint} endpoint @returns {Route} */
export function unlessOff (route, endpoint) {
  if (!route.needs || endpoint[route.needs]) return route
  const refuse = () => { throw new Refusal(404, `this is off; start the server with ${route.needs === 'publishes' ? '--http-pub' : '--http-sub'}`) }
  return { get: refuse, post: refuse, upgrade: refuse }
}
