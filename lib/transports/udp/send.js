/**
 * @import { Socket } from 'node:dgram'
 * @import { Outlet, Subscriber } from '../../core/subscriber.js'
 * @import { Endpoint } from '../../options/endpoint.js'
 * @import { Counters } from '../../core/counters.js'
 * @import { Open } from '../index.js'
 * @import { LoopGuard } from '../loops.js'
 */
import { createSocket } from 'node:dgram'
import { lookup } from 'node:dns/promises'
import { once } from 'node:events'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { formatAddress } from '../../options/address.js'
import { causeOf } from '../../errors.js'
import { linesOf } from '../../core/lines.js'
import { Reconnector, Rejection } from '../reconnect.js'

const DATAGRAMS_PER_TURN = 32

/** @typedef {{ type: 'udp4' | 'udp6', address: string, port: number }} Target */

/**
 * `--to` on UDP. There is no connection, but the name may not resolve and the network may be down, so
 * it is redialled.
 * @type {Open}
 */
export async function open (endpoint, { view, loops, log, counters }) {
  const sink = view.join(formatAddress(endpoint))

  const reconnector = new Reconnector({ role: 'to', address: sink.peer, name: endpoint.name }, log, async (connected) => {
    const target = await findTarget(endpoint, loops)
    const socket = await openSocket(target)
    const { port } = socket.address()
    loops.sendingPorts.add(port)
    connected()

    /** @type {string | undefined} */
    const cause = await new Promise((resolve) => sink.attach(datagramOutlet(socket, target, sink, endpoint.delimiter, counters, resolve)))
    sink.detach('reset')
    socket.close()
    loops.sendingPorts.delete(port)
    return cause
  })
  return { link: reconnector.link, start: () => reconnector.start(), close: () => reconnector.stop() }
}

/**
 * @param {Endpoint} endpoint
 * @param {LoopGuard} loops
 * @returns {Promise<Target>} rejects while there is no way to it
 */
async function findTarget (endpoint, loops) {
  // With no handshake there is no trying one address after another, and most receivers listen on IPv4.
  const found = await lookup(String(endpoint.host), { all: true })
  const { address, family } = found.find((candidate) => candidate.family === 4) ?? found[0]
  const loop = loops.find(endpoint, address)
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
 * @param {number} delimiter
 * @param {Counters} counters
 * @param {(cause?: string) => void} hangUp
 * @returns {Outlet}
 */
function datagramOutlet (socket, { address, port }, sink, delimiter, counters, hangUp) {
  let isOpen = true

  /**
   * @param {Buffer} line
   * @returns {Promise<void>} rejects if the fault is not the line's own
   */
  const sendLine = (line) => new Promise((resolve, reject) => {
    socket.send(line, port, address, (/** @type {NodeJS.ErrnoException | null} */ error) => {
      if (error && error.code !== 'EMSGSIZE') return reject(error)
      if (error) counters.drop('datagram-failed', { role: 'subscriber', peer: sink.peer, bytes: line.length, cause: 'too long' })
      resolve()
    })
  })

  /** @param {Buffer} batch */
  async function sendAll (batch) {
    let count = 0
    for (const line of linesOf(batch, delimiter)) {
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
