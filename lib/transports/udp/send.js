/**
 * @import { Socket } from 'node:dgram'
 * @import { Outlet, Subscriber } from '../../core/subscriber.js'
 * @import { Endpoint } from '../../options/endpoint.js'
 * @import { Context, Transport } from '../index.js'
 */
import { createSocket } from 'node:dgram'
import { lookup } from 'node:dns/promises'
import { once } from 'node:events'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { formatAddress } from '../../options/address.js'
import { causeOf } from '../../errors.js'
import { linesOf } from '../../core/lines.js'
import { endpointsOf } from '../../options/resolve.js'
import { findLoop } from '../loops.js'
import { Redialler, Rejection } from '../reconnect.js'
import { openTap } from '../settings.js'

const DATAGRAMS_PER_TURN = 32

/** @typedef {{ type: 'udp4' | 'udp6', address: string, port: number }} Target */

/**
 * There is no connection, but the name may not resolve and the network may be down, so it is redialled.
 * @param {Endpoint} endpoint
 * @param {Context} context
 * @param {Set<number>} ownPorts
 * @returns {Promise<Transport>}
 */
export async function send (endpoint, context, ownPorts) {
  const sink = (await openTap(endpoint, context, 'sink')).join(formatAddress(endpoint))

  const redialler = new Redialler('to', sink.peer, context, async (connected) => {
    const target = await findTarget(endpoint, context)
    const socket = await openSocket(target)
    const { port } = socket.address()
    ownPorts.add(port)
    connected()

    /** @type {string | undefined} */
    const cause = await new Promise((resolve) => sink.attach(datagramOutlet(socket, target, sink, context, resolve)))
    sink.detach('reset')
    socket.close()
    ownPorts.delete(port)
    return cause
  })
  return { start: () => redialler.start(), close: () => redialler.stop() }
}

/**
 * @param {Endpoint} endpoint
 * @param {Context} context
 * @returns {Promise<Target>} rejects while there is no way to it
 */
async function findTarget (endpoint, { config }) {
  // With no handshake there is no trying one address after another, and most receivers listen on IPv4.
  const found = await lookup(String(endpoint.host), { all: true })
  const { address, family } = found.find((candidate) => candidate.family === 4) ?? found[0]
  const loop = findLoop(endpoint, address, endpointsOf(config))
  if (loop) throw new Rejection(loop)

  /** @type {Target} */
  const target = { type: family === 6 ? 'udp6' : 'udp4', address, port: Number(endpoint.port) }
  // Connecting sends nothing, and fails if there is no route. Finding that out by sending would cost lines.
  const probe = await openSocket(target)
  probe.connect(target.port, address)
  await once(probe, 'connect').finally(() => probe.close())
  return target
}

/** @param {Target} target */
async function openSocket ({ type }) {
  const socket = createSocket(type)
  try {
    await once(socket.bind(), 'listening')
    socket.setBroadcast(true)
  } catch (error) {
    socket.close()
    throw error
  }
  // These are errors of receiving, which a sender does not do.
  return socket.on('error', () => {})
}

/**
 * @param {Socket} socket
 * @param {Target} target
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
      if (++count % DATAGRAMS_PER_TURN === 0) await nextTurn()
      if (!isOpen) return
      await sendLine(line)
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
