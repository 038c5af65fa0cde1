/**
 * @import { ServerResponse } from 'node:http'
 * @import { Socket } from 'node:net'
 * @import { CloseReason } from '../../public.js'
 * @import { Counters } from '../../core/counters.js'
 */
import { STATUS_CODES } from 'node:http'
import { Deadline } from '../../core/turns.js'
import { causeOf } from '../../errors.js'
import { Refusal } from './refusal.js'

/** One HTTP connection: a request at a time, a deadline for each, and the answer when one is refused. */
export class Connection {
  #socket
  #timeout
  #counters
  #isBusy = false
  #hasAsked = false
  /** @type {Deadline | undefined} */
  #deadline

  /**
   * @param {Socket} socket
   * @param {string} peer
   * @param {number} timeout milliseconds
   * @param {Counters} counters
   */
  constructor (socket, peer, timeout, counters) {
    this.peer = peer
    this.#socket = socket
    this.#timeout = timeout
    this.#counters = counters
    this.#awaitRequest()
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
    response?.on('finish', () => this.#awaitRequest())
    return true
  }

  /** The answer is complete, and a client that does not read it must not keep it in memory. */
  awaitReader () {
    if (this.#isBusy) this.#setDeadline(() => this.#cut('handshake-timeout', 'reading of the answer'))
  }

  /**
   * Answers with an error, and closes.
   * @param {unknown} error
   * @param {ServerResponse} [response] none once Node has handed the socket over
   */
  refuse (error, response) {
    const refusal = error instanceof Refusal ? error : new Refusal(500, causeOf(error), { reason: 'bad-request' })
    const { status, message, reason, role, headers } = refusal
    if (reason) this.#counters.close(reason, { role: role ?? 'client', peer: this.peer, cause: message })
    const body = `${message}\n`
    const fields = { ...headers, connection: 'close', 'content-type': 'text/plain; charset=utf-8', 'content-length': Buffer.byteLength(body) }

    if (response?.headersSent) {
      this.#socket.destroy()
    } else if (response) {
      response.writeHead(status, fields).end(body)
    } else {
      const head = Object.entries(fields).map(([name, value]) => `${name}: ${value}\r\n`).join('')
      this.#socket.write(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\n${head}\r\n${body}`)
      this.#socket.destroySoon()
    }
  }

  /**
   * The socket has failed, or what came on it is not HTTP.
   * @param {NodeJS.ErrnoException} error
   */
  fail (error) {
    const isMalformed = error.code?.startsWith('HPE_') && error.code !== 'HPE_INVALID_EOF_STATE'
    // The publisher or subscriber of a busy connection counts its own end.
    if (!isMalformed || this.#isBusy || !this.#socket.writable) this.#socket.destroy()
    else this.refuse(new Refusal(400, `not a valid HTTP request (${causeOf(error)})`, { reason: 'bad-request' }))
  }

  #awaitRequest () {
    this.#isBusy = false
    this.#setDeadline(() => {
      // Browsers open connections in advance and keep them afterwards, so a silent one is no incident.
      if (this.#hasAsked || this.#socket.bytesRead === 0) this.#socket.destroy()
      else this.#cut('handshake-timeout', 'complete request')
    })
  }

  /** @param {() => void} onLate */
  #setDeadline (onLate) {
    this.#deadline?.clear()
    if (!this.#socket.destroyed) this.#deadline = new Deadline(this.#timeout, onLate)
  }

  /**
   * @param {CloseReason} reason
   * @param {string} cause
   */
  #cut (reason, cause) {
    if (this.#socket.destroyed) return
    this.#counters.close(reason, { role: 'client', peer: this.peer, cause })
    this.#socket.destroy()
  }
}
