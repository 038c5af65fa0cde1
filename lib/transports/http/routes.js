/**
 * @import { IncomingMessage, ServerResponse } from 'node:http'
 * @import { Role } from '../../public.js'
 * @import { Endpoint } from '../../options/endpoint.js'
 * @import { Context } from '../index.js'
 */
import { openTap } from '../settings.js'
import { serveMetrics } from './metrics.js'
import { pageRoutes } from './page.js'
import { Refusal } from './refusal.js'
import { serveStats } from './stats.js'
import { serveEvents, serveStream, serveUpload } from './streams.js'
import { serveTail } from './tail.js'
import { publishWebSocket, subscribeWebSocket } from './websocket.js'

/** @typedef {{ url: URL, peer: string }} Visit */
/** @typedef {(request: IncomingMessage, response: ServerResponse, visit: Visit) => unknown} Handler */
/** @typedef {(request: IncomingMessage, head: Buffer, visit: Visit) => void} Upgrader */

/**
 * @typedef {object} Route
 * @property {Role} [role] whose locks guard it
 * @property {Handler} [get]
 * @property {Handler} [post]
 * @property {Upgrader} [upgrade]
 */

/**
 * @param {Endpoint} endpoint
 * @param {Context} context
 * @returns {Promise<Map<string, Route>>}
 */
export async function createRoutes (endpoint, context) {
  const { httpSub, httpPub } = context.config
  const tap = httpSub ? await openTap(endpoint, context, 'client') : null

  /** @type {Record<string, Route>} */
  const routes = {
    ...pageRoutes(),
    '/healthz': { get: (_request, response) => response.setHeader('content-type', 'text/plain').end('ok\n') },
    '/metrics': { get: serveMetrics(context) },
    '/stats': { role: 'subscriber', get: serveStats(context) },
    '/sub': tap ? { role: 'subscriber', get: serveStream(tap), upgrade: subscribeWebSocket(tap) } : off('--http-sub'),
    '/events': tap ? { role: 'subscriber', get: serveEvents(tap) } : off('--http-sub'),
    '/tail': tap ? { role: 'subscriber', get: await serveTail(endpoint, context) } : off('--http-sub'),
    '/pub': httpPub
      ? { role: 'publisher', post: serveUpload(endpoint, context), upgrade: publishWebSocket(endpoint, context) }
      : off('--http-pub')
  }
  return new Map(Object.entries(routes))
}

/**
 * @param {string} flag
 * @returns {Route}
 */
function off (flag) {
  const refuse = () => { throw new Refusal(404, `this is off; start the server with ${flag}`) }
  return { get: refuse, post: refuse, upgrade: refuse }
}
