/** @import { Socket } from 'node:net' */
import { placeOf, readTable, unacknowledgedIn } from './tcp-table.js'

// The table is read in parts, and can miss a row while others come and go. Some sandboxes list nothing at all.
const MISSES = 3
// A larger table is read less often, which keeps the cost level: a second more for each 2,000 sockets.
const SHORTEST_INTERVAL = 1000
const TABLE_BYTES_PER_MILLISECOND = 300

/**
 * How much of what a sink was handed on one connection its host has been seen to acknowledge. It errs low, since the
 * kernel's queue also holds heartbeats, TLS records and part of the write in flight. Where the kernel does not tell,
 * what it has taken counts as acknowledged.
 */
export class Acknowledgements {
  /** Milliseconds until it is worth looking again. */
  interval = SHORTEST_INTERVAL

  #place
  #sent = 0
  #acknowledged = 0
  #misses = 0
  #shortfall = 0

  /** @param {Socket} socket */
  constructor (socket) {
    this.#place = placeOf(socket)
  }

  get hasSent () {
    return this.#sent > 0
  }

  get outstanding () {
    return this.#sent - this.#acknowledged
  }

  /** @param {number} bytes of the feed that the kernel has taken @param {number} shortfall by which its queue may understate them */
  add (bytes, shortfall = 0) {
    this.#shortfall = shortfall
    this.#sent += bytes
  }

  async look () {
    const [sent, shortfall] = [this.#sent, this.#shortfall]
    if (this.outstanding > 0) this.#note(sent, shortfall, this.#place ? await readTable(this.#place.file) : '')
  }

  /** @param {number} handedOver before the table was read @param {number} shortfall @param {string} table */
  #note (handedOver, shortfall, table) {
    const queued = this.#place ? unacknowledgedIn(table, this.#place.key) : 0
    this.interval = SHORTEST_INTERVAL + table.length / TABLE_BYTES_PER_MILLISECOND
    this.#misses = queued === undefined ? this.#misses + 1 : 0
    if (queued !== undefined || this.#misses > MISSES) this.#acknowledged = Math.max(this.#acknowledged, handedOver - (queued ? queued + shortfall : 0))
  }
}
