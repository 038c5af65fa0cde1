/**
 * @import { IncomingMessage, ServerResponse } from 'node:http'
 * @import { Duplex } from 'node:stream'
 * @import { MountOptions } from '../public.js'
 * @import { Mount } from '../http/mount.js'
 */
import { causeOf } from '../errors.js'

const CLOSED = { status: 503, phrase: 'Service Unavailable', text: 'the server is closed\n' }
const BROKEN = { status: 500, phrase: 'Internal Server Error', text: 'the feed cannot be served; the server\'s log says why\n' }

/** The library's `handleRequest` and `handleUpgrade`. It opens the routes on first use, and answers if it cannot. */
export class Mounting {
  #runtime
  #complain
  /** @type {Promise<Mount | undefined> | undefined} */
  #mount

  /**
   * @param {{ closing: unknown, mount: () => Promise<unknown> }} runtime
   * @param {(message: string) => void} complain
   */
  constructor (runtime, complain) {
    this.#runtime = runtime
    this.#complain = complain
  }

  /** @param {IncomingMessage} request @param {ServerResponse} response @param {MountOptions} options */
  async handleRequest (request, response, options) {
    const mount = await this.#open()
    // It left while the routes were loading, so the events that would tell them are past.
    if (request.socket.destroyed) return
    if (mount) return mount.handleRequest(request, response, options)

    // An EventSource retries after a broken connection, but never after an error's status.
    if (this.#runtime.closing && request.headers.accept === 'text/event-stream') {
      response.destroy()
      return
    }
    const { status, text } = this.#refusal()
    if (!response.headersSent) response.writeHead(status, { 'content-type': 'text/plain; charset=utf-8' })
    response.end(text)
  }

  /**
   * @param {IncomingMessage} request
   * @param {Duplex} socket
   * @param {Buffer} head
   * @param {MountOptions} options
   */
  async handleUpgrade (request, socket, head, options) {
    // Node has taken its own listener off, so a reset would now crash the process.
    socket.on('error', () => {})
    const mount = await this.#open()
    if (socket.destroyed) return
    if (mount) return mount.handleUpgrade(request, socket, head, options)

    const { status, phrase, text } = this.#refusal()
    socket.end(`HTTP/1.1 ${status} ${phrase}\r\nconnection: close\r\ncontent-length: ${text.length}\r\n\r\n${text}`, () => socket.destroy())
  }

  #open () {
    if (this.#runtime.closing) return this.#mount
    this.#mount ??= this.#runtime.mount().then((mount) => /** @type {Mount} */ (mount), (error) => {
      this.#complain(`cannot serve the HTTP routes: ${causeOf(error)}`)
      return undefined
    })
    return this.#mount
  }

  #refusal () {
    return this.#runtime.closing ? CLOSED : BROKEN
  }
}
