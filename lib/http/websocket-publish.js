/**
 * @import { Socket } from 'node:net'
 * @import { WebSocket } from 'ws'
 * @import { Publisher } from '../core/publisher.js'
 * @import { Dependencies } from '../transports/transport.js'
 */
import { connectStream } from '../transports/stream-inlet.js'
import { windDown } from '../transports/wind-down.js'
import { GOING_AWAY, release, upgrader, whenOver } from './websocket.js'

const CONTROL_FRAME_HEADER = 6

/**
 * `/pub` as a WebSocket. The end of a message ends a line.
 * @param {Pick<Dependencies, 'input' | 'gate' | 'current'>} dependencies
 */
export function publishWebSockets ({ input, gate, current }) {
  /** @type {Map<Socket, Publisher>} */
  const publishers = new Map()
  /** @type {WeakMap<Socket, WebSocket>} */
  const webSockets = new WeakMap()
  let isStopping = false

  const upgrade = upgrader(current().maxLine + 1, (webSocket, { socket }, { peer }) => {
    // Messages still come after our close frame, until the client's own makes `ws` end the socket.
    const isReading = () => webSocket.readyState === webSocket.OPEN || (isStopping && socket.writable)
    const publisher = connectStream(socket, { input, peer, gate }, {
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
    webSocket.on('message', (message) => publisher.writeMessage(/** @type {Buffer} */ (message)))
    whenOver(webSocket, (reason, cause) => publisher.close(isStopping && reason === 'ended' ? 'shutdown' : reason, cause))
  })

  function stop () {
    isStopping = true
    for (const socket of publishers.keys()) webSockets.get(socket)?.close(GOING_AWAY, 'shutdown')
    return windDown(publishers, current().shutdownTimeout)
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

  // One listener runs before that of `ws`, and one after.
  socket.prependListener('data', (chunk) => { incomplete += chunk.length })
  socket.on('data', () => { if (isReading()) publisher.assemble(incomplete) })
  for (const control of ['ping', 'pong']) {
    webSocket.on(control, (data) => { incomplete = Math.max(0, incomplete - data.length - CONTROL_FRAME_HEADER) })
  }
  webSocket.on('message', () => { incomplete = 0 })
  webSocket.on('error', () => {
    publisher.lose('refused', incomplete, false)
    publisher.assemble(incomplete = 0)
  })
}
