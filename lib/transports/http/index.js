/**
 * @import { ServerResponse } from 'node:http'
 * @import { Socket } from 'node:net'
 * @import { Open } from '../index.js'
 * @import { Handler, Route } from './routes.js'
 */
import { createServer, IncomingMessage } from 'node:http'
import { accept } from '../socket/accept.js'
import { checkAccess, corsHeaders } from './access.js'
import { Connection } from './connection.js'
import { Refusal } from './refusal.js'
import { createRoutes } from './routes.js'

const USUAL_HEADERS = { 'cache-control': 'no-store', 'x-content-type-options': 'nosniff' }

/**
 * A request that counts as an upgrade only when it asks for a WebSocket. `curl --http2` and Java's client offer
 * `h2c` on ordinary requests, and Node would hand their sockets over too. From Node 22.21 on,
 * `shouldUpgradeCallback` could do this.
 */
class Request extends IncomingMessage {
  get upgrade () {
    const { upgrade, 'content-length': length, 'transfer-encoding': encoding } = this.headers
    // For a request with a body, newer Node would hand over a wrapper in place of the socket.
    return this.method === 'GET' && upgrade?.toLowerCase() === 'websocket' && !encoding && !Number(length)
  }

  set upgrade (_asParsed) {}
}

/**
 * `--http`. Sockets come in through the same gate as all others, so the HTTP server itself never listens.
 * @type {Open}
 */
export async function open (endpoint, dependencies) {
  const { gate, log, counters } = dependencies
  const routes = createRoutes(endpoint, dependencies)
  let isStopped = false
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
    checkAccess(request, request.method === 'OPTIONS' ? undefined : route?.role, { ...endpoint, ...listener.bound }, gate)
    if (!url || !route) throw new Refusal(404, `not found; there are ${paths.join(' ')}`)
    if (isStopped) throw new Refusal(503, 'the server is shutting down')
    return { route, url }
  }

  /**
   * @param {IncomingMessage} request
   * @param {ServerResponse} response
   */
  async function onRequest (request, response) {
    const connection = connectionOf(request.socket)
    if (!connection.begin(response)) return
    response.setHeaders(new Map(Object.entries({ ...USUAL_HEADERS, ...corsHeaders(request, endpoint.origins) })))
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

  const listener = await accept(endpoint, { gate, log }, (socket, peer) => {
    connections.set(socket, new Connection(socket, peer, endpoint.handshakeTimeout, counters))
    server.emit('connection', socket)
  })
  return {
    ...listener,
    stop () {
      isStopped = true
      return listener.stop?.()
    }
  }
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
