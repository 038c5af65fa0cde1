/**
 * @import { Socket } from 'node:dgram'
 * @import { Endpoint } from '../../options/endpoint.js'
 * @import { Dependencies, Open } from '../index.js'
 */
import { createSocket } from 'node:dgram'
import { formatAddress, formatPeer } from '../../options/address.js'
import { nameOf } from '../../options/endpoint.js'
import { causeOf, startError } from '../../errors.js'
import { isMulticast, withoutZone } from '../../network.js'
import { bind } from '../bind.js'
import { addressesOf, interfaceOf, isLinkScoped, oneOfEachFamily, typeOf } from './addresses.js'
import { readKernelDrops } from './kernel-drops.js'
import { createSenders } from './senders.js'

// The kernel drops what does not fit here, and lowers this to its own limit.
const RECEIVE_BUFFER = 4 * 1024 * 1024
const DROP_CHECK_INTERVAL = 1000

// A name can have an address of a family that this machine has turned off.
const NO_SUCH_FAMILY = ['EADDRNOTAVAIL', 'EAFNOSUPPORT']

/**
 * `--pub` on UDP. A name with both families gets a socket for each.
 * @type {Open}
 */
export async function open (endpoint, { input, gate, loops, log, counters }) {
  // If the name is not known, binding to it says so.
  const [first, second] = oneOfEachFamily(await addressesOf(endpoint).catch(() => [String(endpoint.host)]))
  const { socket, bound } = await listen(endpoint, first, { log, counters })
  const address = formatAddress({ ...endpoint, ...bound })
  const senders = createSenders(endpoint, input, address)
  const sockets = [receiveOn(socket)]
  try {
    if (second) sockets.push(receiveOn((await listen({ ...endpoint, port: bound.port }, second, { log, counters })).socket))
  } catch (/** @type {any} */ error) {
    if (!NO_SUCH_FAMILY.includes(error.cause?.code)) {
      stop()
      throw error
    }
  }
  return { bound, stop }

  /** @param {Socket} socket */
  function receiveOn (socket) {
    socket.on('error', (error) => log.logger?.debug(`cannot receive a datagram: ${causeOf(error)}`))
    return socket.on('message', (datagram, sender) => {
      if (datagram.length === 0 || loops.isOwn(sender)) return
      if (gate.allows('publisher', withoutZone(sender.address))) return senders.publisherOf(sender).write(datagram, true)
      counters.drop('not-allowed', { role: 'publisher', endpoint: endpoint.name, peer: formatPeer(sender.address, sender.port), bytes: datagram.length })
    })
  }

  function stop () {
    for (const socket of sockets) socket.close()
    senders.stop?.()
  }
}

/** @param {Endpoint} endpoint */
export function check (endpoint) {
  findInterface(endpoint, String(endpoint.host))
}

/**
 * @param {Endpoint} endpoint
 * @param {string} ip
 * @param {Pick<Dependencies, 'log' | 'counters'>} services
 */
async function listen (endpoint, ip, services) {
  const type = typeOf(ip)
  const networkInterface = findInterface(endpoint, ip)
  const neighbours = readKernelDrops(type, endpoint.port)
  const socket = createSocket({ type, recvBufferSize: RECEIVE_BUFFER, reuseAddr: endpoint.reuse })
  // Bound to its group, a socket hears nothing else that comes to the port.
  const local = networkInterface && isLinkScoped(ip) ? networkInterface.replace('::', withoutZone(ip)) : ip
  const bound = /** @type {{ host: string, port: number }} */ (await bind(socket, endpoint, () => socket.bind(endpoint.port, local)))
  try {
    if (isMulticast(ip)) socket.addMembership(withoutZone(ip), networkInterface)
  } catch (error) {
    socket.close()
    throw startError(`cannot join the group of ${nameOf(endpoint)}: ${causeOf(error)}; choose its network with ?interface`, error)
  }

  // Node does not tell a socket's inode, but ours is the one that has just appeared on the port.
  const inode = [...readKernelDrops(type, bound.port).keys()].find((candidate) => !neighbours.has(candidate))
  const incident = { peer: formatAddress({ ...endpoint, ...bound }), endpoint: endpoint.name }
  if (inode) countKernelDrops(socket, () => readKernelDrops(type, bound.port).get(inode), incident, services)
  return { socket, bound }
}

/**
 * @param {Endpoint} endpoint
 * @param {string} ip
 */
function findInterface (endpoint, ip) {
  try {
    return isMulticast(ip) ? interfaceOf(endpoint, ip) : undefined
  } catch (error) {
    throw startError(`cannot listen on ${nameOf(endpoint)}: ${causeOf(error)}`, error)
  }
}

/**
 * Adds them to the count of `overrun`. Their size is not known.
 * @param {Socket} socket
 * @param {() => number | undefined} readTotal
 * @param {{ peer: string, endpoint: string }} incident
 * @param {Pick<Dependencies, 'log' | 'counters'>} dependencies
 */
function countKernelDrops (socket, readTotal, { peer, endpoint }, { log, counters }) {
  let counted = 0
  const timer = setInterval(() => {
    const total = readTotal() ?? counted
    if (total <= counted) return
    counters.add('overrun', total - counted, 0)
    counted = total
    log.warn('kernel drops', {
      reason: 'overrun',
      incident: { role: 'publisher', peer, endpoint },
      describe: () => `the kernel has dropped ${total} datagrams for ${peer}: they came faster than they were read; raise net.core.rmem_max, or use TCP`
    })
  }, DROP_CHECK_INTERVAL).unref()
  socket.on('close', () => clearInterval(timer))
}
