/**
 * @import { Socket } from 'node:net'
 * @import { Progress } from '../../core/outlet.js'
 * @import { Endpoint } from '../../options/endpoint.js'
 * @import { Ending, SinkOutlet } from '../transport.js'
 */
import { setTimeout as delay } from 'node:timers/promises'
import { clock } from '../../core/clock.js'
import { Deadline } from '../../core/deadline.js'
import { whenEnded } from '../../network.js'
import { OctetCounter } from './octet-counts.js'
import { StreamOutlet } from '../stream-outlet.js'
import { Acknowledgements } from './acknowledgements.js'
import { explainBreak } from './breaks.js'
import { whenDead } from './dead-peers.js'
import { directWriter } from './fast-socket.js'
import { cut, EMPTY, isFast } from './socket.js'

const FIRST_LOOK = 5
// However long it has been idle, the far end gets this long to answer our half-close with a reset.
const SHORTEST_LINGER = 250

/**
 * A sink's socket, which follows its lines past the kernel: to the far end's acknowledgement, and to its close. Under
 * TLS, or after our half-close, a reset can still look like a clean close, and the loss then goes unseen.
 * @implements {SinkOutlet}
 */
export class SocketOutlet {
  copies = true
  /** When it last wrote anything, by the clock. */
  lastWrite = clock.read()

  #socket
  #endpoint
  #stream
  #counter
  /** @type {{ bytes: number, progress: Progress } | undefined} */
  #inFlight
  /** @type {'us' | 'far end' | undefined} who said first that there is no more */
  #endedBy
  #isSettling = false
  /** @type {string | undefined} why the far end is taken for dead */
  #death
  #lastTraffic = 0
  /** @type {Deadline | undefined} */
  #silence

  /** @param {Socket} socket @param {Endpoint} endpoint */
  constructor (socket, endpoint) {
    this.#socket = socket
    this.#endpoint = endpoint
    this.#counter = endpoint.framing === 'syslog' ? new OctetCounter(endpoint.delimiter) : undefined
    this.isByteStream = !this.#counter
    this.#stream = new StreamOutlet(socket, { end () {}, close () {}, encode: this.#counter?.encode, writeNow: isFast(socket, endpoint) ? directWriter(socket) : undefined })
    this.acknowledgements = new Acknowledgements(socket)
    /** @type {Promise<Ending>} */
    this.closed = new Promise((resolve) => socket.on('close', () => resolve(this.#ending())))

    // What a sink sends is discarded. Left unread, it would turn our close into a reset.
    socket.on('data', () => { this.#lastTraffic = clock.read() }).resume()
    whenEnded(socket, () => this.#endBy('far end'))
    whenDead(socket, this, (cause) => {
      this.#death = cause
      cut(socket, endpoint)
    })
  }

  /** @param {Endpoint} endpoint */
  reconfigure (endpoint) {
    this.#endpoint = endpoint
  }

  get inFlight () {
    return this.#inFlight?.bytes ?? 0
  }

  get isEnding () {
    return this.#endedBy !== undefined || !this.#socket.writable
  }

  /** @param {Buffer} lines @param {number | undefined} position @param {Progress} progress */
  write (lines, position, progress) {
    const bytes = position === undefined ? 0 : lines.length
    this.lastWrite = clock.now
    if (bytes > 0) this.#lastTraffic = clock.now
    const isDone = this.#stream.write(lines, position, this.#streamProgress)
    if (isDone) this.acknowledgements.add(bytes, this.#counter?.shortfall)
    else this.#inFlight = { bytes: this.inFlight + bytes, progress }
    return isDone
  }

  end () {
    this.#endBy('us')
  }

  /** What the kernel holds may still arrive after a close, but a write that is cut short must not look whole. */
  close () {
    if (this.#socket.writableLength > 0) cut(this.#socket, this.#endpoint)
    else this.#socket.destroy()
  }

  /** @type {Progress} */
  #streamProgress = {
    progressed () {},
    written: () => {
      if (!this.#inFlight) return
      const { bytes, progress } = this.#inFlight
      this.#inFlight = undefined
      this.lastWrite = clock.read()
      this.acknowledgements.add(bytes, this.#counter?.shortfall)
      progress.written()
      if (this.#endedBy) this.#settle()
    }
  }

  /** @param {'us' | 'far end'} who */
  #endBy (who) {
    this.#endedBy ??= who
    if (!this.#inFlight) this.#settle()
  }

  /** Half-closes once all is acknowledged. Any sooner, and Node would close at the far end's FIN and miss a reset. */
  async #settle () {
    if (this.#isSettling) return
    this.#isSettling = true
    const socket = this.#socket
    const { acknowledgements } = this

    for (let wait = FIRST_LOOK; ; wait = Math.min(2 * wait, acknowledgements.interval)) {
      await acknowledgements.look()
      // After a FIN nothing is being read, so only a write shows a reset. One that is empty sends nothing.
      if (socket.writable) await new Promise((resolve) => socket.write(EMPTY, resolve))
      if (!socket.writable) return
      if (acknowledgements.outstanding === 0) break
      await delay(wait, undefined, { ref: socket.readableEnded })
      this.#lastTraffic = clock.read()
    }
    socket.end()
    this.#closeWhenSilent(Math.min(SHORTEST_LINGER, this.#endpoint.shutdownTimeout))
  }

  /** A far end that does not close has had its time to read once the socket has been silent for the timeout. @param {number} wait */
  #closeWhenSilent (wait) {
    this.#silence = new Deadline(wait, () => {
      const left = this.#lastTraffic + this.#endpoint.shutdownTimeout - clock.read()
      if (left > 0 && this.#lastTraffic > 0) this.#closeWhenSilent(left)
      else this.#socket.destroy()
    })
  }

  /** @returns {Ending} */
  #ending () {
    this.#silence?.clear()
    const { errored } = this.#socket
    const { outstanding: unconfirmed, hasSent } = this.acknowledgements
    if (this.#death) return { reason: 'unreachable', cause: this.#death, unconfirmed }
    // A reset also throws away what the far end had acknowledged and not read, and nothing says how much that was.
    if (errored) return { reason: 'reset', cause: explainBreak(errored, this.#endpoint), unconfirmed, isInDoubt: hasSent }
    return { reason: 'ended', unconfirmed, isComplete: this.#endedBy === 'us' && unconfirmed === 0 && !this.#inFlight }
  }
}
