// A client on any of the server's ways in, with the TCP socket under it in reach.
import { once } from 'node:events'
import http from 'node:http'
import net from 'node:net'
import tls from 'node:tls'
import { createWebSocketStream, WebSocket } from 'ws'
import { certificate } from '../harness/certificate.js'
import { LOOPBACK } from '../servers/server.js'

/** @typedef {'tcp' | 'tls' | 'http' | 'ws'} Way */
/** @typedef {'pub' | 'sub'} Side */

/**
 * @typedef {object} Client
 * @property {net.Socket} socket
 * @property {(bytes: Buffer | string) => void} write a line may be left unfinished, on a WebSocket too
 * @property {import('node:stream').Readable} input nothing is read until someone reads this
 */

/** @type {Way[]} */
export const WAYS = ['tcp', 'tls', 'http', 'ws']

// The server is expected to cut clients off, and whoever cares watches for the socket's close.
const ignore = () => {}

/** @type {tls.SecureContext | undefined} */
let secureContext
const trust = () => (secureContext ??= tls.createSecureContext({ ca: certificate().ca }))

/** Opens connections, and can reset all that it has opened. */
export class Dialer {
  #urls
  #token
  /** @type {net.Socket[]} */
  #sockets = []
  /** @type {WeakMap<net.Socket, net.Socket>} the TLS on a socket */
  #secured = new WeakMap()

  /**
   * @param {{ pub: string[], sub: string[], http: string }} urls from the `listening` line
   * @param {string} token
   */
  constructor (urls, token) {
    this.#urls = urls
    this.#token = token
  }

  /**
   * A bare TCP connection to the port of a way.
   * @param {Way} way
   * @param {Side} side
   * @param {string} [localAddress]
   */
  async dial (way, side, localAddress) {
    const url = this.#urls[side].find(url => url.startsWith(way)) ?? this.#urls.http
    const socket = net.connect({ host: LOOPBACK, port: Number(new URL(url).port), localAddress, noDelay: true }).on('error', ignore)
    this.#sockets.push(socket)
    await once(socket, 'connect')
    return socket
  }

  /**
   * @param {Way} way
   * @param {Side} side
   * @returns {Promise<Client>} rejects if the server turns it away during a handshake
   */
  async join (way, side, token = this.#token) {
    const socket = await this.dial(way, side)
    const url = `${this.#urls.http}/${side}`
    const options = { createConnection: () => socket, headers: { authorization: `Bearer ${token}` } }

    if (way === 'ws') {
      const webSocket = new WebSocket(`${url}?binary`, options)
      const input = createWebSocketStream(webSocket).on('error', ignore)
      await once(webSocket, 'open')
      return { socket, input, write: bytes => sendLines(webSocket, Buffer.from(bytes)) }
    }
    if (way === 'http') {
      const request = http.request(url, { ...options, method: side === 'pub' ? 'POST' : 'GET' }).on('error', ignore)
      request.flushHeaders()
      if (side === 'pub') return { socket, input: socket, write: bytes => request.write(bytes) }
      const [response] = await once(request.end(), 'response')
      return { socket, input: response.on('error', ignore), write: bytes => socket.write(bytes) }
    }
    const stream = way === 'tls' ? tls.connect({ socket, host: LOOPBACK, secureContext: trust() }).on('error', ignore) : socket
    this.#secured.set(socket, stream)
    if (way === 'tls') await once(stream, 'secureConnect')
    stream.write(`${token}\n`)
    return { socket, input: stream, write: bytes => stream.write(bytes) }
  }

  /** Rejects unless a publisher is let in. One that is turned away is reset, and so sees no end. */
  async checkPublisher () {
    const { socket } = await this.join('tcp', 'pub')
    await once(socket.resume().end(), 'end')
  }

  /** Rejects unless `/healthz` answers 200 on a new connection. */
  async checkHealth () {
    const socket = await this.dial('http', 'sub')
    const [response] = await once(http.get(`${this.#urls.http}/healthz`, { createConnection: () => socket }).on('error', ignore), 'response')
    if (response.on('error', ignore).statusCode !== 200) throw new Error(`/healthz answered ${response.statusCode}`)
  }

  resetAll () {
    for (const socket of this.#sockets.splice(0)) {
      // A reset fails while a half-close is under way, and Node then never exits.
      if (socket.readyState === 'open' && (this.#secured.get(socket) ?? socket).writable) socket.resetAndDestroy()
      else socket.destroy()
    }
  }
}

/**
 * The end of a message would end a line, so an unfinished line goes in an unfinished message.
 * @param {WebSocket} webSocket
 * @param {Buffer} bytes
 */
function sendLines (webSocket, bytes) {
  const end = bytes.lastIndexOf('\n') + 1
  if (end > 0) webSocket.send(bytes.subarray(0, end))
  if (end < bytes.length) webSocket.send(bytes.subarray(end), { fin: false })
}
