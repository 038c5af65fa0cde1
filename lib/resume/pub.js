/**
 * @import { Socket } from 'node:net'
 * @import { Open } from '../transports/transport.js'
 */
import { setTimeout as delay } from 'node:timers/promises'
import { causeOf } from '../errors.js'
import { senderUpstream } from '../transports/ledger.js'
import { Rejection } from '../transports/reconnect.js'
import { accept } from '../transports/socket/accept.js'
import { cut } from '../transports/socket/socket.js'
import { askForFeed, Receiver, refuseOtherDelimiter } from './receiver.js'
import { PROTOCOL, Wire } from './wire.js'

const REMEDY = 'only a pubsub whose --to has ?resume can publish here'

// A sender gets this long to read our last confirmation, and to close.
const LINGER = 1000

/**
 * `--pub` with `?resume`. It speaks first, so that a sender never writes the protocol to a port for plain lines.
 * @type {Open}
 */
export async function open (endpoint, dependencies) {
  const { input, gate, counters, ledger, current } = dependencies
  /** @type {Map<string, { socket: Socket, receiver?: Receiver, done: Promise<void> }>} the last link of each sender */
  const links = new Map()
  let isStopped = false

  /** @param {Socket} socket @param {string} peer */
  async function serve (socket, peer) {
    const wire = new Wire(socket)
    try {
      wire.send(PROTOCOL, 'ready')
      const [sender] = await wire.handshake('sender', gate.handshakeTimeout, REMEDY)
      await replaceLink(senderUpstream(sender), wire, peer)
    } catch (error) {
      const client = { role: /** @type {const} */ ('publisher'), peer, endpoint: current().name }
      if (wire.unused > 0) counters.drop('refused', { ...client, bytes: wire.unused })
      counters.close(error instanceof Rejection ? 'bad-request' : 'reset', { ...client, cause: causeOf(error) })
      if (!socket.destroyed) cut(socket, endpoint)
    }
  }

  /**
   * A sender that dials again has given up its last link, whose lines must all be in the feed first.
   * @param {string} upstream
   * @param {Wire} wire
   * @param {string} peer
   */
  async function replaceLink (upstream, wire, peer) {
    const old = links.get(upstream)
    let finish = () => {}
    /** @type {NonNullable<typeof old>} */
    const link = { socket: wire.socket, done: new Promise((resolve) => { finish = resolve }) }
    links.set(upstream, link)
    try {
      old?.socket.destroy()
      old?.receiver?.close('reset', 'its sender has dialled again')
      await old?.done
      refuseOtherDelimiter(await askForFeed(wire, ledger.reached(upstream) ?? 'unknown', gate, REMEDY), endpoint)
      if (isStopped) return
      link.receiver = new Receiver(wire, peer, () => upstream, { input, counters, ledger, current })
      await link.receiver.closed
      setTimeout(() => wire.socket.destroy(), LINGER).unref()
    } finally {
      finish()
      if (links.get(upstream) === link) links.delete(upstream)
    }
  }

  const listener = await accept(endpoint, dependencies, serve)
  return {
    ...listener,
    async stop () {
      await listener.stop?.()
      isStopped = true
      const sockets = [...links.values()].map(({ socket }) => socket)
      input.dismiss()
      for (let waited = 0; waited < LINGER && sockets.some(({ destroyed }) => !destroyed); waited += 10) await delay(10)
    }
  }
}
