/**
 * @import { Socket } from 'node:net'
 * @import { CloseReason } from '../public.js'
 * @import { Counters } from '../core/counters.js'
 * @import { Endpoint } from '../options/endpoint.js'
 * @import { Certificates } from './certificates.js'
 */
import { unmapped } from '../network.js'
import { formatPeer } from '../options/address.js'

// The client gets this long to read its session tickets. libuv reports a reset that it finds behind data as a clean end.
const TLS_RESET_DELAY = 100

/** A client that has connected, and is not yet in. */
export class PendingClient {
  isRefused = false

  #counters
  #isInHandshake = false

  /**
   * @param {Socket} socket
   * @param {Endpoint} endpoint
   * @param {string} peer
   * @param {Counters} counters
   */
  constructor (socket, endpoint, peer, counters) {
    this.plain = socket
    /** The secure one, once there is one. */
    this.socket = socket
    this.endpoint = endpoint
    this.peer = peer
    /** None on a Unix socket, or once the client has reset its connection. */
    this.address = socket.remoteAddress
    this.#counters = counters
  }

  /**
   * Takes on the identity that a PROXY header gives.
   * @param {import('./proxy-header.js').Source | undefined} source
   * @returns {boolean} false if it gives none, or the proxy's own, as that of a health check does
   */
  useProxiedAddress (source) {
    const { remoteAddress = '', remotePort } = this.plain
    if (!source || (source.port === remotePort && unmapped(source.address) === unmapped(remoteAddress))) return false
    this.address = source.address
    this.peer = formatPeer(source.address, source.port)
    return true
  }

  /** @param {Certificates} certificates */
  async secure (certificates) {
    await certificates.expectHandshake(this.plain)
    this.#isInHandshake = true
    const socket = this.socket = await certificates.accept(this.plain)
    this.#isInHandshake = false
    certificates.verify(socket)
  }

  /**
   * Counts the first refusal, and resets the connection. A sender would take a plain close to mean that all it sent
   * was read.
   * @param {CloseReason} reason
   * @param {string} [cause]
   */
  refuse (reason, cause) {
    if (this.isRefused) return
    this.isRefused = true
    const { plain, socket, peer, endpoint: { role, name, path } } = this
    this.#counters.close(reason, { role, peer, endpoint: name, cause })
    // A Unix socket has no reset, and a client whose TLS handshake fails needs none.
    if (reason === 'ended' || path || this.#isInHandshake) socket.destroy()
    else if (socket === plain) this.#reset()
    // Never at once: this may be a callback of OpenSSL's, and Node would crash by freeing the session under it.
    else setTimeout(() => setImmediate(() => this.#reset()), reason === 'shutdown' ? 0 : TLS_RESET_DELAY)
  }

  #reset () {
    const { plain, socket } = this
    // libuv neither resets nor closes a socket that is being shut down.
    if (plain.writable && socket.writable) plain.resetAndDestroy()
    socket.destroy()
  }
}
