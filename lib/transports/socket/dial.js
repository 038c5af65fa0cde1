/**
 * @import { Socket } from 'node:net'
 * @import { Subscriber } from '../../core/subscriber.js'
 * @import { Log } from '../../log/log.js'
 * @import { Endpoint } from '../../options/endpoint.js'
 * @import { Open } from '../index.js'
 */
import { formatAddress } from '../../options/address.js'
import { causeOf } from '../../errors.js'
import { createConnector } from './connect.js'
import { Reconnector } from '../reconnect.js'
import { attachSocket, publishSocket } from './socket.js'

/** @param {Endpoint} endpoint */
export async function check ({ ca }) {
  if (ca) (await import('../../security/certificates.js')).readAuthority(ca, '?ca')
}

/**
 * `--from` and `--to` on TCP, TLS and Unix sockets.
 * @type {Open}
 */
export async function open (endpoint, { input, view, gate, loops, log }) {
  const address = formatAddress(endpoint)
  const connect = await createConnector(endpoint, { gate, loops })
  // A sink is one subscriber for all its connections. A source is a new publisher each time, so that a
  // fragment never joins the next connection's first line.
  const sink = endpoint.isSink ? view.join(address) : null

  const reconnector = new Reconnector({ role: sink ? 'to' : 'from', address, name: endpoint.name }, log, async (connected, signal) => {
    const socket = await connect(signal).catch((error) => {
      if (sink) warnIfAwaited(sink, log)
      throw error
    })
    connected()
    if (sink) return feedSink(socket, endpoint, sink)
    const arrival = { input, peer: address, idleTimeout: endpoint.idleTimeout }
    return new Promise((resolve) => publishSocket(socket, endpoint, arrival, { onClose: resolve }))
  })

  return {
    link: reconnector.link,
    start: () => reconnector.start(),
    // A sink that is down may still come back in time for its backlog.
    stop: () => { if (!sink) reconnector.stop() },
    close: () => reconnector.stop()
  }
}

/**
 * @param {Subscriber} sink that is down
 * @param {Log} log
 */
function warnIfAwaited (sink, log) {
  if (!sink.holdsUpPublishers) return
  log.warn(`waiting for ${sink.peer}`, {
    reason: 'sink-down',
    incident: { role: 'subscriber', peer: sink.peer },
    describe: () => `publishers are paused until --to ${sink.peer} is back; ?slow-subscriber=skip on it would let them go on`
  })
}

/**
 * @param {Socket} socket
 * @param {Endpoint} endpoint
 * @param {Subscriber} sink
 * @returns {Promise<string | undefined>}
 */
function feedSink (socket, endpoint, sink) {
  return new Promise((resolve) => {
    // Taking its FIN as the end keeps the next lines from being written to a socket that nobody reads.
    socket.on('end', () => socket.destroy())
    socket.on('close', () => {
      sink.detach(socket.errored ? 'reset' : 'ended')
      resolve(socket.errored ? causeOf(socket.errored) : undefined)
    })
    attachSocket(socket, endpoint, sink)
  })
}
