/**
 * @import { Socket } from 'node:net'
 * @import { Publisher } from '../../core/publisher.js'
 * @import { Open } from '../transport.js'
 */
import { windDown } from '../wind-down.js'
import { accept } from './accept.js'
import { publishSocket, serveSubscriber } from './socket.js'
import { HTTP, RESUME } from './wrong-protocol.js'

/**
 * `--pub` and `--sub` on TCP, TLS and Unix sockets.
 * @type {Open}
 */
export async function open (endpoint, dependencies) {
  const { input, view, gate, current } = dependencies
  /** @type {Map<Socket, Publisher>} */
  const publishers = new Map()

  /** @param {Socket} socket @param {string} peer */
  function servePublisher (socket, peer) {
    publishers.set(socket, publishSocket(socket, endpoint, { input, peer, gate }, { refused: [HTTP, RESUME], onClose: () => publishers.delete(socket) }))
  }

  const listener = await accept(endpoint, dependencies, (socket, peer) => {
    if (endpoint.publishes) servePublisher(socket, peer)
    else serveSubscriber(socket, endpoint, view.join(peer))
  })
  return {
    ...listener,
    async stop () {
      await listener.stop?.()
      // The half-close is a publisher's cue to finish.
      for (const socket of publishers.keys()) if (socket.writable && !socket.readableEnded) socket.end()
      await windDown(publishers, current().shutdownTimeout)
    }
  }
}
