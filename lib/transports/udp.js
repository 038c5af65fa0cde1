/**
 * @import { RemoteInfo, Socket } from 'node:dgram'
 * @import { Outlet, Subscriber } from '../feed/subscriber.js'
 * @import { Endpoint } from '../options/endpoint.js'
 * @import { Context, Transport } from './index.js'
 */
import { createSocket } from 'node:dgram'
import { lookup } from 'node:dns/promises'
import { once } from 'node:events'
import { isIPv6 } from 'node:net'
import { formatAddress, formatPeer } from '../address.js'
import { causeOf } from '../errors.js'
import { linesOf, withDelimiter } from '../feed/lines.js'
import { Publisher } from '../feed/publisher.js'
import { isThisMachine } from '../network.js'
import { endpointsOf } from '../options/resolve.js'
import { bind } from './bind.js'
import { findLoop } from './loops.js'
import { Redialler, Rejection } from './redial.js'
import { openTap, publisherSettings } from './settings.js'

// The kernel drops what does not fit here without telling us, and lowers this to its own limit.
const RECEIVE_BUFFER = 4 * 1024 * 1024
const DATAGRAMS_PER_TURN = 32

/** @type {WeakMap<Context, Set<number>>} the ports that each server sends from */
const sendingPorts = new WeakMap()

/**
 * `--pub` and `--to` on UDP.
 * @param {Endpoint} endpoint
 * @param {Context} context
 * @returns {Promise<Transport>}
 */
export function open (endpoint, context) {
  const ownPorts = sendingPorts.get(context) ?? new Set()
  sendingPorts.set(context, ownPorts)
  return endpoint.flag === 'pub' ? receive(endpoint, context, ownPorts) : send(endpoint, context, ownPorts)
}

/**
 * @param {Endpoint} endpoint
 * @param {Context} context
 * @param {Set<number>} ownPorts
 */
async function receive (endpoint, context, ownPorts) {
  const { hub, gate, config } = context
  const socket = createSocket({ type: isIPv6(String(endpoint.host)) ? 'udp6' : 'udp4', recvBufferSize: RECEIVE_BUFFER })
  await bind(socket, endpoint, () => socket.bind(endpoint.port, endpoint.host))

  // One publisher serves all senders. If its splitter throws, there is no connection to lose, so it is replaced.
  /** @returns {Publisher} */
  const createPublisher = () => new Publisher(hub, {
    close (reason) { if (reason !== 'shutdown') publisher = createPublisher() }
  }, publisherSettings(endpoint, context, formatAddress(endpoint)))
  let publisher = createPublisher()

  socket.on('message', (datagram, /** @type {RemoteInfo} */ { address, port }) => {
    // Our own broadcast comes back to us.
    if (datagram.length === 0 || (ownPorts.has(port) && isThisMachine(address))) return
    if (gate.allows('publisher', address)) publisher.offer(withDelimiter(datagram, config.delimiter))
    else hub.ledger.drop('not-allowed', { role: 'publisher', peer: formatPeer(address, port), bytes: datagram.length })
  })
  socket.on('error', (error) => context.journal.logger?.debug(`cannot receive a datagram: ${causeOf(error)}`))
  return { stop: () => socket.close() }
}

/**
 * There is no connection, but the name may not resolve and the network may be down, so it is redialled.
 * @param {Endpoint} endpoint
 * @param {Context} context
 * @param {Set<number>} ownPorts
 */
async function send (endpoint, context, ownPorts) {
  const sink = (await openTap(endpoint, context, 'sink')).join(formatAddress(endpoint))

  const redialler = new Redialler('to', sink.peer, context, async (connected) => {
    // With no handshake there is no trying one address after another, and most receivers listen on IPv4.
    const found = await lookup(String(endpoint.host), { all: true })
    const { address, family } = found.find((candidate) => candidate.family === 4) ?? found[0]
    const loop = findLoop(endpoint, address, endpointsOf(context.config))
    if (loop) throw new Rejection(loop)

    const socket = createSocket(family === 6 ? 'udp6' : 'udp4')
    await once(socket.bind(), 'listening')
    socket.setBroadcast(true)
    const { port } = socket.address()
    ownPorts.add(port)
    connected()

    /** @type {string | undefined} */
    const cause = await new Promise((resolve) => {
      socket.on('error', (error) => resolve(causeOf(error)))
      sink.attach(datagramOutlet(socket, { address, port: Number(endpoint.port) }, sink, context, resolve))
    })
    sink.detach('reset')
    socket.close()
    ownPorts.delete(port)
    return cause
  })
  return { start: () => redialler.start(), close: () => redialler.stop() }
}

/**
 * @param {Socket} socket
 * @param {{ address: string, port: number }} target
 * @param {Subscriber} sink
 * @param {Context} context
 * @param {(cause?: string) => void} hangUp
 * @returns {Outlet}
 */
function datagramOutlet (socket, { address, port }, sink, { hub, config }, hangUp) {
  let isOpen = true

  /**
   * @param {Buffer} line
   * @returns {Promise<void>} rejects if the fault is not the line's own
   */
  const sendLine = (line) => new Promise((resolve, reject) => {
    socket.send(line, port, address, (/** @type {NodeJS.ErrnoException | null} */ error) => {
      if (error && error.code !== 'EMSGSIZE') return reject(error)
      if (error) hub.ledger.drop('datagram-failed', { role: 'subscriber', peer: sink.peer, bytes: line.length, cause: 'too long' })
      resolve()
    })
  })

  /** @param {Buffer} batch */
  async function sendAll (batch) {
    let count = 0
    for (const line of linesOf(batch, config.delimiter)) {
      if (++count % DATAGRAMS_PER_TURN === 0) await new Promise(setImmediate)
      if (isOpen) await sendLine(line)
    }
    sink.written()
  }

  return {
    write (lines) {
      sendAll(lines).catch((error) => hangUp(causeOf(error)))
      return false
    },
    end: () => sink.close('shutdown'),
    close () {
      isOpen = false
      hangUp()
    }
  }
}
