/**
 * @import { IncomingMessage, ServerResponse } from 'node:http'
 * @import { CloseReason } from '../public.js'
 * @import { Publisher } from '../core/publisher.js'
 * @import { Subscriber } from '../core/subscriber.js'
 * @import { View } from '../core/view.js'
 * @import { Endpoint } from '../options/endpoint.js'
 * @import { Dependencies } from '../transports/index.js'
 * @import { Wire } from '../transports/stream-outlet.js'
 * @import { Handler, Visit } from './routes.js'
 */
import { randomBytes } from 'node:crypto'
import { closeWithSocket, probeOnceHalfClosed, whenEnded } from '../transports/socket/socket.js'
import { windDown } from '../transports/socket/wind-down.js'
import { publishStream } from '../transports/stream-inlet.js'
import { StreamOutlet } from '../transports/stream-outlet.js'
import { selecting } from './client-filter.js'
import { asEvents, filteredInPlace, shared, SLICE } from './encodings.js'
import { Refusal } from './refusal.js'

/** @type {Partial<Record<CloseReason, number>>} */
const UPLOAD_FAILURES = { 'idle-timeout': 408, 'splitter-error': 500 }

/**
 * `GET /sub`: the feed's bytes.
 * @param {Endpoint} endpoint
 * @param {View} view
 * @returns {Handler}
 */
export function serveStream (endpoint, view) {
  return (request, response, { url, peer, filter }) => {
    if (url.searchParams.has('lines')) throw new Refusal(400, '?lines is for a WebSocket; a plain stream has no messages')
    if (!startStream(request, response, 'text/plain; charset=utf-8')) return
    const subscriber = view.join(peer, { isBystander: Boolean(filter) })
    attach(subscriber, response, filter && selecting(filter, subscriber, endpoint))
    testOnceHalfClosed(response)
    probeOnceHalfClosed(request.socket, subscriber)
  }
}

/**
 * `GET /events`: server-sent events.
 * @param {Endpoint} endpoint
 * @param {View} view
 * @returns {Handler}
 */
export function serveEvents (endpoint, view) {
  const run = randomBytes(4).toString('hex')
  const encode = asEvents(endpoint.delimiter, run)
  // Events of short lines are many times the size of the lines, and a client that stops reading keeps its last write.
  const unfiltered = { encode: shared(encode), portion: SLICE }

  return (request, response, { peer, filter }) => {
    if (!startStream(request, response, 'text/event-stream')) return
    const [, lastRun, last] = /^(\w+)-(\d+)$/.exec(String(request.headers['last-event-id'])) ?? []
    const subscriber = view.join(peer, { resumeAt: lastRun === run ? Number(last) : undefined, isBystander: Boolean(filter) })
    const own = filter && filteredInPlace(filter, encode, endpoint.delimiter)
    attach(subscriber, response, own ? { ...selecting(own.select, subscriber, endpoint), encode: own.encode } : unfiltered)
  }
}

/**
 * `POST /pub`: answered once the whole body is in the feed.
 * @param {Endpoint} endpoint
 * @param {Pick<Dependencies, 'input' | 'gate'>} dependencies
 */
export function serveUploads ({ idleTimeout }, { input, gate }) {
  /** @type {Map<IncomingMessage, Publisher>} */
  const uploads = new Map()

  /**
   * @param {IncomingMessage} request
   * @param {ServerResponse} response
   * @param {Visit} visit
   */
  function post (request, response, { peer }) {
    if (request.readableDidRead || request.readableEnded || request.readableEncoding) {
      throw new Refusal(500, 'the body was read before it came here; call handleRequest ahead of any body parser', { reason: 'bad-request', role: 'publisher' })
    }
    // Node aborts a request whose client has left, even one that came whole and is only waiting for room.
    const onGone = () => publisher.close(request.complete ? 'ended' : 'reset')
    request.on('end', onGone).on('error', onGone).on('close', onGone)

    const publisher = publishStream(request, { input, peer, idleTimeout, gate }, {
      release (reason) {
        uploads.delete(request)
        if (reason === 'ended') response.writeHead(204).end()
        else if (reason === 'reset') response.destroy()
        else response.writeHead(UPLOAD_FAILURES[reason] ?? 503, { connection: 'close' }).end(`${reason}\n`)
      }
    })
    uploads.set(request, publisher)
  }

  // HTTP has no way to ask for the end of a body. One that ends soon is taken whole, and the others get a 503.
  return { post, stop: () => windDown(uploads, () => true) }
}

/**
 * @param {IncomingMessage} request
 * @param {ServerResponse} response
 * @param {string} type
 * @returns {boolean} whether a body is wanted
 */
export function startStream (request, response, type) {
  // These stop nginx, and middleware that compresses, from holding lines back.
  const unbuffered = { 'x-accel-buffering': 'no', 'cache-control': 'no-store, no-transform' }
  response.writeHead(200, { 'content-type': type, ...unbuffered, connection: 'close' })
  if (request.method === 'HEAD') response.end()
  else response.flushHeaders()
  request.resume()
  return request.method !== 'HEAD'
}

/**
 * @param {Subscriber} subscriber
 * @param {ServerResponse} response
 * @param {Partial<Wire>} [wire]
 */
function attach (subscriber, response, wire) {
  closeWithSocket(response.req.socket, subscriber)
  subscriber.attach(new StreamOutlet(subscriber, response, { ...wire, end: () => response.end(), close: () => response.destroy() }))
}

/**
 * Only a write tells a client that has left from one that just stopped sending. A leading zero for the size of the
 * next chunk is a write that changes nothing.
 * @param {ServerResponse} response
 */
function testOnceHalfClosed (response) {
  const { socket } = response.req
  whenEnded(socket, () => response.chunkedEncoding && !response.writableEnded && socket.writable && socket.write('0'))
}
