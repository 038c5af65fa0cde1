/**
 * @import { Server, Socket } from 'node:net'
 * @import { Endpoint } from '../../options/endpoint.js'
 * @import { Dependencies, Handle } from '../transport.js'
 */
import { once } from 'node:events'
import { createServer } from 'node:net'
import { setTimeout as delay } from 'node:timers/promises'
import { formatAddress, formatPeer } from '../../options/address.js'
import { causeOf } from '../../errors.js'
import { ACCEPT_QUEUE, bindAll, listenOnPath } from '../bind.js'
import { drainKernelQueue } from '../wind-down.js'
import { SOCKET_OPTIONS } from './socket.js'

// Clients that have sent their token, or are in the middle of a handshake, get this long at a shutdown.
const LAST_HANDSHAKES = 250

/**
 * Listens on a TCP port or a Unix socket, and hands on each client that passes the gate. Every stream
 * client comes in through here, so no access check has a way round.
 * @param {Endpoint} endpoint
 * @param {Pick<Dependencies, 'gate' | 'log' | 'acceptWindow' | 'current'>} dependencies
 * @param {(socket: Socket, peer: string) => void} serve
 * @returns {Promise<Handle>}
 */
export async function accept (endpoint, { gate, log, acceptWindow, current }, serve) {
  /** @type {Set<Socket>} */
  const sockets = new Set()
  /** @type {Set<Socket>} those of them that are still at the gate */
  const pending = new Set()
  let clients = 0
  let isStopped = false

  /** @param {Socket} socket */
  function onConnection (socket) {
    clients++
    acceptWindow.noteAccept()
    const peer = endpoint.path ? `${formatAddress(endpoint)}#${clients}` : formatPeer(socket.remoteAddress, socket.remotePort)
    sockets.add(socket)
    pending.add(socket)
    // Whoever serves the socket learns of an error from its close.
    socket.on('error', ignore).on('close', () => sockets.delete(socket) && pending.delete(socket))
    gate.admit(socket, current, peer, (client) => {
      pending.delete(socket)
      if (isStopped) client.refuse('shutdown')
      else serve(client.socket, client.peer)
    })
  }

  const { listeners, bound } = await listen(endpoint, () => createServer(SOCKET_OPTIONS, onConnection))
  const address = formatAddress({ ...endpoint, ...bound })
  for (const server of listeners) {
    server.on('error', (error) => log.warn('accept', {
      reason: 'accept-failed',
      incident: { role: endpoint.role, peer: address, endpoint: current().name },
      describe: () => `cannot accept a client on ${address}: ${causeOf(error)}; raise ulimit -n if descriptors ran out`
    }))
  }

  return {
    bound,
    async stop () {
      // The kernel has told those in its queue that they are connected, and a publisher may have sent its lines.
      await drainKernelQueue(() => clients)
      for (const server of listeners) server.close()
      const deadline = performance.now() + LAST_HANDSHAKES
      while (endpoint.role === 'publisher' && pending.size > 0 && performance.now() < deadline) await delay(1)
      isStopped = true
    },
    close () {
      const closed = [...sockets].map((socket) => once(socket.destroy(), 'close'))
      return Promise.allSettled(closed)
    }
  }
}

/** @param {Endpoint} endpoint @param {() => Server} create */
async function listen (endpoint, create) {
  if (!endpoint.path) return bindAll(endpoint, create, (server, host, port) => server.listen({ host, port, ipv6Only: endpoint.isIpv6Only, backlog: ACCEPT_QUEUE }))
  const server = create()
  await listenOnPath(server, endpoint)
  return { listeners: [server], bound: undefined }
}

function ignore () {}
