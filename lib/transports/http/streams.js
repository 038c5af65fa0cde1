/**
 * @import { IncomingMessage, ServerResponse } from 'node:http'
 * @import { CloseReason } from '../../public.js'
 * @import { Tap } from '../../core/view.js'
 * @import { Endpoint } from '../../options/endpoint.js'
 * @import { Context } from '../index.js'
 * @import { Encoder } from './encodings.js'
 * @import { Handler } from './routes.js'
 */
import { randomBytes } from 'node:crypto'
import { publisherSettings } from '../settings.js'
import { closeWithSocket } from '../socket/socket.js'
import { publishStream } from '../stream-inlet.js'
import { StreamOutlet } from '../stream-outlet.js'
import { asEvents, shared } from './encodings.js'

// Events of short lines are many times the size of the lines, and a client that stops reading keeps its last write.
const EVENTS_PORTION = 32 * 1024

/** @type {Partial<Record<CloseReason, number>>} */
const UPLOAD_FAILURES = { 'idle-timeout': 408, 'splitter-error': 500 }

/**
 * `GET /sub`: the feed's bytes.
 * @param {Tap} tap
 * @returns {Handler}
 */
export function serveStream (tap) {
  return (request, response, { peer }) => {
    if (startStream(request, response, 'text/plain; charset=utf-8')) subscribe(tap, response, peer)
  }
}

/**
 * `GET /events`: server-sent events.
 * @param {Tap} tap
 * @returns {Handler}
 */
export function serveEvents (tap) {
  const run = randomBytes(4).toString('hex')
  const encode = shared(asEvents(tap, run))

  return (request, response, { peer }) => {
    const [, lastRun, last] = /^(\w+)-(\d+)$/.exec(String(request.headers['last-event-id'])) ?? []
    const position = lastRun === run && tap.feed.replay?.includes(Number(last)) ? Number(last) : undefined
    if (startStream(request, response, 'text/event-stream')) subscribe(tap, response, peer, { encode, portion: EVENTS_PORTION, position })
  }
}

/**
 * `POST /pub`: answered once the whole body is in the feed.
 * @param {Endpoint} endpoint
 * @param {Context} context
 * @returns {Handler}
 */
export function serveUpload (endpoint, context) {
  return (request, response, { peer }) => {
    // Node aborts a request whose client has left, even one that came whole and is only waiting for room.
    const onGone = () => publisher.close(request.complete ? 'ended' : 'reset')
    request.on('end', onGone).on('error', onGone).on('close', onGone)

    const publisher = publishStream(request, context.hub, publisherSettings(endpoint, context, peer), {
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
  // The second header stops nginx from holding lines back.
  response.writeHead(200, { 'content-type': type, 'x-accel-buffering': 'no', connection: 'close' })
  if (request.method === 'HEAD') response.end()
  else response.flushHeaders()
  request.resume()
  return request.method !== 'HEAD'
}

/**
 * @param {Tap} tap
 * @param {ServerResponse} response
 * @param {string} peer
 * @param {{ encode?: Encoder, portion?: number, position?: number }} [options]
 */
function subscribe (tap, response, peer, { position, ...wire } = {}) {
  const subscriber = tap.join(peer, position)
  closeWithSocket(response.req.socket, subscriber)
  subscriber.attach(new StreamOutlet(subscriber, response, { ...wire, end: () => response.end(), close: () => response.destroy() }))
}
