/**
 * @import { IncomingMessage, ServerResponse } from 'node:http'
 * @import { Socket } from 'node:net'
 * @import { Endpoint } from '../options/endpoint.js'
 * @import { Context, Transport } from '../transports/index.js'
 * @import { Route } from './routes.js'
 */
import { createServer } from 'node:http'
import { causeOf } from '../errors.js'
import { accept } from '../transports/accept.js'
import { checkAccess, corsHeaders } from './access.js'
import { Connection } from './connection.js'
import { Refusal } from './refusal.js'
import { createRoutes } from './routes.js'

/**
 * `--http`. Sockets come in through the same gate as all others, so the HTTP server itself never listens.
 * @param {Endpoint} endpoint
 * @param {Context} context
 * @returns {Promise<Transport>}
 */
export async function open (endpoint, context) {
  const routes = await createRoutes(endpoint, context)
  /** @type {WeakMap<object, Connection>} */
  const connections = new WeakMap()
  const connectionOf = (/** @type {object} */ socket) => /** @type {Connection} */ (connections.get(socket))

  /**
   * @param {IncomingMessage} request
   * @returns {{ route: Route, url: URL }} throws a `Refusal` unless the request may go ahead
   */
  function admit (request) {
    const url = URL.parse(String(request.url), 'http://localhost')
    const route = url ? routes.get(url.pathname) : undefined
    checkAccess(request, request.method === 'OPTIONS' ? undefined : route?.role, endpoint, context)
    if (!url || !route) throw new Refusal(404, `not found; there are ${[...routes.keys()].filter((path) => !path.includes('.')).join(' ')}`)
    if (context.hub.pacer.isClosing) throw new Refusal(503, 'the server is shutting down')
    return { route, url }
  }

  /**
   * @param {IncomingMessage} request
   * @param {ServerResponse} response
   */
  async function onRequest (request, response) {
    const connection = connectionOf(request.socket)
    if (!connection.begin(response)) return
    response.setHeaders(new Map(Object.entries({ 'cache-control': 'no-store', 'x-content-type-options': 'nosniff', ...corsHeaders(request, context) })))
    try {
      const { route, url } = admit(request)
      const handle = request.method === 'POST' ? route.post : /^(GET|HEAD)$/.test(String(request.method)) && route.get
      const allow = route.post ? 'POST' : 'GET, HEAD'
      if (request.method === 'OPTIONS') response.writeHead(204, { allow }).end()
      else if (handle) await handle(request, response, { url, peer: connection.peer })
      else throw new Refusal(405, `${url.pathname} takes ${allow}`, { headers: { allow } })
    } catch (error) {
      connection.refuse(error, response)
    }
  }

  /**
   * @param {IncomingMessage} request
   * @param {Socket} socket
   * @param {Buffer} head
   */
  function onUpgrade (request, socket, head) {
    const connection = connectionOf(socket)
    if (!connection.begin()) return
    try {
      const { route, url } = admit(request)
      if (!route.upgrade) throw new Refusal(400, `${url.pathname} cannot be upgraded`, { reason: 'bad-request' })
      route.upgrade(request, head, { url, peer: connection.peer })
    } catch (error) {
      connection.refuse(error)
    }
  }

  const server = createServer(onRequest)
    .on('upgrade', /** @type {any} */ (onUpgrade))
    .on('clientError', (error, socket) => connectionOf(socket).fail(/** @type {NodeJS.ErrnoException} */ (error).code, causeOf(error)))

  return accept(endpoint, 'client', context, (socket, peer) => {
    connections.set(socket, new Connection(socket, peer, context))
    server.emit('connection', socket)
  })
}
