/**
 * @import { Socket } from 'node:net'
 * @import { CloseReason } from '../../public.js'
 * @import { Subscriber } from '../../core/subscriber.js'
 * @import { Endpoint } from '../../options/endpoint.js'
 * @import { Dependencies } from '../index.js'
 * @import { Resender } from './resend.js'
 */
import { setTimeout as delay } from 'node:timers/promises'
import { Deadline } from '../../core/turns.js'
import { causeOf } from '../../errors.js'
import { formatSize } from '../../options/units.js'
import { StreamOutlet } from '../stream-outlet.js'
import { Acknowledgements } from './acknowledgements.js'
import { whenDead } from './dead-peers.js'
import { directWriter } from './fast-socket.js'
import { cut, EMPTY, isFast, whenEnded } from './socket.js'

const FIRST_LOOK = 5

/**
 * @typedef {Pick<Dependencies, 'counters' | 'log'> & { sink: Subscriber, endpoint: Endpoint, resender?: Resender }} Setup
 */

/** One connection of a sink, which follows its lines past the kernel: to the far end's acknowledgement and close. */
export class SinkConnection {
  #socket
  #setup
  #acknowledgements
  /** Who said first that there is no more. @type {'us' | 'far end' | undefined} */
  #endedBy
  #isSettling = false
  /** @type {string | undefined} why the far end is taken for dead */
  #death
  /** @type {Deadline | undefined} */
  #silence
  /** @type {NodeJS.Timeout | undefined} */
  #nextLook

  /**
   * @param {Socket} socket
   * @param {Setup} setup
   */
  constructor (socket, setup) {
    this.#socket = socket
    this.#setup = setup
    this.#acknowledgements = new Acknowledgements(socket, setup.sink)
  }

  /** @returns {Promise<string | undefined>} why it ended */
  async run () {
    const socket = this.#socket
    const { sink, endpoint, resender } = this.#setup
    const closed = new Promise((resolve) => socket.on('close', resolve))
    // What a sink sends is discarded. Left unread, it would turn our close into a reset.
    socket.on('data', () => this.#silence?.refresh()).resume()
    whenDead(socket, (cause) => {
      this.#death = cause
      this.#acknowledgements.lookNow()
      cut(socket, endpoint)
    })
    this.#keepLooking()

    if (resender) await Promise.race([resender.resend(socket), closed])
    if (socket.writable && !socket.readableEnded) this.#attach()
    whenEnded(socket, () => {
      this.#endedBy ??= 'far end'
      if (sink.inFlight === 0) this.#settle()
    })

    await closed
    clearTimeout(this.#nextLook)
    this.#silence?.clear()
    return sink.isClosed ? undefined : this.#account()
  }

  #attach () {
    const socket = this.#socket
    const { sink, endpoint, resender } = this.#setup
    const progress = { written: () => this.#endedBy ? this.#settle() : sink.written(), progressed () {} }
    const outlet = new StreamOutlet(progress, socket, {
      copies: true,
      writeNow: isFast(socket, endpoint) ? directWriter(socket) : undefined,
      end: () => {
        this.#endedBy ??= 'us'
        this.#settle()
      },
      // What the kernel holds may still arrive after a close, but a write that is cut short must not look whole.
      close: () => socket.writableLength > 0 ? cut(socket, endpoint) : socket.destroy()
    })
    sink.unconfirmed = () => {
      this.#acknowledgements.lookNow()
      return this.#acknowledgements.outstanding
    }
    sink.attach(resender?.follow(outlet) ?? outlet)
  }

  #keepLooking () {
    this.#nextLook = setTimeout(async () => {
      const since = performance.now()
      await this.#acknowledgements.look()
      if (this.#socket.destroyed || this.#setup.sink.isClosed) return
      this.#setup.resender?.note(this.#acknowledgements.outstanding + this.#setup.sink.inFlight, since)
      this.#keepLooking()
    }, this.#acknowledgements.interval).unref()
  }

  /** Half-closes once all is acknowledged. Any sooner, and Node would close at the far end's FIN and miss a reset. */
  async #settle () {
    if (this.#isSettling) return
    this.#isSettling = true
    const socket = this.#socket
    const acknowledgements = this.#acknowledgements
    this.#setup.sink.pause()

    for (let wait = FIRST_LOOK; ; wait = Math.min(2 * wait, acknowledgements.interval)) {
      await acknowledgements.look()
      // After a FIN nothing is being read, so only a write shows a reset. One that is empty sends nothing.
      if (socket.writable) await new Promise((resolve) => socket.write(EMPTY, resolve))
      if (!socket.writable) return
      if (acknowledgements.outstanding === 0) break
      await delay(wait, undefined, { ref: socket.readableEnded })
    }
    socket.end()
    this.#silence = new Deadline(this.#setup.log.config.shutdownTimeout, () => socket.destroy())
  }

  /** @returns {string | undefined} why it ended, with what that cost */
  #account () {
    const { sink, resender, counters } = this.#setup
    const { errored } = this.#socket
    const { outstanding, hasSent } = this.#acknowledgements
    const cause = this.#death ?? (errored ? explainBreak(errored, this.#setup.endpoint) : undefined)
    /** @type {CloseReason} */
    const reason = this.#death ? 'unreachable' : errored ? 'reset' : 'ended'
    const bytes = outstanding + sink.inFlight

    sink.unconfirmed = undefined
    if (resender && (cause || this.#endedBy !== 'us')) {
      resender.lose(bytes, cause !== undefined)
      // The write in flight will be sent again too, so it is not lost.
      sink.pause()
      sink.unconfirmed = () => resender.owed
    } else if (outstanding > 0 || (reason === 'reset' && hasSent && sink.inFlight === 0)) {
      // A reset also throws away what the far end had acknowledged and not read, and nothing says how much that was.
      counters.drop('undelivered', { role: 'subscriber', peer: sink.peer, endpoint: sink.view.name, bytes: outstanding, cause })
    }
    if (sink.isConnected) sink.detach(reason, cause)
    return cause && bytes > 0 && !resender ? `${cause}; ${formatSize(bytes)} may not have arrived` : cause
  }
}

/**
 * @param {NodeJS.ErrnoException} error
 * @param {Endpoint} endpoint
 */
export function explainBreak (error, { greeting }) {
  if (error.code !== 'ECONNRESET' && error.code !== 'EPIPE') return causeOf(error)
  return `the far end reset the connection (${error.code}), as it does when it dies or refuses ${greeting ? 'the token in ?greeting' : 'a client'}`
}
