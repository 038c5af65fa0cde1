/**
 * @import { Socket } from 'node:net'
 * @import { CloseReason } from '../public.js'
 * @import { Open } from '../transports/transport.js'
 */
import { Deadline } from '../core/deadline.js'
import { causeOf, ClientDisconnected } from '../errors.js'
import { from as parseFrom } from '../options/values.js'
import { readFirstLine } from '../security/preamble.js'
import { accept } from '../transports/socket/accept.js'
import { watchPeer } from '../transports/socket/dead-peers.js'
import { endAndLinger } from '../transports/socket/linger.js'
import { cut, serveSubscriber } from '../transports/socket/socket.js'
import { Sender } from './sender.js'
import { Closed, isProtocol, parseHandshake, PROTOCOL, Wire } from './wire.js'

const USAGE = 'first send one line: now, oldest, or a duration such as 10m'

/**
 * `--sub` with `?resume`. A client says where to start. It then gets plain lines, unless it has asked as a link does.
 * @type {Open}
 */
export async function open (endpoint, dependencies) {
  const { view, gate, counters, current } = dependencies
  let isStopped = false
  /** @type {WeakSet<object>} the subscribers that know their positions */
  const links = new WeakSet()

  /** @param {Socket} socket @param {string} peer */
  async function serve (socket, peer) {
    /** @param {CloseReason} reason @param {string} [cause] */
    const count = (reason, cause) => counters.close(reason, { role: 'subscriber', peer, endpoint: current().name, cause })
    let isLate = false
    const deadline = new Deadline(gate.handshakeTimeout, () => {
      isLate = true
      count('handshake-timeout', 'request (now, oldest or a duration; a --from needs ?resume too)')
      cut(socket, endpoint)
    })

    let line = ''
    try {
      line = await readFirstLine(socket, endpoint.delimiter).finally(() => deadline.clear())
      const from = parseFrom(isProtocol(line) ? parseHandshake(line, 'from')[0] : line, {})
      if (isStopped || socket.destroyed) throw new ClientDisconnected()
      if (isProtocol(line)) serveLink(socket, peer, view.locate(from, peer))
      else serveSubscriber(socket, endpoint, view.join(peer, view.locate(from, peer)))
    } catch (error) {
      if (isLate) return
      if (error instanceof ClientDisconnected) {
        count('ended')
        socket.destroy()
        return
      }
      // The line is not repeated, since it may be a token that was not expected.
      count('bad-request', isProtocol(line) ? causeOf(error) : `its address has ?resume, so it must ${USAGE}`)
      socket.resume().write(isProtocol(line) ? `${PROTOCOL} refused\n` : `pubsub: ${USAGE}\n`)
      endAndLinger(socket)
      setTimeout(() => socket.destroy(), gate.handshakeTimeout).unref()
    }
  }

  /** @param {Socket} socket @param {string} peer @param {ReturnType<typeof view.locate>} start */
  function serveLink (socket, peer, start) {
    const sender = new Sender(new Wire(socket))
    const subscriber = view.join(peer, { ...start, onDrop: (reason, bytes) => sender.noteDrop(reason, bytes) })
    links.add(subscriber)
    watchPeer(socket, subscriber)
    sender.run(subscriber, start.gap, { end: () => socket.end(), close: () => socket.destroy() }).catch((error) => {
      subscriber.close(error instanceof Closed ? 'ended' : 'reset', causeOf(error))
    })
  }

  const listener = await accept(endpoint, dependencies, serve)
  return {
    ...listener,
    async stop () {
      await listener.stop?.()
      isStopped = true
      if (view.feed.archive) for (const subscriber of view.subscribers) if (links.has(subscriber)) subscriber.noteSaved()
    }
  }
}
