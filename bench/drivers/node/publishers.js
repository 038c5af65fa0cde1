import { PROTOCOLS } from '../protocols/index.js'
import { connectAll, failOnClose } from './connect.js'
import { createSource, frame } from './sources.js'
import { createHistogram, now } from './stamps.js'

// A timer can fire this late, so a line that is due sooner is awaited by polling.
const TIMER_SLACK_MS = 2

/** All the publishers of a run. They take turns to write. */
export class Publishers {
  lines = 0
  lineBytes = 0
  deliveredBytes = 0
  isStopped = false
  /** How long after it was due each write was made, in microseconds. */
  lateness = createHistogram()

  #job
  #protocol
  #source
  #turn = 0
  #windowStart = 0
  /** @type {import('node:net').Socket[]} */
  #sockets = []

  /** @param {import('../index.js').Job} job */
  constructor (job) {
    /** The most lines to have published. */
    this.quota = job.workload.metered ? 0 : Infinity
    this.#job = job
    this.#protocol = PROTOCOLS[job.protocol]
    this.#source = createSource(job.workload, this.#protocol)
  }

  async connect () {
    const clients = Array(this.#job.workload.publishers).fill({ onClose: failOnClose('publisher') })
    this.#sockets = await connectAll(this.#job.pub, clients, this.#protocol.publisherGreeting)
  }

  /**
   * Publishes an uncounted line. It starts like the others, so that it passes the same filters.
   * The publisher that connected last sends it, so its arrival also shows that all were accepted.
   * @param {string} marker
   */
  sendMarker (marker) {
    this.#sockets.at(-1)?.write(frame([this.#source.example + marker], this.#protocol).bytes)
  }

  /**
   * Bytes are all that subscribers count; the mean size so far turns them into lines.
   * @param {number} bytes
   */
  linesIn (bytes) {
    return this.lines === 0 ? 0 : Math.floor(bytes / this.deliveredBytes * this.lines + 1e-3)
  }

  /**
   * Gives each publisher at most one turn, so that reading is never starved.
   * @param {number} received bytes, at the slowest subscriber
   * @returns {boolean} whether the window is still open
   */
  fillWindow (received) {
    const { window, linesPerWrite, subscribers, metered } = this.#job.workload
    const arrived = subscribers > 0 ? this.linesIn(Math.min(received, this.deliveredBytes)) : Infinity
    if (!metered || arrived >= this.lines) this.#windowStart = arrived
    const limit = Math.min(this.#windowStart + window, this.quota) - linesPerWrite
    for (let turn = 0; turn < this.#sockets.length && this.lines <= limit; turn++) this.#takeTurn(0)
    return this.lines <= limit && !this.isStopped
  }

  /** @param {number} rate lines per second */
  keepRate (rate) {
    const interval = 1e6 * this.#job.workload.linesPerWrite / rate
    let due = now()
    const publishDue = () => {
      for (let turn = 0; turn < this.#sockets.length && due <= now(); turn++) {
        if (!this.#takeTurn(due)) continue
        this.lateness.recordValue(Math.round(now() - due))
        due += interval
      }
      if (this.isStopped) return
      const wait = (due - now()) / 1000 - TIMER_SLACK_MS
      if (wait > 0) setTimeout(publishDue, wait)
      else setImmediate(publishDue)
    }
    publishDue()
  }

  stop () {
    this.isStopped = true
    for (const publisher of this.#sockets.keys()) {
      const write = this.#source.last?.(publisher)
      if (write) this.#send(publisher, write)
    }
  }

  /** @param {number} due @returns {boolean} whether the publisher could write */
  #takeTurn (due) {
    const publisher = this.#turn++ % this.#sockets.length
    if (this.isStopped || this.#sockets[publisher].writableLength > 0) return false
    this.#send(publisher, this.#source.next(publisher, due))
    return true
  }

  /** @param {number} publisher @param {import('./sources.js').Write} write */
  #send (publisher, write) {
    this.#sockets[publisher].write(write.bytes)
    this.lines += write.lines
    this.lineBytes += write.lineBytes
    this.deliveredBytes += write.deliveredBytes
  }
}
