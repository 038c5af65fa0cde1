/**
 * @import { IncomingMessage, ServerResponse } from 'node:http'
 * @import { CloseReason } from '../../public.js'
 * @import { View } from '../../core/view.js'
 * @import { Endpoint } from '../../options/endpoint.js'
 * @import { Dependencies } from '../index.js'
 * @import { Encoder } from './encodings.js'
 * @import { Handler } from './routes.js'
 */
import { randomBytes } from 'node:crypto'
import { closeWithSocket } from '../socket/socket.js'
import { publishStream } from '../stream-inlet.js'
import { StreamOutlet } from '../stream-outlet.js'
import { asEvents, shared } from './encodings.js'
import { Refusal } from './refusal.js'

// Events of short lines are many times the size of the lines, and a client that stops reading keeps its last write.
const EVENTS_PORTION = 32 * 1024

/** @type {Partial<Record<CloseReason, number>>} */
const UPLOAD_FAILURES = { 'idle-timeout': 408, 'splitter-error': 500 }

/**
 * `GET /sub`: the feed's bytes.
 * @param {View} view
 * @returns {Handler}
 */
export function serveStream (view) {
  return (request, response, { peer }) => {
    if (startStream(request, response, 'text/plain; charset=utf-8')) subscribe(view, response, peer)
  }
}

/**
 * `GET /events`: server-sent events.
 * @param {View} view
 * @param {number} delimiter
 * @returns {Handler}
 */
export function serveEvents (view, delimiter) {
  const run = randomBytes(4).toString('hex')
  const encode = shared(asEvents(delimiter, run))

  return (request, response, { peer }) => {
    const [, lastRun, last] = /^(\w+)-(\d+)$/.exec(String(request.headers['last-event-id'])) ?? []
    const position = lastRun === run ? Number(last) : undefined
    if (startStream(request, response, 'text/event-stream')) subscribe(view, response, peer, { encode, portion: EVENTS_PORTION, position })
  }
}

/**
 * `POST /pub`: answered once the whole body is in the feed.
 * @param {Endpoint} endpoint
 * @param {Pick<Dependencies, 'input' | 'gate'>} dependencies
 * @returns {Handler}
 */
export function serveUpload ({ idleTimeout }, { input, gate }) {
  return (request, response, { peer }) => {
    if (request.readableDidRead || request.readableEnded || request.readableEncoding) {
      throw new Refusal(500, 'the body was read before it came here; call handleRequest ahead of any body parser', { reason: 'bad-request', role: 'publisher' })
    }
    // Node aborts a request whose client has left, even one that came whole and is only waiting for room.
    const onGone = () => publisher.close(request.complete ? 'ended' : 'reset')
    request.on('end', onGone).on('error', onGone).on('close', onGone)

    const publisher = publishStream(request, { input, peer, idleTimeout, gate }, {
      release (reason) {
        if (reason === 'ended') response.writeHead(204).end()
        else if (reason === 'reset') response.destroy()
        else response.writeHead(UPLOAD_FAILURES[reason] ?? 503, { connection: 'close' }).end(`${reason}\n`)
      }
    })
  }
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
 * @param {View} view
 * @param {ServerResponse} response
 * @param {string} peer
 * @param {{ encode?: Encoder, portion?: number, position?: number }} [options]
 */
function subscribe (view, response, peer, { position, ...wire } = {}) {
  const subscriber = view.join(peer, { resumeAt: position })
  closeWithSocket(response.req.socket, subscriber)
  subscriber.attach(new StreamOutlet(subscriber, response, { ...wire, end: () => response.end(), close: () => response.destroy() }))
}
