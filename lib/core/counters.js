/** @import { CloseReason, DropReason, Role } from '../public.js' */
import { EventEmitter } from 'node:events'

/** @type {DropReason[]} */
export const DROP_REASONS = [
  'line-too-long', 'unfinished-line', 'unfinished-budget', 'refused', 'overrun', 'not-allowed', 'no-subscriber',
  'skipped', 'too-old', 'undelivered', 'datagram-failed', 'cluster-down', 'cluster-gap', 'cluster-foreign'
]

/** @type {CloseReason[]} */
export const CLOSE_REASONS = [
  'ended', 'reset', 'shutdown', 'shutdown-timeout', 'max-lag', 'stalled', 'idle-timeout', 'splitter-error',
  'http-request', 'unfinished-budget', 'max-connections', 'not-allowed', 'bad-token', 'handshake-timeout',
  'tls-failed', 'foreign-site', 'bad-request', 'message-too-long'
]

/**
 * @typedef {object} Incident
 * @property {Role | 'client'} role
 * @property {string} peer
 * @property {number} [bytes] how much was lost
 * @property {string} [cause]
 * @property {import('../public.js').Policy} [policy]
 */

/**
 * Every counter. Whatever is counted by reason is also announced, for others to log or show.
 * @extends {EventEmitter<{
 *   open: [Incident], drop: [DropReason, Incident], close: [CloseReason, Incident], undelimited: [Incident]
 * }>}
 */
export class Ledger extends EventEmitter {
  bytesIn = 0
  bytesOut = 0
  delimitersAdded = 0
  opened = { publisher: 0, subscriber: 0 }
  drops = tally(DROP_REASONS, () => ({ count: 0, bytes: 0 }))
  closes = tally(CLOSE_REASONS, () => 0)

  /**
   * @param {Role} role
   * @param {string} peer
   */
  open (role, peer) {
    this.opened[role]++
    this.emit('open', { role, peer })
  }

  /**
   * @param {DropReason} reason
   * @param {Incident & { bytes: number }} incident
   */
  drop (reason, incident) {
    this.drops[reason].count++
    this.drops[reason].bytes += incident.bytes
    this.emit('drop', reason, incident)
  }

  /**
   * @param {CloseReason} reason
   * @param {Incident} incident
   */
  close (reason, incident) {
    this.closes[reason]++
    this.emit('close', reason, incident)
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
