/**
 * @import { Socket } from 'node:dgram'
 * @import { Endpoint } from '../../options/endpoint.js'
 * @import { Dependencies, Open } from '../transport.js'
 */
import { createSocket } from 'node:dgram'
import { formatAddress, formatPeer } from '../../options/address.js'
import { nameOf } from '../../options/endpoint.js'
import { causeOf, startError } from '../../errors.js'
import { isMulticast, isWildcard, withoutZone } from '../../network.js'
import { bindAll } from '../bind.js'
import { drainKernelQueue } from '../wind-down.js'
import { addressesOf, isLinkScoped, typeOf } from './addresses.js'
import { Groups } from './groups.js'
import { countKernelDrops, readKernelDrops } from './kernel-drops.js'
import { stayInGroup } from './member.js'
import { createSenders } from './senders.js'

// The kernel drops what does not fit here, and lowers this to its own limit.
const RECEIVE_BUFFER = 4 * 1024 * 1024

/** @type {WeakMap<object, Groups>} of each server */
const groupsByServer = new WeakMap()

/**
 * `--pub` on UDP.
 * @type {Open}
 */
export async function open (endpoint, dependencies) {
  const { input, gate, loops, log, counters, current } = dependencies
  const groups = groupsOf(dependencies)
  let place = { host: String(endpoint.host), port: Number(endpoint.port) }
  const address = () => formatAddress({ ...endpoint, ...place })
  /** @type {ReturnType<typeof createSenders> | undefined} */
  let senders
  let datagrams = 0

  /** @param {Buffer} datagram @param {import('node:dgram').RemoteInfo} sender */
  function receive (datagram, sender) {
    datagrams++
    if (datagram.length === 0 || loops.isOwn(sender)) return
    if (gate.locks.allows(current(), 'publisher', withoutZone(sender.address))) return senders?.publisherOf(sender).writeMessage(datagram)
    counters.drop('not-allowed', { role: 'publisher', endpoint: current().name, peer: formatPeer(sender.address, sender.port), bytes: datagram.length })
  }

  /** @param {string[] | undefined} hosts @returns {Promise<{ sockets: Socket[], port: number, close: () => void }>} */
  async function listen (hosts) {
    const neighbours = readKernelDrops(place.port)
    const { listeners: sockets, bound } = await bindAll({ ...endpoint, port: place.port, hosts }, (ip) => socketFor(endpoint, ip), (socket, ip, port) => socket.bind(port, ip))
    place = bound
    senders ??= createSenders(current, input, address())
    const stopCounting = countKernelDrops(bound.port, neighbours, () => ({ peer: address(), endpoint: current().name }), { log, counters })
    for (const socket of sockets) {
      socket.on('message', receive).on('error', (error) => log.logger?.debug(`cannot receive a datagram: ${causeOf(error)}`))
      if (isWildcard(socket.address().address)) groups.addWildcard(socket, bound.port)
    }
    function close () {
      stopCounting()
      for (const socket of sockets) socket.close()
    }
    return { sockets, port: bound.port, close }
  }

  // If the name is not known, binding to it says so.
  const hosts = /** @type {{ hosts?: string[] }} */ (endpoint).hosts ?? await addressesOf(endpoint).catch(() => undefined)
  const group = hosts?.find(isMulticast)
  const member = group ? await stayInGroup(endpoint, group, { ...dependencies, groups, listen }) : undefined
  const listening = member ?? await listen(hosts)

  return {
    get bound () { return place },
    get link () { return member?.link },
    start: member?.start,
    reconfigure: () => senders?.reconfigure(),
    async stop () {
      await drainKernelQueue(() => datagrams)
      await listening.close()
      senders?.stop()
    }
  }
}

/** @param {Endpoint} endpoint */
export function check (endpoint) {
  const { host = '', networkInterface } = endpoint
  if (isMulticast(host) && isLinkScoped(host) && !networkInterface && !host.includes('%')) {
    throw startError(`cannot listen on ${nameOf(endpoint)}: a link-local group is on every network; choose one with ?interface`)
  }
}

/** @param {Endpoint} endpoint @param {string} ip */
function socketFor ({ reuse, sharesPort, isIpv6Only }, ip) {
  return createSocket({ type: typeOf(ip), recvBufferSize: RECEIVE_BUFFER, reuseAddr: reuse || sharesPort, ipv6Only: isIpv6Only })
}

/** @param {Pick<Dependencies, 'log' | 'counters'>} server */
function groupsOf ({ log, counters }) {
  const groups = groupsByServer.get(counters) ?? new Groups((group, error) => {
    log.logger?.warn(`a wildcard --pub may repeat the datagrams of ${group}: ${causeOf(error)}; raise net.ipv4.igmp_max_memberships, or give it another port`)
  })
  groupsByServer.set(counters, groups)
  return groups
}
