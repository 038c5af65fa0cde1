/**
 * @import { Socket } from 'node:net'
 * @import { Outlet, Subscriber } from '../../core/subscriber.js'
 * @import { Dependencies } from '../index.js'
 */
import { setTimeout as delay } from 'node:timers/promises'

const THROTTLED_WAIT = 2

/**
 * `?resend`: keeps the lines that a sink may not have passed on, and sends them first on its next connection. It is
 * one more reader of the feed, so those lines are not copied, and are no part of the sink's lag.
 */
export class Resender {
  /** The backlog is kept from here on. */
  position

  /** Where the sink was last handed lines up to, on any connection and on this one. */
  #end
  #sent
  /** What lies before this was acknowledged, and before this has been passed on too. */
  #acknowledged
  #passedOn
  /** @type {{ time: number, position: number }[]} how far this connection had been acknowledged by then */
  #marks = []
  #lastLook = 0
  #hasBroken = false
  #sink
  #settings
  #counters
  #log

  /**
   * @param {Subscriber} sink
   * @param {{ duration: number, maxLag: number, delimiter: number }} settings
   * @param {Pick<Dependencies, 'counters' | 'log'>} dependencies
   */
  constructor (sink, settings, { counters, log }) {
    this.position = this.#end = this.#sent = this.#acknowledged = this.#passedOn = sink.position
    this.#sink = sink
    this.#settings = settings
    this.#counters = counters
    this.#log = log
    sink.view.feed.readers.add(this)
  }

  /** Bytes that the next connection should get again. */
  get owed () {
    return this.#end - Math.min(this.#acknowledged, Math.max(this.position, this.#passedOn))
  }

  /** Lets go of what is further back than `--max-lag`. */
  catchUp () {
    const { view } = this.#sink
    const { maxLag } = this.#settings
    if (view.feed.backlog.end - this.position > maxLag) this.position = view.startOfNewest(maxLag)
  }

  /**
   * @param {Outlet} outlet
   * @returns {Outlet} the same, with its writes noted
   */
  follow (outlet) {
    return {
      copies: outlet.copies,
      end: outlet.end,
      close: outlet.close,
      write: (lines, position) => {
        if (position === undefined) return outlet.write(lines)
        // The sink has skipped, and what it skipped is not to be sent after all.
        if (position !== this.#end) this.position = Math.max(this.position, position)
        this.#end = this.#sent = position + lines.length
        return outlet.write(lines, position)
      }
    }
  }

  /**
   * @param {number} outstanding bytes of this connection that were not acknowledged at a look just now
   * @param {number} since when that look began
   */
  note (outstanding, since) {
    const position = this.#sent - outstanding
    // The acknowledgement may have come just after the look before, and the host may have died just after that.
    const safe = this.#lastLook - this.#settings.duration
    this.#lastLook = since
    if (position <= (this.#marks.at(-1)?.position ?? this.#passedOn)) return
    this.#acknowledged = Math.max(this.#acknowledged, position)
    this.#marks.push({ time: performance.now(), position })
    while (this.#marks[0].time <= safe) this.#passedOn = /** @type {{ position: number }} */ (this.#marks.shift()).position
    if (this.#passedOn > this.position) this.#keepFromLineAt(this.#passedOn)
  }

  /**
   * @param {number} outstanding bytes that the connection left unacknowledged
   * @param {boolean} hasBroken rather than ended in good order
   */
  lose (outstanding, hasBroken) {
    this.#acknowledged = Math.max(this.#acknowledged, this.#sent - outstanding)
    this.#hasBroken ||= hasBroken
    this.#marks = []
  }

  /**
   * Resolves when a new connection has been handed all that is kept, or can take no more.
   * @param {Socket} socket
   */
  async resend (socket) {
    const sink = this.#sink
    const { view } = sink
    this.#lastLook = performance.now()
    this.#sent = Math.min(this.#passedOn, this.position)
    this.position = Math.max(this.position, view.freshFrom)

    while (this.#sent < this.#end && socket.writable && !socket.readableEnded && !sink.isClosed) {
      if (this.#sent < this.position) {
        this.#skipTo(Math.min(this.position, this.#end))
        continue
      }
      const kept = view.feed.backlog.read(this.#sent).subarray(0, this.#end - this.#sent)
      view.feed.backlog.keep(this.#sent)
      const length = await this.#write(socket, kept)
      this.#sent += length
      this.#counters.bytesResent += length
      if (length > 0) sink.count(length)
    }
  }

  close () {
    this.#sink.view.feed.readers.delete(this)
  }

  /** @param {number} target an acknowledgement can end in mid-line */
  #keepFromLineAt (target) {
    const { backlog } = this.#sink.view.feed
    while (this.position < target) {
      const lines = backlog.read(this.position)
      if (this.position + lines.length > target) {
        this.position += lines.lastIndexOf(this.#settings.delimiter, target - this.position - 1) + 1
        return
      }
      this.position += lines.length
    }
  }

  /**
   * @param {Socket} socket
   * @param {Buffer} kept
   * @returns {Promise<number>} how many of those bytes went, at the sink's rate
   */
  async #write (socket, kept) {
    const lines = this.#sink.view.throttle?.(kept, this.#sink) ?? kept
    if (lines.length === 0) return delay(THROTTLED_WAIT, 0)
    return new Promise((resolve) => socket.write(lines, (error) => resolve(error ? 0 : lines.length)))
  }

  /** @param {number} position before which lines that should be sent again are no longer kept */
  #skipTo (position) {
    const { peer, view } = this.#sink
    const bytes = Math.max(0, position - Math.max(this.#sent, this.#acknowledged))
    if (position > view.freshFrom && (bytes > 0 || this.#hasBroken)) {
      const cause = 'the lines of its ?resend no longer fitted in --max-lag; raise that'
      const incident = { role: /** @type {const} */ ('subscriber'), peer, endpoint: view.name, bytes, cause }
      this.#counters.drop('undelivered', incident)
      this.#log.warn(`resending to ${peer}`, { reason: 'undelivered', incident, describe: () => `sink ${peer} may have lost lines: ${cause}` })
    }
    this.#hasBroken = false
    this.#sent = this.#passedOn = position
    this.#acknowledged = Math.max(this.#acknowledged, position)
  }
}
