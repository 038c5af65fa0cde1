/**
 * @import { Socket } from 'node:net'
 * @import { Endpoint } from '../../options/endpoint.js'
 * @import { Dependencies, Handle } from '../index.js'
 */
import { once } from 'node:events'
import { createServer } from 'node:net'
import { formatAddress, formatPeer } from '../../options/address.js'
import { causeOf } from '../../errors.js'
import { bind, listenOnPath } from '../bind.js'
import { SOCKET_OPTIONS } from './socket.js'

// The kernel lowers this to its own limit. Node's default of 511 makes a crowd that reconnects wait for seconds.
const ACCEPT_QUEUE = 65535

/**
 * Listens on a TCP port or a Unix socket, and hands on each client that passes the gate. Every stream
 * client comes in through here, so no lock has a way round.
 * @param {Endpoint} endpoint
 * @param {Pick<Dependencies, 'gate' | 'log'>} dependencies
 * @param {(socket: Socket, peer: string) => void} serve
 * @returns {Promise<Handle>}
 */
export async function accept (endpoint, { gate, log }, serve) {
  /** @type {Set<Socket>} */
  const sockets = new Set()
  let clients = 0

  const server = createServer(SOCKET_OPTIONS, (socket) => {
    const peer = endpoint.path ? `${formatAddress(endpoint)}#${++clients}` : formatPeer(socket.remoteAddress, socket.remotePort)
    sockets.add(socket)
    // Whoever serves the socket learns of an error from its close.
    socket.on('error', ignore).on('close', () => sockets.delete(socket))
    gate.admit(socket, endpoint, peer, (arrival) => {
      if (server.listening) serve(arrival.socket, arrival.peer)
      else arrival.refuse('shutdown')
    })
  })

  const bound = endpoint.path
    ? await listenOnPath(server, endpoint)
    : await bind(server, endpoint, () => server.listen({ host: endpoint.host, port: endpoint.port, backlog: ACCEPT_QUEUE }))

  const address = formatAddress({ ...endpoint, ...bound })
  server.on('error', (error) => log.warn('accept', {
    reason: 'accept-failed',
    incident: { role: endpoint.role, peer: address, endpoint: endpoint.name },
    describe: () => `cannot accept a client on ${address}: ${causeOf(error)}; raise ulimit -n if descriptors ran out`
  }))

  return {
    bound,
    stop () { server.close() },
    close () {
      const closed = [...sockets].map((socket) => once(socket.destroy(), 'close'))
      return Promise.allSettled(closed)
    }
  }
}

function ignore () {}
