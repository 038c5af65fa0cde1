/**
 * @import { IncomingMessage, ServerResponse } from 'node:http'
 * @import { Writable } from 'node:stream'
 * @import { Subscriber } from '../core/subscriber.js'
 * @import { From } from '../core/start.js'
 * @import { View } from '../core/view.js'
 * @import { Wire } from '../transports/stream-outlet.js'
 * @import { Dependencies } from '../transports/transport.js'
 * @import { Filter } from './client-filter.js'
 * @import { Encoder } from './encodings.js'
 * @import { Handler, Upgrader } from './route.js'
 */
import { parseMark } from '../core/lineage.js'
import { asksForPast } from '../core/start.js'
import { whenEnded } from '../network.js'
import { from as parseFrom } from '../options/values.js'
import { watchPeer } from '../transports/socket/dead-peers.js'
import { directWriter } from '../transports/socket/fast-socket.js'
import { closeWithSocket, isFast, probeOnceHalfClosed } from '../transports/socket/socket.js'
import { StreamOutlet } from '../transports/stream-outlet.js'
import { FILTER_PORTION } from './client-filter.js'
import { asEvents, encodeInPlace, shared, SLICE } from './encodings.js'
import { asLineMessages, asMessage } from './frames.js'
import { readParameter } from './parameters.js'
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
    const from = readFrom(url, view)
    if (!startStream(request, response, 'text/plain; charset=utf-8')) return
    const subscriber = join(view, peer, from)
    attachResponse(subscriber, response, {}, filter)
    testOnceHalfClosed(response)
    probeOnceHalfClosed(request.socket, subscriber)
  }
}

/** `GET /events`: server-sent events. @param {Parts} parts @returns {Handler} */
export function serveEvents ({ view, current }) {
  const format = formatOf(asEvents(current().delimiter, () => view.feed.lineage.id), { portion: SLICE, hasPositions: true })

  return (request, response, { url, peer, filter }) => {
    const lastId = request.headers['last-event-id']
    // A browser that reconnects asks for the same URL again, so the id comes first. One that is no mark is of another feed.
    const from = lastId ? parseMark(String(lastId)) ?? { id: '', offset: 0 } : readFrom(url, view)
    if (!startStream(request, response, 'text/event-stream')) return
    const start = from === undefined ? undefined : view.locate(from, peer)
    if (start?.gap) response.write(`event: gap\ndata: ${JSON.stringify({ bytes: start.gap === 'unknown' ? null : start.gap })}\n\n`)
    attachResponse(view.join(peer, start?.gap === 'unknown' ? undefined : start), response, format, filter)
  }
}

/**
 * `/sub` as a WebSocket. Each write of the feed is one message, or with `?lines` each line is.
 * @param {Parts} parts
 * @returns {Upgrader}
 */
export function serveWebSocket ({ view, current }) {
  const [text, binary] = /** @type {const} */ (['text', 'binary']).map((type) => ({
    batches: formatOf(asMessage(type)),
    lines: formatOf(asLineMessages(type, current().delimiter), { portion: LINES_PORTION })
  }))

  const upgrade = upgrader(LONGEST_IGNORED_MESSAGE, (webSocket, { socket }, { url, peer, filter }) => {
    const { searchParams } = url
    const format = (searchParams.has('binary') ? binary : text)[searchParams.has('lines') ? 'lines' : 'batches']
    const subscriber = join(view, peer, readFrom(url, view))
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

  return (request, head, visit) => {
    // Validate ?from before the upgrade, while an error can still be sent as an HTTP status.
    readFrom(visit.url, view)
    upgrade(request, head, visit)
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

/** @param {URL} url @param {View} view */
function readFrom (url, view) {
  const from = readParameter(url, 'from', parseFrom)
  if (asksForPast(from) && !view.feed.hasPast) throw new Refusal(400, '?from: no lines are kept here; the server needs --store, --replay, or ?resume on its --http')
  return from
}

/** @param {View} view @param {string} peer @param {From} [from] */
function join (view, peer, from) {
  return view.join(peer, from === undefined ? undefined : view.locate(from, peer))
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
  const { delimiter } = subscriber.view.feed.limits
  /** @type {Buffer | undefined} the lines from which those being sent were kept */
  let all
  /** @type {Encoder | undefined} */
  const encodeKept = encode && ((kept, position) => {
    if (hasPositions && all && kept.length < all.length && position !== undefined) return encodeInPlace(encode, { kept, all, position, delimiter })
    return (filter ? encode : encodeShared ?? encode)(kept, position)
  })
  const reads = filter ? { portion: FILTER_PORTION, work: /** @type {const} */ ('client') } : { portion, work: portion ? /** @type {const} */ ('encoding') : undefined }

  subscriber.attach(new StreamOutlet(stream, { ...wire, ...reads, copies: encode !== undefined, encode: encodeKept }), (lines, position) => {
    const selected = subscriber.select(all = lines, position)
    const kept = filter ? filter(selected) : selected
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
