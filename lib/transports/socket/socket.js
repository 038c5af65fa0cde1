/**
 * @import { Socket } from 'node:net'
 * @import { CloseReason } from '../../public.js'
 * @import { Subscriber } from '../../core/subscriber.js'
 * @import { Endpoint } from '../../options/endpoint.js'
 * @import { Joining } from '../stream-inlet.js'
 * @import { Protocol } from './wrong-protocol.js'
 */
import { READ_AHEAD, whenEnded } from '../../network.js'
import { publishStream } from '../stream-inlet.js'
import { StreamOutlet } from '../stream-outlet.js'
import { watchPeer } from './dead-peers.js'
import { DirectOutlet, isFastCapable, readDirectly } from './fast-socket.js'
import { endAndLinger } from './linger.js'
import { SilenceWatch } from './silence.js'
import { watchFirstLine } from './wrong-protocol.js'

export const EMPTY = Buffer.alloc(0)

export const SOCKET_OPTIONS = {
  ...READ_AHEAD,
  // A subscriber may close its sending side and keep reading.
  allowHalfOpen: true,
  noDelay: true,
  keepAlive: true,
  // A Linux peer acknowledges probes for 60 s after it has closed its socket. At 22 s apart, the third probe is the
  // first to get a reset.
  keepAliveInitialDelay: 22_000
}

const PROBE_INTERVAL = 3000

/** @type {CloseReason[]} */
const CUTS = ['max-lag', 'stalled', 'shutdown-timeout', 'unreachable']

/**
 * @param {Socket} socket
 * @param {Endpoint} endpoint
 * @param {Joining} joining
 * @param {{ refused: Protocol[], onClose: (cause?: string) => void }} hooks
 */
export function publishSocket (socket, endpoint, joining, { refused, onClose }) {
  const publisher = publishStream(socket, joining, {
    refusalOf: watchFirstLine(refused, endpoint.delimiter),
    onChunk: () => silence.noteChunk(),
    bypass: isFast(socket, endpoint) ? (write) => readDirectly(socket, write) : undefined,
    release (reason, cause) {
      silence.stop()
      if (reason === 'ended') socket.destroySoon()
      else socket.destroy()
      onClose(cause)
    }
  })
  /** @type {SilenceWatch} */
  const silence = new SilenceWatch(publisher)
  socket.on('close', () => publisher.close('reset'))
  whenEnded(socket, () => {
    if (silence.isCutShort) publisher.overridePolicy({ unfinishedLine: 'drop' })
    // One that was asked to stop may have done so in mid-line.
    if (socket.writableEnded) publisher.close('shutdown')
    // Under TLS an empty write shows nothing, and after a reset it may never complete.
    else if (endpoint.path || endpoint.isSecure) publisher.close('ended')
    // Node can report a reset that closely follows data as a clean end. An empty write then fails.
    else socket.write(EMPTY, (error) => publisher.close(error ? 'reset' : 'ended'))
  })
  return publisher
}

/** @param {Socket} socket @param {Endpoint} endpoint @param {Subscriber} subscriber */
export function serveSubscriber (socket, endpoint, subscriber) {
  closeWithSocket(socket, subscriber)
  // What a subscriber sends is read and discarded. Left unread, it would turn our close into a reset.
  socket.resume()
  const Outlet = isFast(socket, endpoint) ? DirectOutlet : StreamOutlet
  subscriber.attach(new Outlet(socket, {
    copies: true,
    end: () => endAndLinger(socket),
    close: (reason) => CUTS.includes(reason) ? cut(socket, endpoint) : socket.destroy()
  }))
  probeOnceHalfClosed(socket, subscriber)
}

/**
 * A reset frees the kernel's buffers at once, and tells the far end that it has not had everything.
 * @param {Socket} socket
 * @param {Endpoint} endpoint
 */
export function cut (socket, { path, isSecure }) {
  // Node cannot reset a socket that it is half-closing.
  if (path || isSecure || !socket.writable) socket.destroy()
  else socket.resetAndDestroy()
}

/** @param {Socket} socket @param {Subscriber} subscriber */
export function closeWithSocket (socket, subscriber) {
  watchPeer(socket, subscriber)
  // A write fails only because the client has gone, and one that closed first did so in good order.
  socket.on('close', (hadError) => subscriber.close(hadError && !socket.readableEnded ? 'reset' : 'ended'))
}

/**
 * A client that has closed looks like one that only stopped sending. An empty write fails once keepalive has
 * found it gone, and nothing else reports that while the feed is silent.
 * @param {Socket} socket
 * @param {Subscriber} subscriber
 */
export function probeOnceHalfClosed (socket, subscriber) {
  whenEnded(socket, () => {
    subscriber.noteHalfClose()
    let unfinished = 0
    const onWritten = () => { unfinished = 0 }
    function probe () {
      // If a reset fails a write of TLS's own, Node reports a clean end and never completes another write.
      if (unfinished > 1) return subscriber.close('reset')
      if (unfinished > 0) return unfinished++
      if (!socket.writable || socket.writableLength > 0) return
      unfinished = 1
      socket.write(EMPTY, onWritten)
    }
    const timer = setInterval(probe, PROBE_INTERVAL).unref()
    socket.on('close', () => clearInterval(timer))
    probe()
  })
}

/**
 * Whether a socket is read and written past Node's streams.
 * @param {Socket} socket
 * @param {Endpoint} endpoint
 */
export function isFast (socket, { io, isSecure }) {
  return io === 'auto' && !isSecure && isFastCapable(socket)
}
