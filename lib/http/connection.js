/**
 * @import { ServerResponse } from 'node:http'
 * @import { Socket } from 'node:net'
 * @import { CloseReason } from '../public.js'
 * @import { Counters } from '../core/counters.js'
 */
import { Deadline } from '../core/deadline.js'
import { causeOf } from '../errors.js'
import { Refusal, refuse } from './refusal.js'

/** One HTTP connection: a request at a time, and a deadline for each. */
export class Connection {
  #socket
  #timeout
  #counters
  #client
  /** The bytes of a PROXY header. */
  #readBefore
  #isBusy = false
  #hasAsked = false
  #mayHalfClose = false
  #isUpgraded = false
  /** @type {Deadline | undefined} */
  #deadline

  /**
   * @param {Socket} socket
   * @param {string} peer
   * @param {number} timeout milliseconds
   * @param {Counters} counters
   * @param {string} [endpoint] its name
   */
  constructor (socket, peer, timeout, counters, endpoint) {
    this.peer = peer
    this.#client = { peer, endpoint }
    this.#socket = socket
    this.#readBefore = socket.bytesRead - socket.readableLength
    this.#timeout = timeout
    this.#counters = counters
    this.#awaitRequest()
    socket.on('end', () => this.#mayHalfClose || this.#isUpgraded || socket.end())
    socket.on('close', () => this.#deadline?.clear())
  }

  /**
   * @param {ServerResponse} [response] none for an upgrade, which keeps the connection for good
   * @returns {boolean} whether the request may be served
   */
  begin (response) {
    // Pipelining would let one connection be any number of subscribers.
    if (this.#isBusy) {
      this.#cut('bad-request', 'a request came before the last was answered')
      return false
    }
    this.#deadline?.clear()
    this.#isBusy = this.#hasAsked = true
    // `nc -N` closes its sending side and reads on, here as on a port for plain lines. Other clients have then left.
    this.#mayHalfClose = response?.req.method === 'GET' && /^\/sub(\?|$)/.test(String(response.req.url))
    this.#isUpgraded = !response
    response?.on('finish', () => this.#awaitRequest())
    return true
  }

  /** The answer is complete, and a client that does not read it must not keep it in memory. */
  awaitReader () {
    if (this.#isBusy) this.#setDeadline(() => this.#cut('handshake-timeout', 'reading of the answer'))
  }

  /**
   * The socket has failed, or what came on it is not HTTP.
   * @param {NodeJS.ErrnoException} error
   */
  fail (error) {
    const isMalformed = error.code?.startsWith('HPE_') && error.code !== 'HPE_INVALID_EOF_STATE'
    // The publisher or subscriber of a busy connection counts its own end.
    if (!isMalformed || this.#isBusy || !this.#socket.writable) this.#socket.destroy()
    else refuse(new Refusal(400, `not a valid HTTP request (${causeOf(error)})`, { reason: 'bad-request' }), this.#socket, this.#counters, this.#client)
  }

  #awaitRequest () {
    this.#isBusy = false
    this.#setDeadline(() => {
      // Browsers open connections in advance and keep them afterwards, so a silent one is no incident.
      if (this.#hasAsked || this.#socket.bytesRead === this.#readBefore) this.#socket.destroy()
      else this.#cut('handshake-timeout', 'complete request')
    })
  }

  /** @param {() => void} onLate */
  #setDeadline (onLate) {
    this.#deadline?.clear()
    if (!this.#socket.destroyed) this.#deadline = new Deadline(this.#timeout, onLate)
  }

  /** @param {CloseReason} reason @param {string} cause */
  #cut (reason, cause) {
    if (this.#socket.destroyed) return
    this.#counters.close(reason, { role: 'client', ...this.#client, cause })
    this.#socket.destroy()
  }
}
