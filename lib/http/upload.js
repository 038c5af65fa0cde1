/**
 * @import { IncomingMessage, ServerResponse } from 'node:http'
 * @import { Readable } from 'node:stream'
 * @import { CloseReason } from '../public.js'
 * @import { Publisher } from '../core/publisher.js'
 * @import { Dependencies } from '../transports/transport.js'
 * @import { Visit } from './route.js'
 */
import { publishStream } from '../transports/stream-inlet.js'
import { windDown } from '../transports/wind-down.js'
import { decompress } from './decompress.js'
import { Refusal } from './refusal.js'

/** @type {Partial<Record<CloseReason, number>>} */
const UPLOAD_FAILURES = { 'bad-request': 400, 'idle-timeout': 408, 'splitter-error': 500 }

/**
 * `POST /pub`: answered once the whole body is in the feed.
 * @param {Pick<Dependencies, 'input' | 'gate' | 'current'>} dependencies
 */
export function serveUploads ({ input, gate, current }) {
  /** @type {Map<Readable, Publisher>} */
  const uploads = new Map()

  /** @param {IncomingMessage} request @param {ServerResponse} response @param {Visit} visit */
  function post (request, response, { peer }) {
    if (request.readableDidRead || request.readableEnded || request.readableEncoding) {
      throw new Refusal(500, 'the body was read before it came here; call handleRequest ahead of any body parser', { reason: 'bad-request', role: 'publisher' })
    }
    const decoded = decompress(request, (cause) => publisher.close(cause ? 'bad-request' : 'ended', cause))
    const body = decoded ?? request
    /** @type {(() => void) | undefined} */
    let freeSlot

    // Node aborts a request whose client has left, even one that came whole and is only waiting for room.
    function onGone () {
      if (!request.complete || !decoded) publisher.close(request.complete ? 'ended' : 'reset')
      // A body that is still being decoded takes memory, so it goes on counting as a connection.
      else if (uploads.has(body) && request.socket.destroyed) freeSlot ??= gate.reserveConnectionSlot()
    }
    request.on('end', onGone).on('error', onGone).on('close', onGone)
    if (decoded) response.on('close', onGone)

    const publisher = publishStream(body, { input, peer, socket: request.socket, gate: decoded ? undefined : gate }, {
      release (reason, cause) {
        uploads.delete(body)
        decoded?.destroy()
        freeSlot?.()
        if (reason === 'ended') response.writeHead(204).end()
        else if (reason === 'reset') response.destroy()
        else response.writeHead(UPLOAD_FAILURES[reason] ?? 503, { connection: 'close' }).end(`${reason === 'bad-request' ? cause : reason}\n`)
      }
    })
    uploads.set(body, publisher)
  }

  // HTTP has no way to ask for the end of a body. One that ends soon is taken whole, and the others get a 503.
  return { post, stop: () => windDown(uploads, current().shutdownTimeout) }
}
