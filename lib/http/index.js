/**
 * @import { ServerResponse } from 'node:http'
 * @import { Socket } from 'node:net'
 * @import { Open } from '../transports/transport.js'
 * @import { RequestContext } from './route.js'
 */
import { createServer, IncomingMessage } from 'node:http'
import { accept } from '../transports/socket/accept.js'
import { Connection } from './connection.js'
import { Service } from './service.js'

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
  const service = new Service(dependencies)
  /** @type {WeakMap<object, Connection>} */
  const connections = new WeakMap()
  const connectionOf = (/** @type {object} */ socket) => /** @type {Connection} */ (connections.get(socket))

  /** @param {IncomingMessage} request @returns {RequestContext} */
  function contextOf ({ url, socket }) {
    const address = dependencies.gate.addressOf(socket)
    return { target: String(url), peer: connectionOf(socket).peer, address, host: listener.bound?.host, scheme: endpoint.scheme }
  }

  /** @param {IncomingMessage} request @param {ServerResponse} response */
  async function onRequest (request, response) {
    const connection = connectionOf(request.socket)
    if (!connection.begin(response)) return
    await service.serveRequest(request, response, contextOf(request))
    if (response.writableEnded) connection.awaitReader()
  }

  /** @param {IncomingMessage} request @param {Socket} socket @param {Buffer} head */
  function onUpgrade (request, socket, head) {
    if (connectionOf(socket).begin()) service.serveUpgrade(request, head, contextOf(request))
  }

  const server = createServer({ IncomingMessage: Request }, onRequest)
    .on('upgrade', /** @type {any} */ (onUpgrade))
    .on('clientError', (error, socket) => connectionOf(socket).fail(error))
  // Node would end every connection whose client stops sending. `Connection` decides that instead.
  Object.assign(server, { httpAllowHalfOpen: true })

  const listener = await accept(endpoint, dependencies, (socket, peer) => {
    connections.set(socket, new Connection(socket, peer, dependencies.gate.handshakeTimeout, dependencies.counters, dependencies.current().name))
    server.emit('connection', socket)
  }).catch((error) => {
    service.close()
    throw error
  })
  return {
    ...listener,
    reconfigure: () => service.reconfigure(),
    stop: () => Promise.all([service.stop(), listener.stop?.()]),
    close () {
      service.close()
      return listener.close?.()
    }
  }
}
