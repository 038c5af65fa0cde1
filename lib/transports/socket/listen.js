/** @import { Open } from '../index.js' */
import { accept } from './accept.js'
import { watchForRequestLine } from './request-line.js'
import { attachSocket, closeWithSocket, probeOnceHalfClosed, publishSocket } from './socket.js'

/**
 * `--pub` and `--sub` on TCP, TLS and Unix sockets.
 * @type {Open}
 */
export async function open (endpoint, { input, view, gate, log }) {
  return accept(endpoint, { gate, log }, (socket, peer) => {
    if (endpoint.publishes) {
      const isHttp = watchForRequestLine(endpoint.delimiter)
      return publishSocket(socket, endpoint, { input, peer, gate, idleTimeout: endpoint.idleTimeout }, { isHttp })
    }
    const subscriber = view.join(peer)
    closeWithSocket(socket, subscriber)
    attachSocket(socket, endpoint, subscriber)
    probeOnceHalfClosed(socket, subscriber)
  })
}
