// What WebSocket subscribers and publishers have in common.
/**
 * @import { IncomingMessage } from 'node:http'
 * @import { Socket } from 'node:net'
 * @import { WebSocket } from 'ws'
 * @import { CloseReason } from '../public.js'
 * @import { Upgrader, Visit } from './route.js'
 */
import { WebSocketServer } from 'ws'
import { causeOf } from '../errors.js'
import { Refusal } from './refusal.js'

export const GOING_AWAY = 1001
const POLICY_VIOLATION = 1008
// Not sent: it stands for a connection that ended with no closing handshake.
const ABNORMAL = 1006

// Each piece of a message costs memory of its own, so their number is capped as well as their sum.
const SMALLEST_USUAL_PIECE = 512
const SPARE_PIECES = 64

/**
 * @param {number} maxPayload
 * @param {(webSocket: WebSocket, request: IncomingMessage, visit: Visit) => void} serve
 * @returns {Upgrader}
 */
export function upgrader (maxPayload, serve) {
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

/** @param {WebSocket} webSocket @param {(reason: CloseReason, cause?: string) => void} listener */
export function whenOver (webSocket, listener) {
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
export function release (webSocket, socket, reason) {
  webSocket.close(reason === 'shutdown' ? GOING_AWAY : POLICY_VIOLATION, reason)
  setImmediate(() => socket.destroy())
}
