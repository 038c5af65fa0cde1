/**
 * @import { ServerResponse } from 'node:http'
 * @import { Duplex } from 'node:stream'
 * @import { CloseReason, Role } from '../public.js'
 * @import { Counters } from '../core/counters.js'
 */
import { STATUS_CODES } from 'node:http'
import { causeOf } from '../errors.js'

/** A request that is answered with an error. With a `reason` it is also counted and logged. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} message
   * @param {{ reason?: CloseReason, role?: Role, cause?: string, remedy?: string, headers?: Record<string, string> }} [details]
   */
  constructor (status, message, { reason, role, cause, remedy, headers } = {}) {
    super(message)
    this.status = status
    this.reason = reason
    this.role = role
    /** For the log, in place of the message. */
    this.cause = cause ?? message
    /** For the client alone: the log has its own. */
    this.remedy = remedy
    this.headers = headers
  }
}

/**
 * Answers with an error, and closes.
 * @param {unknown} error
 * @param {ServerResponse | Duplex} answer the socket itself, once Node has handed that over
 * @param {Counters} counters
 * @param {{ peer: string, endpoint?: string }} client
 */
export function refuse (error, answer, counters, client) {
  const refusal = error instanceof Refusal ? error : new Refusal(500, causeOf(error), { reason: 'bad-request' })
  const { status, message, reason, role, cause, remedy, headers } = refusal
  if (reason) counters.close(reason, { role: role ?? 'client', ...client, cause })
  const body = remedy ? `${message}; ${remedy}\n` : `${message}\n`
  const fields = { ...headers, connection: 'close', 'content-type': 'text/plain; charset=utf-8', 'content-length': Buffer.byteLength(body) }

  if (!('writeHead' in answer)) {
    const head = Object.entries(fields).map(([name, value]) => `${name}: ${value}\r\n`).join('')
    answer.end(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\n${head}\r\n${body}`, () => answer.destroy())
  } else if (answer.headersSent) {
    answer.destroy()
  } else {
    answer.writeHead(status, fields).end(body)
  }
}
