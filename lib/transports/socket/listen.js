/**
 * @import { Socket } from 'node:net'
 * @import { Publisher } from '../../core/publisher.js'
 * @import { Open } from '../index.js'
 */
import { accept } from './accept.js'
import { watchForRequestLine } from './request-line.js'
import { attachSocket, closeWithSocket, probeOnceHalfClosed, publishSocket } from './socket.js'
import { windDown } from './wind-down.js'

/**
 * `--pub` and `--sub` on TCP, TLS and Unix sockets.
 * @type {Open}
 */
export async function open (endpoint, { input, view, gate, log }) {
  /** @type {Map<Socket, Publisher>} */
  const publishers = new Map()

  const listener = await accept(endpoint, { gate, log }, (socket, peer) => {
    if (endpoint.publishes) {
      const isHttp = watchForRequestLine(endpoint.delimiter)
      const onClose = () => publishers.delete(socket)
      publishers.set(socket, publishSocket(socket, endpoint, { input, peer, gate, idleTimeout: endpoint.idleTimeout }, { isHttp, onClose }))
      return
    }
    const subscriber = view.join(peer)
    closeWithSocket(socket, subscriber)
    attachSocket(socket, endpoint, subscriber)
    probeOnceHalfClosed(socket, subscriber)
  })

  return { ...listener, stop: () => Promise.all([listener.stop?.(), windDown(publishers, halfClose)]) }
}

/** @param {Socket} socket */
function halfClose (socket) {
  return socket.writable && Boolean(socket.end())
}
