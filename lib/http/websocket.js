/**
 * @import { IncomingMessage } from 'node:http'
 * @import { WebSocket } from 'ws'
 * @import { CloseReason } from '../public.js'
 * @import { Tap } from '../feed/tap.js'
 * @import { Endpoint } from '../options/endpoint.js'
 * @import { Context } from '../transports/index.js'
 * @import { Upgrader, Visit } from './routes.js'
 */
import { WebSocketServer } from 'ws'
import { causeOf } from '../errors.js'
import { withDelimiter } from '../feed/lines.js'
import { publisherSettings } from '../transports/settings.js'
import { createPublisher } from '../transports/stream-inlet.js'
import { StreamOutlet } from '../transports/stream-outlet.js'
import { asText, shared } from './encodings.js'
import { Refusal } from './refusal.js'

const GOING_AWAY = 1001
const POLICY_VIOLATION = 1008
// Not sent: it stands for a connection that ended with no closing handshake.
const ABNORMAL = 1006

// A subscriber's messages are discarded, but each must be held until it is complete.
const LONGEST_IGNORED_MESSAGE = 64 * 1024
const CONTROL_FRAME_HEADER = 6

/**
 * `/sub` as a WebSocket. Each write of the feed is one message.
 * @param {Tap} tap
 */
export function subscribeWebSocket (tap) {
  const toText = shared(asText)

  return upgrader(LONGEST_IGNORED_MESSAGE, (webSocket, { socket }, { url, peer }) => {
    const binary = url.searchParams.has('binary')
    const subscriber = tap.join(peer)
    whenOver(webSocket, (reason, cause) => subscriber.close(reason, cause))
    subscriber.attach(new StreamOutlet(subscriber, socket, {
      encode: binary ? (lines) => lines : toText,
      send: (bytes, callback, fin) => webSocket.send(bytes, { binary, fin }, callback),
      end: () => webSocket.close(GOING_AWAY, 'shutdown'),
      close: (reason) => release(webSocket, socket, reason)
    }))
  })
}

/**
 * `/pub` as a WebSocket. The end of a message ends a line.
 * @param {Endpoint} endpoint
 * @param {Context} context
 */
export function publishWebSocket (endpoint, context) {
  const { hub, config } = context

  return upgrader(config.maxLine + 1, (webSocket, { socket }, { peer }) => {
    const publisher = createPublisher(socket, hub, publisherSettings(endpoint, context, peer), {
      pause: () => webSocket.pause(),
      resume: () => webSocket.resume(),
      // Reading hands what the paused socket has buffered to `ws`.
      stop () { while (webSocket.readyState === webSocket.OPEN && socket.read() !== null); },
      close: (reason) => release(webSocket, socket, reason)
    })

    // `ws` holds a message until it is complete, which must count against the budget for unfinished lines.
    let incomplete = 0
    socket.prependListener('data', (block) => { incomplete += block.length })
    socket.on('data', () => publisher.reserve(incomplete))
    for (const control of ['ping', 'pong']) {
      webSocket.on(control, (data) => { incomplete = Math.max(0, incomplete - data.length - CONTROL_FRAME_HEADER) })
    }
    webSocket.on('message', (message) => {
      incomplete = 0
      publisher.reserve(0)
      publisher.write(withDelimiter(/** @type {Buffer} */ (message), config.delimiter))
    })
    whenOver(webSocket, (reason, cause) => publisher.close(reason, cause))
  })
}

/**
 * @param {number} maxPayload
 * @param {(webSocket: WebSocket, request: IncomingMessage, visit: Visit) => void} serve
 * @returns {Upgrader}
 */
function upgrader (maxPayload, serve) {
  const server = new WebSocketServer({ noServer: true, clientTracking: false, autoPong: false, maxPayload })
  server.on('wsClientError', (error) => {
    throw new Refusal(400, `not a valid WebSocket handshake (${causeOf(error)})`, { reason: 'bad-request' })
  })

  return (request, head, visit) => server.handleUpgrade(request, request.socket, head, (webSocket) => {
    // One pong at a time, or a client that pings and never reads would fill memory with them.
    let isAnswering = false
    webSocket.on('ping', (data) => {
      if (isAnswering) return
      isAnswering = true
      webSocket.pong(data, false, () => { isAnswering = false })
    })
    serve(webSocket, request, visit)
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
 * @param {import('node:net').Socket} socket
 * @param {CloseReason} reason
 */
function release (webSocket, socket, reason) {
  webSocket.close(reason === 'shutdown' ? GOING_AWAY : POLICY_VIOLATION, reason)
  setImmediate(() => socket.destroy())
}
