/** @import { ConnectionOptions, NatsConnection } from '@nats-io/transport-node' */
import { isIP } from 'node:net'
import { NatsConnectionImpl, setTransportFactory } from '@nats-io/transport-node'
import { nodeResolveHost, NodeTransport } from '@nats-io/transport-node/lib/node_transport.js'
import { connectToHost } from '../transports/socket/happy-eyeballs.js'

/** @typedef {{ hostname: string, port: number }} HostAndPort */

/**
 * The client's own transport leaves the socket of a dial that timed out open, and cannot be told to give up.
 * A frozen NATS would cost a descriptor for each redial, and keep the process from ending.
 */
class AbortableTransport extends NodeTransport {
  /** @param {HostAndPort} place */
  async dial (place) {
    return expectInfo(await this.#connect(place))
  }

  /** @param {HostAndPort} place */
  async tlsFirst (place) {
    this.socket = await this.#connect(place)
    return expectInfo(await super.tlsFirst(place))
  }

  async peekInfo () {
    const info = await super.peekInfo()
    if (info.tls_available && !info.tls_required) this.#ours.onOptionalTls?.()
    return info
  }

  /** The factory of transports is global, so the options are the only way to reach one dial's. */
  get #ours () {
    return /** @type {ConnectionOptions & { signal: AbortSignal, onOptionalTls?: () => void }} */ (this.options)
  }

  /** @param {HostAndPort} place */
  async #connect ({ hostname, port }) {
    const { signal } = this.#ours
    // For SNI, which the client sends only to a node that it has learned of from another.
    this.tlsName = isIP(hostname) ? '' : hostname
    const socket = await connectToHost({ host: hostname, port, noDelay: true }, signal)
    signal.addEventListener('abort', () => socket.destroy())
    return socket
  }
}

/**
 * The client would gather whatever another kind of server sends, in search of a CRLF.
 * @template {import('node:net').Socket} S
 * @param {S} socket
 */
function expectInfo (socket) {
  return socket.once('data', (first) => {
    if (!'INFO'.startsWith(first.toString('latin1', 0, 4))) socket.destroy()
  })
}

/**
 * The client's `connect`, on that transport.
 * @param {ConnectionOptions} options
 * @param {AbortSignal} signal abandons the dial, but does not end a connection that was made
 * @returns {Promise<NatsConnection>}
 */
export async function connectToNats (options, signal) {
  const dialling = new AbortController()
  const abandon = () => dialling.abort()
  let isTlsOptional = false
  const abortable = { ...options, signal: dialling.signal, onOptionalTls () { isTlsOptional = true } }
  signal.addEventListener('abort', abandon)
  setTransportFactory({ factory: () => new AbortableTransport(), dnsResolveFn: nodeResolveHost })
  try {
    return await NatsConnectionImpl.connect(abortable)
  } catch (error) {
    abandon()
    // The client takes up an offer of TLS unasked. If that fails, nats:// gets the plain connection that it asked for.
    if (isTlsOptional && options.tls === undefined && !signal.aborted) return connectToNats({ ...options, tls: null }, signal)
    throw error
  } finally {
    signal.removeEventListener('abort', abandon)
  }
}
