/**
 * @import { Socket } from 'node:net'
 * @import { CloseReason } from '../public.js'
 * @import { Counters } from '../core/counters.js'
 * @import { Endpoint } from '../options/endpoint.js'
 */

/** A client that has connected, and is not yet in. */
export class Arrival {
  #counters
  #isRefused = false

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
   * Counts the first refusal, and resets the connection. A sender would take a plain close to mean that all it sent
   * was read.
   * @param {CloseReason} reason
   * @param {string} [cause]
   */
  refuse (reason, cause) {
    if (this.#isRefused) return
    this.#isRefused = true
    const { plain, socket, peer, endpoint: { role, name, path } } = this
    this.#counters.close(reason, { role, peer, endpoint: name, cause })
    // A Unix socket has no reset, and libuv gives none to a socket that is being shut down.
    if (reason !== 'ended' && !path && plain.writable && socket.writable) plain.resetAndDestroy()
    socket.destroy()
  }
}
