/**
 * @import { Socket } from 'node:net'
 * @import { Subscriber } from '../../core/subscriber.js'
 * @import { Endpoint } from '../../options/endpoint.js'
 * @import { Context, Transport } from '../index.js'
 */
import { formatAddress } from '../../options/address.js'
import { causeOf } from '../../errors.js'
import { createConnector } from './connect.js'
import { Redialler } from '../reconnect.js'
import { openTap, publisherSettings } from '../settings.js'
import { attachSocket, publishSocket } from './socket.js'

/**
 * `--from` and `--to` on TCP, TLS and Unix sockets.
 * @param {Endpoint} endpoint
 * @param {Context} context
 * @returns {Promise<Transport>}
 */
export async function open (endpoint, context) {
  const address = formatAddress(endpoint)
  const connect = await createConnector(endpoint, context)
  // A sink is one subscriber for all its connections. A source is a new publisher each time, so that a
  // fragment never joins the next connection's first line.
  const sink = endpoint.flag === 'to' ? (await openTap(endpoint, context, 'sink')).join(address) : null

  const redialler = new Redialler(sink ? 'to' : 'from', address, context, async (connected, signal) => {
    const socket = await connect(signal).catch((error) => {
      if (sink) warnIfAwaited(sink, context)
      throw error
    })
    connected()
    if (sink) return feedSink(socket, endpoint.scheme, sink)
    const settings = publisherSettings(endpoint, context, address)
    return new Promise((resolve) => publishSocket(socket, endpoint.scheme, context.hub, settings, { onClose: resolve }))
  })

  return {
    start: () => redialler.start(),
    // A sink that is down may still come back in time for its backlog.
    stop: () => { if (!sink) redialler.stop() },
    close: () => redialler.stop()
  }
}

/**
 * @param {Subscriber} sink that is down
 * @param {Context} context
 */
function warnIfAwaited (sink, { hub, journal }) {
  if (!hub.pacer.isWaitingFor(sink)) return
  journal.warn(`waiting for ${sink.peer}`, {
    reason: 'sink-down',
    incident: { role: 'subscriber', peer: sink.peer },
    describe: () => `publishers are paused until --to ${sink.peer} is back; ?slow-subscriber=skip on it would let them go on`
  })
}

/**
 * @param {Socket} socket
 * @param {string} scheme
 * @param {Subscriber} sink
 * @returns {Promise<string | undefined>}
 */
function feedSink (socket, scheme, sink) {
  return new Promise((resolve) => {
    // Taking its FIN as the end keeps the next lines from being written to a socket that nobody reads.
    socket.on('end', () => socket.destroy())
    socket.on('close', () => {
      sink.detach(socket.errored ? 'reset' : 'ended')
      resolve(socket.errored ? causeOf(socket.errored) : undefined)
    })
    attachSocket(socket, scheme, sink)
  })
}
