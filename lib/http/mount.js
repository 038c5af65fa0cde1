/**
 * @import { IncomingMessage, ServerResponse } from 'node:http'
 * @import { Duplex } from 'node:stream'
 * @import { Endpoint } from '../options/endpoint.js'
 * @import { Dependencies, Handle } from '../transports/transport.js'
 * @import { RequestContext } from './route.js'
 */
import { formatPeer } from '../options/address.js'
import { quote } from '../secrets.js'
import { SOCKET_OPTIONS } from '../transports/socket/socket.js'
import { Refusal, refuse } from './refusal.js'
import { Service } from './service.js'

/**
 * @typedef {object} Handlers they answer every error themselves, and never reject
 * @property {(request: IncomingMessage, response: ServerResponse, options?: { base?: string }) => Promise<void>} handleRequest
 * @property {(request: IncomingMessage, socket: Duplex, head: Buffer, options?: { base?: string }) => Promise<void>} handleUpgrade
 */

/** @typedef {Handle & Handlers} Mount */

/**
 * The HTTP routes inside someone else's server, which keeps its sockets, TLS and connection limits to itself.
 * @param {Endpoint} endpoint
 * @param {Dependencies} dependencies
 * @returns {Promise<Mount>}
 */
export async function open (endpoint, dependencies) {
  const { gate, counters } = dependencies
  const service = new Service(dependencies)
  /** @type {Set<ServerResponse | Duplex>} the answers and WebSockets that are still open */
  const ours = new Set()

  /**
   * @param {IncomingMessage} request
   * @param {ServerResponse | Duplex} answer
   * @param {string | undefined} base
   * @param {(context: RequestContext) => Promise<void>} serve
   */
  async function take (request, answer, base, serve) {
    const { socket } = request
    const peer = formatPeer(socket.remoteAddress, socket.remotePort)
    try {
      if (request.httpVersionMajor > 1) throw new Refusal(505, 'only HTTP/1 is served here', { reason: 'bad-request' })
      const target = targetOf(request, base)
      if (!socket.destroyed) ours.add(answer.on('close', () => ours.delete(answer)))
      await serve({ target, peer, address: gate.addressOf(socket), host: socket.localAddress, scheme: 'encrypted' in socket ? 'https' : 'http' })
      // Without keepalive, a client that vanishes from a quiet feed would stay for ever.
      if (!answer.writableEnded) socket.setKeepAlive(true, SOCKET_OPTIONS.keepAliveInitialDelay)
    } catch (error) {
      refuse(error, answer, counters, { peer, endpoint: endpoint.name })
    }
  }

  return {
    handleRequest: (request, response, { base } = {}) => take(request, response, base, (context) => {
      // Such a response has no socket yet. Pipelining would let one connection be any number of subscribers.
      if (response.socket || request.socket.destroyed) return service.serveRequest(request, response, context)
      ours.delete(response)
      throw new Refusal(400, 'a request came before the last was answered', { reason: 'bad-request' })
    }),
    // Node takes its own error listener off a socket that it hands over.
    handleUpgrade: (request, socket, head, { base } = {}) => take(request, socket.on('error', () => {}), base, (context) => {
      if (request.headers.upgrade?.toLowerCase() !== 'websocket') {
        throw new Refusal(400, 'the only upgrade here is to a WebSocket; ask for plain HTTP/1.1, as curl --http1.1 does', { reason: 'bad-request' })
      }
      if (socket !== request.socket) throw new Refusal(400, 'a WebSocket handshake has no body', { reason: 'bad-request' })
      return service.serveUpgrade(request, head, context)
    }),
    reconfigure: () => service.reconfigure(),
    stop: () => service.stop(),
    close () {
      service.close()
      for (const answer of ours) if (!answer.writableEnded) answer.destroy()
    }
  }
}

/**
 * @param {IncomingMessage & { originalUrl?: string, baseUrl?: string }} request Express moves the path that it
 *   mounts a handler on from `url` to `baseUrl`
 * @param {string} [base]
 * @returns {string} the path and query below the base
 */
function targetOf ({ url, originalUrl, baseUrl }, base = baseUrl ?? '') {
  const segments = base.split('/').filter(Boolean)
  const prefix = segments.map((segment) => `/${segment}`).join('')
  const whole = [originalUrl, url].find((path) => path?.startsWith(prefix) && /^($|[/?])/.test(path.slice(prefix.length)))
  if (whole === undefined) throw new Refusal(404, `not found; the routes are under ${quote(`${prefix}/`)}`)

  const target = whole.slice(prefix.length)
  // The host may guard /pub by its path, and would not know //x/pub or /x/../pub for the same route.
  const [path] = target.split('?', 1)
  if (path && URL.parse(path, 'http://localhost')?.pathname !== path) throw new Refusal(404, 'not found; write the path with no dots or doubled slashes')
  if (path) return target
  // The page's URLs are relative. So is this one, which then holds behind a proxy that changes the path.
  throw new Refusal(308, 'the page needs a slash at the end of its path', { headers: { location: `./${segments.at(-1)}/${target}` } })
}
