/**
 * @import { Socket } from 'node:dgram'
 * @import { Dependencies, Open } from '../index.js'
 */
import { createSocket } from 'node:dgram'
import { isIPv6 } from 'node:net'
import { formatAddress, formatPeer } from '../../options/address.js'
import { causeOf } from '../../errors.js'
import { bind } from '../bind.js'
import { readKernelDrops } from './kernel-drops.js'
import { createSenders } from './senders.js'

// The kernel drops what does not fit here, and lowers this to its own limit.
const RECEIVE_BUFFER = 4 * 1024 * 1024
const DROP_CHECK_INTERVAL = 1000

/**
 * `--pub` on UDP.
 * @type {Open}
 */
export async function open (endpoint, { input, gate, loops, log, counters }) {
  const type = isIPv6(String(endpoint.host)) ? 'udp6' : 'udp4'
  const neighbours = readKernelDrops(type, endpoint.port)
  const socket = createSocket({ type, recvBufferSize: RECEIVE_BUFFER })
  const bound = await bind(socket, endpoint, () => socket.bind(endpoint.port, endpoint.host))
  const address = formatAddress({ ...endpoint, ...bound })

  // Node does not tell a socket's inode, but ours is the one that has just appeared on the port.
  const inode = [...readKernelDrops(type, bound?.port).keys()].find((candidate) => !neighbours.has(candidate))
  if (inode) countKernelDrops(socket, () => readKernelDrops(type, bound?.port).get(inode), address, { log, counters })

  const senders = createSenders(endpoint, input, address)
  socket.on('close', () => senders.stop?.())
  socket.on('message', (datagram, sender) => {
    if (datagram.length === 0 || loops.isOwn(sender)) return
    if (gate.allows('publisher', sender.address)) senders.publisherOf(sender).write(datagram, true)
    else counters.drop('not-allowed', { role: 'publisher', endpoint: endpoint.name, peer: formatPeer(sender.address, sender.port), bytes: datagram.length })
  })
  socket.on('error', (error) => log.logger?.debug(`cannot receive a datagram: ${causeOf(error)}`))
  return { bound, stop () { socket.close() } }
}

/**
 * Adds them to the count of `overrun`. Their size is not known.
 * @param {Socket} socket
 * @param {() => number | undefined} readTotal
 * @param {string} peer
 * @param {Pick<Dependencies, 'log' | 'counters'>} dependencies
 */
function countKernelDrops (socket, readTotal, peer, { log, counters }) {
  let counted = 0
  const timer = setInterval(() => {
    const total = readTotal() ?? counted
    if (total <= counted) return
    counters.add('overrun', total - counted, 0)
    counted = total
    log.warn('kernel drops', {
      reason: 'overrun',
      incident: { role: 'publisher', peer },
      describe: () => `the kernel has dropped ${total} datagrams for ${peer}: they came faster than they were read; raise net.core.rmem_max, or use TCP`
    })
  }, DROP_CHECK_INTERVAL).unref()
  socket.on('close', () => clearInterval(timer))
}
