/**
 * @import { IncomingMessage, ServerResponse } from 'node:http'
 * @import { Socket } from 'node:net'
 * @import { Endpoint } from '../../options/endpoint.js'
 * @import { Context, Transport } from '../index.js'
 * @import { Handler, Route } from './routes.js'
 */
import { createServer } from 'node:http'
import { accept } from '../socket/accept.js'
import { checkAccess, corsHeaders } from './access.js'
import { Connection } from './connection.js'
import { Refusal } from './refusal.js'
import { Request } from './request.js'
import { createRoutes } from './routes.js'

const USUAL_HEADERS = { 'cache-control': 'no-store', 'x-content-type-options': 'nosniff' }

/**
 * `--http`. Sockets come in through the same gate as all others, so the HTTP server itself never listens.
 * @param {Endpoint} endpoint
 * @param {Context} context
 * @returns {Promise<Transport>}
 */
export async function open (endpoint, context) {
  const routes = await createRoutes(endpoint, context)
  const paths = [...routes.keys()].filter((path) => !path.includes('.'))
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
    if (!url || !route) throw new Refusal(404, `not found; there are ${paths.join(' ')}`)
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
    response.setHeaders(new Map(Object.entries({ ...USUAL_HEADERS, ...corsHeaders(request, context) })))
    try {
      const { route, url } = admit(request)
      await handlerFor(request.method, route)(request, response, { url, peer: connection.peer })
      if (response.writableEnded) connection.awaitReader()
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
      if (!route.upgrade) throw new Refusal(400, `${url.pathname} is not a WebSocket`, { reason: 'bad-request' })
      route.upgrade(request, head, { url, peer: connection.peer })
    } catch (error) {
      connection.refuse(error)
    }
  }

  const server = createServer({ IncomingMessage: Request }, onRequest)
    .on('upgrade', /** @type {any} */ (onUpgrade))
    .on('clientError', (error, socket) => connectionOf(socket).fail(error))

  return accept(endpoint, 'client', context, (socket, peer) => {
    connections.set(socket, new Connection(socket, peer, context))
    server.emit('connection', socket)
  })
}

/**
 * @param {string | undefined} method
 * @param {Route} route
 * @returns {Handler}
 */
function handlerFor (method, { get, post }) {
  if (get && (method === 'GET' || method === 'HEAD')) return get
  if (post && method === 'POST') return post
  const allow = post ? 'POST' : 'GET, HEAD'
  if (method === 'OPTIONS') return (_request, response) => response.writeHead(204, { allow }).end()
  throw new Refusal(405, `this takes ${allow}, not ${method}`, { headers: { allow } })
}
