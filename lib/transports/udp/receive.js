/**
 * @import { Endpoint } from '../../options/endpoint.js'
 * @import { Open } from '../transport.js'
 */
import { createSocket } from 'node:dgram'
import { formatAddress, formatPeer } from '../../options/address.js'
import { nameOf } from '../../options/endpoint.js'
import { causeOf, startError } from '../../errors.js'
import { isMulticast, withoutZone } from '../../network.js'
import { bindAll } from '../bind.js'
import { drainKernelQueue } from '../wind-down.js'
import { addressesOf, interfaceOf, isLinkScoped, typeOf } from './addresses.js'
import { countKernelDrops, readKernelDrops } from './kernel-drops.js'
import { createSenders } from './senders.js'

// The kernel drops what does not fit here, and lowers this to its own limit.
const RECEIVE_BUFFER = 4 * 1024 * 1024

/**
 * `--pub` on UDP.
 * @type {Open}
 */
export async function open (endpoint, { input, gate, loops, log, counters, current }) {
  const neighbours = readKernelDrops(endpoint.port)
  const { listeners: sockets, bound } = await listen(endpoint)
  const address = formatAddress({ ...endpoint, ...bound })
  const stopCounting = countKernelDrops(bound.port, neighbours, () => ({ peer: address, endpoint: current().name }), { log, counters })
  const senders = createSenders(current, input, address)
  let datagrams = 0

  for (const socket of sockets) {
    socket.on('message', (datagram, sender) => {
      datagrams++
      if (datagram.length === 0 || loops.isOwn(sender)) return
      if (gate.locks.allows(current(), 'publisher', withoutZone(sender.address))) return senders.publisherOf(sender).writeMessage(datagram)
      counters.drop('not-allowed', { role: 'publisher', endpoint: current().name, peer: formatPeer(sender.address, sender.port), bytes: datagram.length })
    })
    socket.on('error', (error) => log.logger?.debug(`cannot receive a datagram: ${causeOf(error)}`))
  }

  return {
    bound,
    reconfigure: senders.reconfigure,
    async stop () {
      await drainKernelQueue(() => datagrams)
      stopCounting()
      for (const socket of sockets) socket.close()
      senders.stop()
    }
  }
}

/** @param {Endpoint} endpoint */
export function check (endpoint) {
  findInterface(endpoint, String(endpoint.host))
}

/**
 * Binds each address of the host, or joins its group.
 * @param {Endpoint & { hosts?: string[] }} endpoint
 */
async function listen (endpoint) {
  // If the name is not known, binding to it says so.
  const hosts = endpoint.hosts ?? await addressesOf(endpoint).catch(() => undefined)
  const group = hosts?.find(isMulticast)
  const networkInterface = group && findInterface(endpoint, group)
  const create = (/** @type {string} */ ip) => createSocket({ type: typeOf(ip), recvBufferSize: RECEIVE_BUFFER, reuseAddr: endpoint.reuse })
  const bindTo = (/** @type {string[] | undefined} */ hosts) => bindAll({ ...endpoint, hosts }, create, (socket, ip, port) => socket.bind(port, ip))
  if (!group) return bindTo(hosts)

  // Bound to its group, a socket hears nothing else that comes to the port. A link-local one needs its zone for that.
  const listening = await bindTo([networkInterface && isLinkScoped(group) ? networkInterface.replace('::', withoutZone(group)) : group])
  const [socket] = listening.listeners
  try {
    socket.addMembership(withoutZone(group), networkInterface)
  } catch (error) {
    socket.close()
    throw startError(`cannot join the group of ${nameOf(endpoint)}: ${causeOf(error)}; choose its network with ?interface`, error)
  }
  return listening
}

/** @param {Endpoint} endpoint @param {string} ip */
function findInterface (endpoint, ip) {
  try {
    return isMulticast(ip) ? interfaceOf(endpoint, ip) : undefined
  } catch (error) {
    throw startError(`cannot listen on ${nameOf(endpoint)}: ${causeOf(error)}`, error)
  }
}
