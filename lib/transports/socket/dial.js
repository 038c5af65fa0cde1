/**
 * @import { Endpoint } from '../../options/endpoint.js'
 * @import { Open } from '../index.js'
 */
import { formatAddress } from '../../options/address.js'
import { Reconnector } from '../reconnect.js'
import { createConnector } from './connect.js'
import { open as openSink } from './sink.js'
import { publishSocket } from './socket.js'

/** @param {Endpoint} endpoint */
export async function check ({ ca }) {
  if (ca) (await import('../../security/certificates.js')).readAuthority(ca, '?ca')
}

/**
 * `--from` and `--to` on TCP, TLS and Unix sockets.
 * @type {Open}
 */
export function open (endpoint, dependencies) {
  return endpoint.isSink ? openSink(endpoint, dependencies) : openSource(endpoint, dependencies)
}

/**
 * A source is a new publisher each time, so that a fragment never joins the next connection's first line.
 * @type {Open}
 */
async function openSource (endpoint, { input, gate, loops, log }) {
  const address = formatAddress(endpoint)
  const connect = await createConnector(endpoint, { gate, loops })
  const arrival = { input, peer: address, idleTimeout: endpoint.idleTimeout }

  const reconnector = new Reconnector({ role: 'from', address, name: endpoint.name }, log, async (connected, signal) => {
    const socket = await connect(signal)
    connected()
    return new Promise((resolve) => publishSocket(socket, endpoint, arrival, { onClose: resolve }))
  })

  return {
    link: reconnector.link,
    start: () => reconnector.start(),
    // Not awaited: its connection ends only when its publisher is closed.
    stop () { reconnector.stop() },
    close: () => reconnector.stop()
  }
}
