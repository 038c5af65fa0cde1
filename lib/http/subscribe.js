/**
 * @import { IncomingMessage, ServerResponse } from 'node:http'
 * @import { Writable } from 'node:stream'
 * @import { Subscriber } from '../core/subscriber.js'
 * @import { Wire } from '../transports/stream-outlet.js'
 * @import { Dependencies } from '../transports/transport.js'
 * @import { Filter } from './client-filter.js'
 * @import { Encoder } from './encodings.js'
 * @import { Handler } from './route.js'
 */
import { randomBytes } from 'node:crypto'
import { watchPeer } from '../transports/socket/dead-peers.js'
import { directWriter } from '../transports/socket/fast-socket.js'
import { closeWithSocket, isFast, probeOnceHalfClosed, whenEnded } from '../transports/socket/socket.js'
import { StreamOutlet } from '../transports/stream-outlet.js'
import { FILTER_PORTION } from './client-filter.js'
import { asEvents, encodeInPlace, shared, SLICE } from './encodings.js'
import { asLineMessages, asMessage } from './frames.js'
import { Refusal } from './refusal.js'
import { GOING_AWAY, release, upgrader, whenOver } from './websocket.js'

// A subscriber's messages are discarded, but each must be held until it is complete.
const LONGEST_IGNORED_MESSAGE = 4096

// Frames of short lines take time to make, and a client that stops reading keeps its last write.
const LINES_PORTION = 16 * 1024

/**
 * How a route carries lines.
 * @typedef {object} Format
 * @property {Encoder} [encode]
 * @property {Encoder} [encodeShared] the same, remembered for the other clients
 * @property {number} [portion] if it works on each line, it gets this many bytes at a time
 * @property {boolean} [hasPositions] it tells the client where each line is in the feed
 */

/** @typedef {Pick<Dependencies, 'view' | 'current'>} Parts */

/** `GET /sub`: the feed's bytes. @param {Parts} parts @returns {Handler} */
export function serveStream ({ view }) {
  return (request, response, { url, peer, filter }) => {
    if (url.searchParams.has('lines')) throw new Refusal(400, '?lines is for a WebSocket; a plain stream has no messages')
    if (!startStream(request, response, 'text/plain; charset=utf-8')) return
    const subscriber = view.join(peer)
    attachResponse(subscriber, response, {}, filter)
    testOnceHalfClosed(response)
    probeOnceHalfClosed(request.socket, subscriber)
  }
}

/** `GET /events`: server-sent events. @param {Parts} parts @returns {Handler} */
export function serveEvents ({ view, current }) {
  const run = randomBytes(4).toString('hex')
  const format = formatOf(asEvents(current().delimiter, run), { portion: SLICE, hasPositions: true })

  return (request, response, { peer, filter }) => {
    if (!startStream(request, response, 'text/event-stream')) return
    const [, lastRun, last] = /^(\w+)-(\d+)$/.exec(String(request.headers['last-event-id'])) ?? []
    attachResponse(view.join(peer, { resumeAt: lastRun === run ? Number(last) : undefined }), response, format, filter)
  }
}

/** `/sub` as a WebSocket. Each write of the feed is one message, or with `?lines` each line is. @param {Parts} parts */
export function serveWebSocket ({ view, current }) {
  const [text, binary] = /** @type {const} */ (['text', 'binary']).map((type) => ({
    batches: formatOf(asMessage(type)),
    lines: formatOf(asLineMessages(type, current().delimiter), { portion: LINES_PORTION })
  }))

  return upgrader(LONGEST_IGNORED_MESSAGE, (webSocket, { socket }, { url: { searchParams }, peer, filter }) => {
    const format = (searchParams.has('binary') ? binary : text)[searchParams.has('lines') ? 'lines' : 'batches']
    const subscriber = view.join(peer)
    watchPeer(socket, subscriber)
    whenOver(webSocket, (reason, cause) => subscriber.close(reason, cause))
    // After the closing handshake nothing more can be sent, however long the client keeps its side open.
    socket.on('finish', () => webSocket.terminate())
    attach(subscriber, socket, format, filter, {
      writeNow: !('encrypted' in socket) && isFast(socket, current()) ? directWriter(socket) : undefined,
      isOpen: () => webSocket.readyState === webSocket.OPEN,
      end: () => webSocket.close(GOING_AWAY, 'shutdown'),
      close: (reason) => release(webSocket, socket, reason)
    })
  })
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

/** @param {Encoder} encode @param {Format} [more] @returns {Format} */
function formatOf (encode, more) {
  return { encode, encodeShared: shared(encode), ...more }
}

/** @param {Subscriber} subscriber @param {ServerResponse} response @param {Format} format @param {Filter} [filter] */
function attachResponse (subscriber, response, format, filter) {
  closeWithSocket(response.req.socket, subscriber)
  attach(subscriber, response, format, filter, { end: () => response.end(), close: () => response.destroy() })
}

/**
 * The one way in which an HTTP client gets the feed: through any filter of its own, and then its route's encoder.
 * @param {Subscriber} subscriber @param {Writable} stream @param {Format} format @param {Filter | undefined} filter @param {Wire} wire
 */
function attach (subscriber, stream, { encode, encodeShared, portion, hasPositions }, filter, wire) {
  const copies = encode !== undefined
  if (!filter) return subscriber.attach(new StreamOutlet(stream, { ...wire, copies, encode: encodeShared, portion, work: portion ? 'encoding' : undefined }))

  const { delimiter } = subscriber.view.feed.limits
  /** @type {Buffer | undefined} the lines from which those being sent were kept */
  let all
  /** @type {Encoder | undefined} */
  const encodeKept = encode && ((kept, position) => {
    return hasPositions && all && position !== undefined ? encodeInPlace(encode, { kept, all, position, delimiter }) : encode(kept, position)
  })
  subscriber.attach(new StreamOutlet(stream, { ...wire, copies, encode: encodeKept, portion: FILTER_PORTION, work: 'client' }), (lines, position) => {
    const kept = filter(all = lines)
    if (kept.length > 0) subscriber.send(kept, position)
    all = undefined
    return lines.length
  })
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
