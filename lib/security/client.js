/**
 * @import { Socket } from 'node:net'
 * @import { CloseReason } from '../public.js'
 * @import { Counters } from '../core/counters.js'
 * @import { Endpoint } from '../options/endpoint.js'
 * @import { Certificates } from './certificates.js'
 */
import { unmapped } from '../network.js'
import { formatPeer } from '../options/address.js'
import { closeMember } from './members.js'

// Milliseconds for a refused TLS client to read its session tickets before the reset. If both arrive together, a
// client on libuv sees a clean close.
const TLS_RESET_DELAY = 100

/** A connection to one of our addresses, as access control knows it. */
export class Client {
  isRefused = false

  #counters
  #isInHandshake = false

  /** @param {Socket} socket @param {() => Endpoint} current @param {string} peer @param {Counters} counters */
  constructor (socket, current, peer, counters) {
    /** The socket as it was accepted, below any TLS. */
    this.plain = socket
    /** The TLS socket, once the handshake is done. */
    this.socket = socket
    this.current = current
    this.peer = peer
    /** Its IP address. Undefined on a Unix socket, or once the client has reset its connection. */
    this.address = socket.remoteAddress
    this.#counters = counters
  }

  get endpoint () {
    return this.current()
  }

  /**
   * Replaces the proxy's address with the client's, from a PROXY header.
   * @param {import('./proxy-header.js').ProxiedAddress | undefined} source
   * @returns {boolean} false if the header names no client, or the proxy itself, as in a health check
   */
  useProxiedAddress (source) {
    const { remoteAddress = '', remotePort } = this.plain
    if (!source || (source.port === remotePort && unmapped(source.address) === unmapped(remoteAddress))) return false
    this.address = source.address
    this.peer = formatPeer(source.address, source.port)
    return true
  }

  /** @param {Certificates} certificates */
  async startTls (certificates) {
    await certificates.expectHandshake(this.plain)
    this.#isInHandshake = true
    const socket = this.socket = await certificates.accept(this.plain, this.endpoint.role === 'publisher')
    this.#isInHandshake = false
    certificates.verify(socket)
  }

  /**
   * Counts the refusal, once, and resets the connection. After a normal close, a publisher would think that its data
   * was accepted.
   * @param {CloseReason} reason @param {string} [cause]
   */
  refuse (reason, cause) {
    if (this.isRefused) return
    this.isRefused = true
    const { plain, socket, peer, endpoint: { role, name, path } } = this
    this.#counters.close(reason, { role, peer, endpoint: name, cause })
    // A Unix socket has no reset, and a client whose TLS handshake fails needs none.
    if (reason === 'ended' || path || this.#isInHandshake) socket.destroy()
    else if (socket === plain) this.#reset()
    // Always deferred: this may be running in an OpenSSL callback, and Node crashes if the session is freed during one.
    else setTimeout(() => setImmediate(() => this.#reset()), reason === 'shutdown' ? 0 : TLS_RESET_DELAY)
  }

  /** Takes the connection away at once, whatever it is doing. @param {CloseReason} reason @param {string} cause */
  expel (reason, cause) {
    const { socket, peer, endpoint: { role, name, path } } = this
    // Destroying a TLS socket closes its member at once, for another reason, so that comes last.
    if (!path && !this.#isInHandshake) this.#resetPlain()
    if (!this.isRefused && !closeMember(socket, reason, cause)) this.#counters.close(reason, { role, peer, endpoint: name, cause })
    this.isRefused = true
    socket.destroy()
  }

  #reset () {
    this.#resetPlain()
    this.socket.destroy()
  }

  #resetPlain () {
    // libuv neither resets nor closes a socket that is being shut down.
    if (this.plain.writable && this.socket.writable) this.plain.resetAndDestroy()
  }
}
