/**
 * @import { Endpoint } from '../../options/endpoint.js'
 * @import { Open } from '../transport.js'
 */
import { formatAddress } from '../../options/address.js'
import { Reconnector } from '../reconnect.js'
import { createConnector } from './connect.js'
import { publishSocket } from './socket.js'
import { RESUME } from './wrong-protocol.js'

/** @param {Endpoint} endpoint */
export async function check ({ ca }) {
  if (ca) (await import('../../security/certificates.js')).readAuthority(ca, '?ca')
}

/**
 * `--from` on TCP, TLS and Unix sockets. Each connection is a new publisher, so that a fragment never joins the next
 * connection's first line.
 * @type {Open}
 */
export async function open (endpoint, { input, gate, loops, log, counters, current }) {
  const connect = await createConnector(endpoint, { gate, loops })
  const reconnector = new Reconnector('from', current, { log, counters }, async (connected, signal) => {
    const socket = await connect(signal)
    connected()
    return new Promise((resolve) => publishSocket(socket, endpoint, { input, peer: formatAddress(endpoint) }, { refused: [RESUME], onClose: resolve }))
  })

  return {
    get link () { return reconnector.link },
    start: () => reconnector.start(),
    stop () {
      // Not awaited: its connection ends only when what was read has found room.
      reconnector.stop()
      input.dismiss()
    },
    close: () => reconnector.stop()
  }
}
