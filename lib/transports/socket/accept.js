/**
 * @import { Server, Socket } from 'node:net'
 * @import { Endpoint } from '../../options/endpoint.js'
 * @import { Dependencies, Handle } from '../index.js'
 */
import { once } from 'node:events'
import { createServer } from 'node:net'
import { formatAddress, formatPeer } from '../../options/address.js'
import { causeOf } from '../../errors.js'
import { ACCEPT_QUEUE, bindAll, listenOnPath } from '../bind.js'
import { SOCKET_OPTIONS } from './socket.js'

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
  let isStopped = false

  /** @param {Socket} socket */
  function onConnection (socket) {
    const peer = endpoint.path ? `${formatAddress(endpoint)}#${++clients}` : formatPeer(socket.remoteAddress, socket.remotePort)
    sockets.add(socket)
    // Whoever serves the socket learns of an error from its close.
    socket.on('error', ignore).on('close', () => sockets.delete(socket))
    gate.admit(socket, endpoint, peer, (arrival) => {
      if (isStopped) arrival.refuse('shutdown')
      else serve(arrival.socket, arrival.peer)
    })
  }

  const { listeners, bound } = await listen(endpoint, () => createServer(SOCKET_OPTIONS, onConnection))
  const address = formatAddress({ ...endpoint, ...bound })
  for (const server of listeners) {
    server.on('error', (error) => log.warn('accept', {
      reason: 'accept-failed',
      incident: { role: endpoint.role, peer: address, endpoint: endpoint.name },
      describe: () => `cannot accept a client on ${address}: ${causeOf(error)}; raise ulimit -n if descriptors ran out`
    }))
  }

  return {
    bound,
    stop () {
      isStopped = true
      for (const server of listeners) server.close()
    },
    close () {
      const closed = [...sockets].map((socket) => once(socket.destroy(), 'close'))
      return Promise.allSettled(closed)
    }
  }
}

/**
 * @param {Endpoint} endpoint
 * @param {() => Server} create
 */
async function listen (endpoint, create) {
  if (!endpoint.path) return bindAll(endpoint, create, (server, host, port) => server.listen({ host, port, backlog: ACCEPT_QUEUE }))
  const server = create()
  await listenOnPath(server, endpoint)
  return { listeners: [server], bound: undefined }
}

function ignore () {}
