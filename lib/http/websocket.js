/**
 * @import { IncomingMessage } from 'node:http'
 * @import { Socket } from 'node:net'
 * @import { WebSocket } from 'ws'
 * @import { CloseReason } from '../public.js'
 * @import { Publisher } from '../core/publisher.js'
 * @import { View } from '../core/view.js'
 * @import { Endpoint } from '../options/endpoint.js'
 * @import { Dependencies } from '../transports/index.js'
 * @import { Encoder } from './encodings.js'
 * @import { Upgrader, Visit } from './routes.js'
 */
import { WebSocketServer } from 'ws'
import { causeOf } from '../errors.js'
import { watchPeer } from '../transports/socket/dead-peers.js'
import { directWriter } from '../transports/socket/fast-socket.js'
import { isFast } from '../transports/socket/socket.js'
import { windDown } from '../transports/socket/wind-down.js'
import { joinWithStream } from '../transports/stream-inlet.js'
import { StreamOutlet } from '../transports/stream-outlet.js'
import { selecting } from './client-filter.js'
import { asText, shared, SLICE } from './encodings.js'
import { asLineMessages, asMessage } from './frames.js'
import { Refusal } from './refusal.js'

const GOING_AWAY = 1001
const POLICY_VIOLATION = 1008
// Not sent: it stands for a connection that ended with no closing handshake.
const ABNORMAL = 1006

// A subscriber's messages are discarded, but each must be held until it is complete.
const LONGEST_IGNORED_MESSAGE = 4096
const CONTROL_FRAME_HEADER = 6

// Frames of short lines take time to make, and a client that stops reading keeps its last write.
const LINES_PORTION = 16 * 1024

// Each piece of a message costs memory of its own, so their number is capped as well as their sum.
const SMALLEST_USUAL_PIECE = 512
const SPARE_PIECES = 64

/**
 * `/sub` as a WebSocket. Each write of the feed is one message, or with `?lines` each line is.
 * @param {Endpoint} endpoint
 * @param {View} view
 */
export function subscribeWebSocket (endpoint, view) {
  const common = encoders(endpoint.delimiter, shared)
  const unshared = encoders(endpoint.delimiter, (encode) => encode)

  return upgrader(LONGEST_IGNORED_MESSAGE, (webSocket, { socket }, { url, peer, filter }) => {
    const [binary, isByLine] = ['binary', 'lines'].map((key) => url.searchParams.has(key))
    const { byLine, framed, bare } = (filter ? unshared : common)[binary ? 'binary' : 'text']
    const direct = !('encrypted' in socket) && isFast(socket, endpoint) ? directWriter(socket) : undefined
    /** Of the write in flight. A large batch is left for `ws` to frame, which does so without a copy. */
    let isFramed = true
    // No message may follow a close frame, and `ws` refuses those that it is given.
    const isOursToWrite = () => isFramed && webSocket.readyState === webSocket.OPEN

    const subscriber = view.join(peer, { isBystander: Boolean(filter) })
    watchPeer(socket, subscriber)
    whenOver(webSocket, (reason, cause) => subscriber.close(reason, cause))
    // After the closing handshake `ws` discards what it is given, however long the client keeps its side open.
    socket.on('finish', () => webSocket.terminate())
    subscriber.attach(new StreamOutlet(subscriber, socket, {
      portion: isByLine ? LINES_PORTION : undefined,
      ...filter && selecting(filter, subscriber, endpoint),
      encode (lines, position) {
        if (isByLine) return byLine(lines, position)
        isFramed = lines.length <= SLICE
        return isFramed ? framed(lines, position) : bare(lines, position)
      },
      writeNow: direct && ((bytes) => isOursToWrite() ? direct(bytes) : -1),
      send: (bytes, callback, fin) => isOursToWrite() ? socket.write(bytes, callback) : webSocket.send(bytes, { binary, fin }, callback),
      end: () => webSocket.close(GOING_AWAY, 'shutdown'),
      close: (reason) => release(webSocket, socket, reason)
    }))
  })
}

/**
 * @param {number} delimiter
 * @param {(encode: Encoder) => Encoder} wrap
 */
function encoders (delimiter, wrap) {
  const of = (/** @type {'text' | 'binary'} */ type) => ({
    byLine: wrap(asLineMessages(type, delimiter)),
    framed: wrap(asMessage(type)),
    bare: type === 'text' ? wrap(asText) : (/** @type {Buffer} */ lines) => lines
  })
  return { text: of('text'), binary: of('binary') }
}

/**
 * `/pub` as a WebSocket. The end of a message ends a line.
 * @param {Endpoint} endpoint
 * @param {Pick<Dependencies, 'input' | 'gate'>} dependencies
 */
export function publishWebSockets ({ maxLine, idleTimeout }, { input, gate }) {
  /** @type {Map<Socket, Publisher>} */
  const publishers = new Map()
  /** @type {WeakMap<Socket, WebSocket>} */
  const webSockets = new WeakMap()
  let isStopping = false

  const upgrade = upgrader(maxLine + 1, (webSocket, { socket }, { peer }) => {
    // Messages still come after our close frame, until the client's own makes `ws` end the socket.
    const isReading = () => webSocket.readyState === webSocket.OPEN || (isStopping && socket.writable)
    const publisher = joinWithStream(socket, { input, peer, idleTimeout, gate }, {
      pause: () => webSocket.pause(),
      resume: () => webSocket.resume(),
      stop () {
        // Reading hands what the paused socket has buffered to `ws`.
        while (isReading() && socket.readableLength > 0) {
          if (socket.read() === null) break
        }
      },
      close (reason) {
        publishers.delete(socket)
        release(webSocket, socket, reason)
      }
    })
    publishers.set(socket, publisher)
    webSockets.set(socket, webSocket)

    budgetMessages(webSocket, socket, publisher, isReading)
    webSocket.on('message', (message) => publisher.write(/** @type {Buffer} */ (message), true))
    whenOver(webSocket, (reason, cause) => publisher.close(isStopping && reason === 'ended' ? 'shutdown' : reason, cause))
  })

  function stop () {
    isStopping = true
    return windDown(publishers, (socket) => {
      webSockets.get(socket)?.close(GOING_AWAY, 'shutdown')
      return true
    })
  }

  return { upgrade, stop }
}

/**
 * `ws` holds a message until it is complete, which must count against the budget for unfinished lines.
 * The count includes frame headers, and misses the part that shares a read with the previous message.
 * @param {WebSocket} webSocket
 * @param {Socket} socket
 * @param {Publisher} publisher
 * @param {() => boolean} isReading
 */
function budgetMessages (webSocket, socket, publisher, isReading) {
  let incomplete = 0

  function forget () {
    incomplete = 0
    publisher.reserve(0)
  }

  // One listener runs before that of `ws`, and one after.
  socket.prependListener('data', (block) => { incomplete += block.length })
  socket.on('data', () => {
    if (!isReading()) return
    // Once complete, a message waits outside the budget. So none is read on while there is no room for it.
    if (incomplete > 0) publisher.awaitRoom()
    publisher.reserve(incomplete)
  })
  for (const control of ['ping', 'pong']) {
    webSocket.on(control, (data) => { incomplete = Math.max(0, incomplete - data.length - CONTROL_FRAME_HEADER) })
  }
  webSocket.on('message', forget)
  webSocket.on('error', () => {
    publisher.lose('refused', incomplete, false)
    forget()
  })
}

/**
 * @param {number} maxPayload
 * @param {(webSocket: WebSocket, request: IncomingMessage, visit: Visit) => void} serve
 * @returns {Upgrader}
 */
function upgrader (maxPayload, serve) {
  const pieces = Math.ceil(maxPayload / SMALLEST_USUAL_PIECE) + SPARE_PIECES
  const limits = { maxPayload, maxFragments: pieces, maxBufferedChunks: pieces }
  const server = new WebSocketServer({ noServer: true, clientTracking: false, autoPong: false, ...limits })
  server.on('wsClientError', (error) => {
    const headers = { 'sec-websocket-version': '13' }
    throw new Refusal(400, `not a valid WebSocket handshake (${causeOf(error)})`, { reason: 'bad-request', headers })
  })

  return (request, head, visit) => server.handleUpgrade(request, request.socket, head, (webSocket) => {
    answerPings(webSocket)
    serve(webSocket, request, visit)
  })
}

/**
 * One pong at a time, and then one for the latest ping. Otherwise a client that pings and never reads would
 * fill memory with them.
 * @param {WebSocket} webSocket
 */
function answerPings (webSocket) {
  /** @type {Buffer | null} */
  let unanswered = null

  /** @param {Buffer} ping */
  function answer (ping) {
    webSocket.pong(ping, false, () => {
      if (unanswered === ping) unanswered = null
      else if (unanswered) answer(unanswered)
    })
  }

  webSocket.on('ping', (data) => {
    const isAnswering = unanswered !== null
    // A copy, since `data` keeps its whole read alive.
    unanswered = Buffer.from(data)
    if (!isAnswering) answer(unanswered)
  })
}

/**
 * @param {WebSocket} webSocket
 * @param {(reason: CloseReason, cause?: string) => void} listener
 */
function whenOver (webSocket, listener) {
  webSocket.on('close', (code) => listener(code === ABNORMAL ? 'reset' : 'ended'))
  webSocket.on('error', (/** @type {NodeJS.ErrnoException} */ error) => {
    const isTooLong = /^WS_ERR_UNSUPPORTED_(MESSAGE|DATA_PAYLOAD)_LENGTH$/.test(String(error.code))
    listener(isTooLong ? 'message-too-long' : 'bad-request', causeOf(error))
  })
}

/**
 * Says why, if the socket has room for that, and lets go without waiting for an answer.
 * @param {WebSocket} webSocket
 * @param {Socket} socket
 * @param {CloseReason} reason
 */
function release (webSocket, socket, reason) {
  webSocket.close(reason === 'shutdown' ? GOING_AWAY : POLICY_VIOLATION, reason)
  setImmediate(() => socket.destroy())
}
