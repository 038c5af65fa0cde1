/**
 * @import { Endpoint } from '../../options/endpoint.js'
 * @import { Context } from '../index.js'
 */
import { accept } from './accept.js'
import { watchForRequestLine } from './request-line.js'
import { openTap, publisherSettings } from '../settings.js'
import { attachSocket, closeWithSocket, probeOnceHalfClosed, publishSocket } from './socket.js'

/**
 * `--pub` and `--sub` on TCP, TLS and Unix sockets.
 * @param {Endpoint} endpoint
 * @param {Context} context
 */
export async function open (endpoint, context) {
  const { hub, config } = context
  if (endpoint.flag === 'pub') {
    return accept(endpoint, 'publisher', context, (socket, peer) => {
      const isHttp = watchForRequestLine(config.delimiter)
      publishSocket(socket, endpoint.scheme, hub, publisherSettings(endpoint, context, peer), { isHttp })
    })
  }

  const tap = await openTap(endpoint, context, 'client')
  return accept(endpoint, 'subscriber', context, (socket, peer) => {
    const subscriber = tap.join(peer)
    closeWithSocket(socket, subscriber)
    attachSocket(socket, endpoint.scheme, subscriber)
    probeOnceHalfClosed(socket)
  })
}
