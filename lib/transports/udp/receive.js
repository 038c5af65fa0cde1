/**
 * @import { Socket } from 'node:dgram'
 * @import { Endpoint } from '../../options/endpoint.js'
 * @import { Context, Transport } from '../index.js'
 */
import { createSocket } from 'node:dgram'
import { isIPv6 } from 'node:net'
import { formatAddress, formatPeer } from '../../options/address.js'
import { causeOf } from '../../errors.js'
import { withDelimiter } from '../../core/lines.js'
import { Publisher } from '../../core/publisher.js'
import { isThisMachine } from '../../network.js'
import { bind } from '../bind.js'
import { readKernelDrops } from './kernel-drops.js'
import { publisherSettings } from '../settings.js'

// The kernel drops what does not fit here, and lowers this to its own limit.
const RECEIVE_BUFFER = 4 * 1024 * 1024
const DROP_CHECK_INTERVAL = 1000

/**
 * @param {Endpoint} endpoint
 * @param {Context} context
 * @param {Set<number>} ownPorts
 * @returns {Promise<Transport>}
 */
export async function receive (endpoint, context, ownPorts) {
  const { hub, gate, config } = context
  const type = isIPv6(String(endpoint.host)) ? 'udp6' : 'udp4'
  const neighbours = readKernelDrops(type, endpoint.port)
  const socket = createSocket({ type, recvBufferSize: RECEIVE_BUFFER })
  await bind(socket, endpoint, () => socket.bind(endpoint.port, endpoint.host))

  // Node does not tell a socket's inode, but ours is the one that has just appeared on the port.
  const inode = [...readKernelDrops(type, endpoint.port).keys()].find((candidate) => !neighbours.has(candidate))
  if (inode) countKernelDrops(socket, () => readKernelDrops(type, endpoint.port).get(inode), formatAddress(endpoint), context)

  // One publisher serves all senders. If its splitter throws, there is no connection to lose, so it is replaced.
  /** @returns {Publisher} */
  const createPublisher = () => new Publisher(hub, {
    close (reason) { if (reason !== 'shutdown') publisher = createPublisher() }
  }, publisherSettings(endpoint, context, formatAddress(endpoint)))
  let publisher = createPublisher()

  socket.on('message', (datagram, { address, port }) => {
    const isOwnBroadcast = ownPorts.has(port) && isThisMachine(address)
    if (datagram.length === 0 || isOwnBroadcast) return
    if (gate.allows('publisher', address)) publisher.offer(withDelimiter(datagram, config.delimiter))
    else hub.ledger.drop('not-allowed', { role: 'publisher', peer: formatPeer(address, port), bytes: datagram.length })
  })
  socket.on('error', (error) => context.journal.logger?.debug(`cannot receive a datagram: ${causeOf(error)}`))
  return { stop: () => socket.close() }
}

/**
 * Adds them to the count of `overrun`. Their size is not known.
 * @param {Socket} socket
 * @param {() => number | undefined} readTotal
 * @param {string} peer
 * @param {Context} context
 */
function countKernelDrops (socket, readTotal, peer, { hub, journal }) {
  let counted = 0
  const timer = setInterval(() => {
    const total = readTotal() ?? counted
    if (total <= counted) return
    hub.ledger.drops.overrun.count += total - counted
    counted = total
    journal.warn('kernel drops', {
      reason: 'overrun',
      incident: { role: 'publisher', peer },
      describe: () => `the kernel has dropped ${total} datagrams for ${peer}: they came faster than they were read; raise net.core.rmem_max, or use TCP`
    })
  }, DROP_CHECK_INTERVAL).unref()
  socket.on('close', () => clearInterval(timer))
}
