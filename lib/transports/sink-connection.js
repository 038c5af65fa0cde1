/**
 * @import { Counters } from '../core/counters.js'
 * @import { Subscriber } from '../core/subscriber.js'
 * @import { Endpoint } from '../options/endpoint.js'
 * @import { ResendWindow } from './resend.js'
 * @import { Ending, SinkOutlet, SinkProgress } from './transport.js'
 */
import { Deadline } from '../core/deadline.js'
import { formatSize } from '../options/units.js'
import { Throttle } from './rate.js'

/** Sends a sink's lines on one connection, and works out at its end what must be sent again and what is lost. */
export class SinkConnection {
  #subscriber
  #window
  #endpoint
  #counters
  /** @type {Throttle | undefined} */
  #throttle
  /** The position after its last write. */
  #sentEnd
  #isOver = false
  #onProven = () => {}
  /** @type {NodeJS.Timeout | undefined} */
  #nextLook
  /** @type {Deadline | undefined} */
  #leaving

  /** @param {SinkOutlet} outlet @param {Subscriber} subscriber @param {ResendWindow} window @param {Endpoint} endpoint @param {Counters} counters */
  constructor (outlet, subscriber, window, endpoint, counters) {
    this.outlet = outlet
    this.#subscriber = subscriber
    this.#window = window
    this.#endpoint = endpoint
    this.#counters = counters
    this.#sentEnd = subscriber.cursor.position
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
    this.#leaving ??= new Deadline(this.#endpoint.shutdownTimeout, () => this.outlet.close('shutdown-timeout'))
  }

  /**
   * Moves the subscriber to where its next connection starts, and counts what is lost. Say that it was sent up to
   * position 100, of which the last 30 bytes are missing. If it goes back to 60, nothing is lost. If only the lines from
   * 80 on are still kept, 10 bytes are lost. If it does not go back, all 30 are.
   * @param {Ending} ending @returns {string | undefined} the cause, and its cost
   */
  account ({ reason, cause, unread, unconfirmed = 0, isInDoubt, isComplete }) {
    const subscriber = this.#subscriber
    if (subscriber.isClosed) return undefined
    const { cursor, inFlight } = subscriber
    const missing = inFlight + (unread ?? unconfirmed)
    const arrivedEnd = this.#sentEnd - missing
    const resends = Boolean(this.#endpoint.resend) && !isComplete

    if (unread !== undefined) cursor.keepFrom(arrivedEnd)
    const resumeAt = resends || unread !== undefined ? Math.min(cursor.keptFrom, cursor.position) : cursor.position
    const lost = missing - Math.max(0, this.#sentEnd - Math.max(resumeAt, arrivedEnd))
    if (lost > 0 || (isInDoubt && !resends)) subscriber.drop('undelivered', lost, cause)

    // Part of the write in flight may have arrived, and it will all be counted as resent.
    if (resends) subscriber.progressed(inFlight)
    const repeatsEnd = this.#window.end({ arrivedEnd, sentEnd: this.#sentEnd - subscriber.inFlight, hasBroken: resends && cause !== undefined })
    subscriber.detach(reason, { cause, resumeAt, repeatsEnd: resends ? repeatsEnd : 0 })
    return cause && lost > 0 ? `${cause}; ${formatSize(lost)} may not have arrived` : cause
  }

  /** @param {Buffer} lines @param {number} position */
  #take = (lines, position) => {
    if (this.outlet.isEnding) return 0
    if (this.#throttle) lines = lines.subarray(0, this.#throttle.allow(lines))
    if (lines.length === 0) return 0

    this.#counters.countResent(this.#window.noteWrite(position, lines.length))
    this.#keepRecalled(position)
    this.#sentEnd = position + lines.length
    this.#subscriber.send(lines, position, this.#progress)
    return lines.length
  }

  /** @type {SinkProgress} A write that is confirmed late must not be taken for one on the next connection. */
  #progress = {
    written: () => {
      if (this.#isOver) return
      this.#onProven()
      this.#onProven = () => {}
      this.#keepRecalled(this.#sentEnd)
      this.#subscriber.cursor.gatherUpTo(this.outlet.gather ?? 0)
      this.#subscriber.written()
    },
    progressed: (bytes) => { if (!this.#isOver) this.#subscriber.progressed(bytes) },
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
      if (resend) this.#window.noteAcknowledged(this.#sentEnd - this.#subscriber.inFlight - acknowledgements.outstanding, since, resend)
      this.#lookLater()
    }, acknowledgements.interval).unref()
  }
}
