/** @import { CloseReason, DropReason, Link, Role } from '../public.js' */
import { EventEmitter } from 'node:events'

/** @type {DropReason[]} */
export const DROP_REASONS = [
  'line-too-long', 'unfinished-line', 'unfinished-budget', 'refused', 'overrun', 'not-allowed', 'no-subscriber',
  'skipped', 'too-old', 'undelivered', 'datagram-failed', 'cluster-down', 'cluster-gap', 'cluster-foreign',
  'bad-frame', 'duplicate', 'filtered', 'too-long-to-filter',
  'gap', 'store-failed'
]

/** @type {CloseReason[]} */
export const CLOSE_REASONS = [
  'ended', 'reset', 'shutdown', 'shutdown-timeout', 'max-lag', 'stalled', 'idle-timeout', 'splitter-error',
  'http-request', 'unfinished-budget', 'max-connections', 'not-allowed', 'bad-token', 'handshake-timeout',
  'tls-failed', 'foreign-site', 'bad-request', 'message-too-long', 'write-error', 'unreachable',
  'no-descriptors', 'bad-proxy', 'not-authorized', 'evicted', 'revoked'
]

/**
 * @typedef {object} Incident
 * @property {Role | 'client'} role
 * @property {string} peer
 * @property {string} [endpoint] the name of its address
 * @property {number} [bytes] how much was lost
 * @property {string} [cause]
 * @property {unknown} [error] what was thrown, if anything
 * @property {import('../public.js').Policy} [policy]
 */

/** @typedef {'no-delimiter' | 'backpressure'} Notice nothing is lost yet, but the operator should know */

/**
 * Every counter. Whatever is counted by reason is also announced, for others to log or show. That happens on the
 * next tick, so that no listener runs in the middle of a flush.
 * @extends {EventEmitter<{
 *   open: [Incident], drop: [DropReason, Incident], close: [CloseReason, Incident], notice: [Notice, Incident],
 *   link: [Link]
 * }>}
 */
export class Counters extends EventEmitter {
  /** When counting began, by `performance.now()`. */
  since = performance.now()
  bytesIn = 0
  bytesOut = 0
  bytesResent = 0
  delimitersAdded = 0
  opened = { publisher: 0, subscriber: 0 }
  drops = tally(DROP_REASONS, () => ({ count: 0, bytes: 0 }))
  closes = tally(CLOSE_REASONS, () => 0)
  /** @type {Map<string, number>} bytes, by the name of an address */
  droppedAt = new Map()
  /**
   * @type {Map<string, { lines: number, first: number, last: number, hasKept: boolean }>} by address, what its source
   *   filter has rejected since it last kept a line
   */
  filters = new Map()

  /** @type {(() => void)[]} */
  #unannounced = []

  /** @param {Incident & { role: Role }} incident */
  open (incident) {
    this.opened[incident.role]++
    this.#later(() => this.emit('open', incident))
  }

  /** @param {DropReason} reason @param {Incident & { bytes: number }} incident */
  drop (reason, incident) {
    this.add(reason, 1, incident.bytes, incident.endpoint)
    this.#later(() => this.emit('drop', reason, incident))
  }

  /**
   * Counts without an announcement: more of a drop that was announced, or what the caller logs itself.
   * @param {DropReason} reason
   * @param {number} count
   * @param {number} bytes
   * @param {string} [endpoint] the name of the address whose loss it is
   */
  add (reason, count, bytes, endpoint) {
    if (endpoint !== undefined) this.droppedAt.set(endpoint, (this.droppedAt.get(endpoint) ?? 0) + bytes)
    this.drops[reason].count += count
    this.drops[reason].bytes += bytes
  }

  /** @param {CloseReason} reason @param {Incident} incident */
  close (reason, incident) {
    this.closes[reason]++
    this.#later(() => this.emit('close', reason, incident))
  }

  /** Forgets the figures of addresses that a reload has removed. @param {string[]} names of those that are left */
  keepOnly (names) {
    for (const figures of [this.droppedAt, this.filters]) {
      for (const name of figures.keys()) if (!names.includes(name)) figures.delete(name)
    }
  }

  /** @param {Notice} notice @param {Incident} incident */
  notice (notice, incident) {
    this.#later(() => this.emit('notice', notice, incident))
  }

  /** @param {Link} link has connected, or lost its connection */
  link (link) {
    this.#later(() => this.emit('link', link))
  }

  /** Announces now what would be announced on the next tick. */
  announce () {
    for (const emit of this.#unannounced.splice(0)) emit()
  }

  /** @param {() => void} emit */
  #later (emit) {
    if (this.#unannounced.push(emit) === 1) process.nextTick(() => this.announce())
  }
}

/**
 * @template {string} Reason
 * @template Count
 * @param {Reason[]} reasons
 * @param {() => Count} zero
 */
function tally (reasons, zero) {
  return /** @type {Record<Reason, Count>} */ (Object.fromEntries(reasons.map((reason) => [reason, zero()])))
}
