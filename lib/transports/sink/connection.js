/**
 * @import { Counters } from '../../core/counters.js'
 * @import { Subscriber } from '../../core/subscriber.js'
 * @import { Endpoint } from '../../options/endpoint.js'
 * @import { ResendWindow } from './resend-window.js'
 * @import { Connection, Ending, SinkOutlet, SinkProgress } from '../transport.js'
 */
import { Deadline } from '../../core/deadline.js'
import { messagesOf } from '../../core/lines.js'
import { formatSize } from '../../options/units.js'
import { Throttle } from './throttle.js'
import { offsetAfter, SentLines } from './sent-lines.js'

// With a store, a write that a shutdown cuts short is repeated whole by the next run.
const LONGEST_STORED_WRITE = 64 * 1024

/**
 * Sends a sink's lines to an outlet, and works out at its end what must be sent again and what is lost.
 * @implements {Connection}
 */
export class SinkConnection {
  #subscriber
  #window
  #endpoint
  #counters
  /** @type {Throttle | undefined} */
  #throttle
  #sent
  /**
   * `#inFlight` copies `subscriber.inFlight`, which `close` resets. `#unread` is the bytes of earlier writes that the
   * far end did not get.
   */
  #inFlight = 0
  #unread = 0
  #isOver = false
  #isComplete = false
  #onProven = () => {}
  /** @type {NodeJS.Timeout | undefined} */
  #nextLook
  /** @type {Deadline | undefined} */
  #leaving

  /**
   * @param {SinkOutlet} outlet
   * @param {Subscriber} subscriber
   * @param {ResendWindow} window
   * @param {Endpoint} endpoint
   * @param {Counters} counters
   */
  constructor (outlet, subscriber, window, endpoint, counters) {
    this.outlet = outlet
    this.#subscriber = subscriber
    this.#window = window
    this.#endpoint = endpoint
    this.#counters = counters
    this.#sent = new SentLines(subscriber.cursor.position, subscriber.cursor.feed.limits.delimiter)
  }

  get place () {
    const { keptFrom, position } = this.#subscriber.cursor
    if (this.#endpoint.resend && !this.#isComplete) return Math.min(keptFrom, position)
    return this.#inFlight + this.#unread > 0 ? this.#sent.startOfLast(this.#inFlight + this.#unread, this.#inFlight) : position
  }

  /** @param {() => void} connected @returns {Promise<Ending>} */
  async run (connected) {
    const { outlet } = this
    if (outlet.isUnproven) this.#onProven = connected
    else connected()
    this.#window.begin()
    this.reconfigure(this.#endpoint)
    this.#lookLater()
    this.#subscriber.attach(outlet, this.#take)

    const ending = await outlet.closed
    this.#isOver = true
    this.#throttle?.stop()
    this.#leaving?.clear()
    clearTimeout(this.#nextLook)
    return ending
  }

  /** @param {Endpoint} endpoint */
  reconfigure (endpoint) {
    const { rate, resend, delimiter } = this.#endpoint = endpoint
    this.outlet.reconfigure?.(endpoint)
    const { cursor } = this.#subscriber
    if (rate !== this.#throttle?.rate) {
      this.#throttle?.stop()
      this.#throttle = rate ? new Throttle(rate, delimiter, () => this.#subscriber.skipStale()) : undefined
    }
    if (cursor.keptFrom === Infinity) this.#window.restart()
    if (resend || this.outlet.recall !== undefined) cursor.keepFrom(0)
    else cursor.keepNothing()
    this.#subscriber.catchUp()
  }

  /** Ends it in good order, so that the next connection can go on from the next line. */
  leave () {
    this.outlet.end()
    this.#leaving ??= new Deadline(this.#endpoint.shutdownTimeout, async () => {
      // What has arrived by now is no loss.
      await this.outlet.acknowledgements?.look()
      if (!this.#isOver) this.outlet.close('shutdown-timeout')
    })
  }

  /**
   * Moves the subscriber to where its next connection starts, and counts what is lost. Say that it was sent up to
   * position 100, of which the last 30 bytes are missing. If it goes back to 60, nothing is lost. If only the lines from
   * 80 on are still kept, 10 bytes are lost. If it does not go back, all 30 are.
   * @param {Ending} ending @returns {string | undefined} the cause, and its cost
   */
  account ({ reason, cause, unread, unconfirmed = 0, isInDoubt, isComplete }) {
    const subscriber = this.#subscriber
    this.#isComplete = Boolean(isComplete)
    // A socket that is closed in the middle of a write is reset, which discards what the kernel held.
    this.#unread = unread ?? (this.#inFlight > 0 ? unconfirmed : 0)
    if (subscriber.isClosed) return undefined
    const { cursor, inFlight } = subscriber
    const missing = inFlight + (unread ?? unconfirmed)
    const arrivedEnd = this.#sent.startOfLast(missing, inFlight)
    const resends = Boolean(this.#endpoint.resend) && !isComplete

    if (unread !== undefined) cursor.keepFrom(arrivedEnd)
    const resumeAt = resends || unread !== undefined ? Math.min(cursor.keptFrom, cursor.position) : cursor.position
    const lost = Math.min(missing, Math.max(0, resumeAt - arrivedEnd))
    if (lost > 0 || (isInDoubt && !resends)) subscriber.drop('undelivered', lost, cause)

    // Part of the write in flight may have arrived, and it will all be counted as resent.
    if (resends) subscriber.progressed(inFlight)
    const repeatsEnd = this.#window.end({ arrivedEnd, sentEnd: this.#sent.startOfLast(subscriber.inFlight, inFlight), hasBroken: resends && cause !== undefined })
    subscriber.detach(reason, { cause, resumeAt, repeatsEnd: resends ? repeatsEnd : 0 })
    return cause && lost > 0 ? `${cause}; ${formatSize(lost)} may not have arrived` : cause
  }

  /** @param {Buffer} lines @param {number} position */
  #take = (lines, position) => {
    if (this.outlet.isEnding) return 0
    const { archive, limits } = this.#subscriber.cursor.feed
    if (archive) lines = messagesOf(lines, LONGEST_STORED_WRITE, limits)
    let kept = this.#subscriber.select(lines, position)
    if (kept.length === 0) {
      this.#window.noteWrite(position, lines.length)
      return lines.length
    }
    const allowed = this.#throttle?.allow(kept) ?? kept.length
    if (allowed === 0) return 0
    if (allowed < kept.length) [lines, kept] = [lines.subarray(0, offsetAfter(lines, kept, allowed, this.#endpoint.delimiter)), kept.subarray(0, allowed)]

    this.#counters.bytesResent += Math.min(kept.length, this.#window.noteWrite(position, lines.length))
    this.#keepRecalled(position)
    this.#sent.add(position, lines, kept)
    this.#subscriber.send(kept, position, this.#progress)
    this.#inFlight = this.#subscriber.inFlight
    return lines.length
  }

  /** @type {SinkProgress} A write that is confirmed late must not be taken for one on the next connection. */
  #progress = {
    written: () => {
      if (this.#isOver) return
      this.#onProven()
      this.#onProven = () => {}
      this.#inFlight = 0
      this.#keepRecalled(this.#sent.end)
      this.#subscriber.cursor.gatherUpTo(this.outlet.gather ?? 0)
      this.#subscriber.written()
    },
    progressed: (bytes = 0) => {
      if (this.#isOver) return
      this.#inFlight = Math.max(0, this.#inFlight - bytes)
      this.#subscriber.progressed(bytes)
    },
    dropInFlight: (...drop) => { if (!this.#isOver && !this.#subscriber.isClosed) this.#subscriber.dropInFlight(...drop) }
  }

  /** @param {number} position up to which the outlet has finished writing */
  #keepRecalled (position) {
    const { recall } = this.outlet
    if (recall !== undefined && !this.#subscriber.isClosed) this.#subscriber.cursor.keepFrom(position - recall)
  }

  #lookLater () {
    const { acknowledgements } = this.outlet
    if (!acknowledgements) return
    this.#nextLook = setTimeout(async () => {
      const since = performance.now()
      await acknowledgements.look()
      if (this.#isOver || this.#subscriber.isClosed) return
      const { resend } = this.#endpoint
      if (resend) this.#window.noteAcknowledged(this.#sent.startOfLast(this.#inFlight + acknowledgements.outstanding, this.#inFlight), since, resend)
      this.#lookLater()
    }, acknowledgements.interval).unref()
  }
}
