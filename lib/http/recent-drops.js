/**
 * @import { CloseReason, DropReason } from '../public.js'
 * @import { Incident } from '../core/counters.js'
 * @import { Warning } from '../log/messages.js'
 * @import { Dependencies } from '../transports/transport.js'
 */
import { CLOSE_WARNINGS } from '../log/messages.js'

/** @typedef {{ key: string, reason: string, warning: Warning, last: Incident, time: number, count: number, bytes: number }} Row */

const MOST_ROWS = 20
// Anyone can be refused as often as they like, and must not push out what was really lost.
const MOST_REFUSALS = 10

/** @type {Set<string>} A client that is turned away comes back from another port. */
const REFUSALS = new Set([
  'bad-proxy', 'bad-request', 'bad-token', 'evicted', 'foreign-site', 'handshake-timeout', 'http-request', 'max-connections',
  'no-descriptors', 'not-allowed', 'not-authorized', 'tls-failed'
])

/** @type {Warning} The log has this loss in its line about the broken link, and so has no warning of its own for it. */
const SINK_LOSS = ({ who, size, bytes, cause }) => `${who} may have lost ${bytes ? `up to ${size}` : 'lines'}${cause ? `: ${cause}` : ''}`

/**
 * Keeps the last drops, cuts and refusals that the log would warn of, with repeats added up.
 * @param {Pick<Dependencies, 'counters' | 'log' | 'report'>} dependencies
 * @param {AbortSignal} signal stops it
 * @returns {(now: number) => object[]} lists them, newest first
 */
export function recordDrops ({ counters, log, report }, signal) {
  /** @type {Row[]} */
  const rows = []

  /** @param {string} reason @param {Incident} last @param {Warning} [warning] */
  function record (reason, last, warning) {
    if (!warning) return
    const key = `${reason} ${last.role} ${REFUSALS.has(reason) ? last.peer.replace(/[:#]\d+$/, '') : last.peer}`
    const index = rows.findIndex((row) => row.key === key)
    const [earlier] = index === -1 ? [] : rows.splice(index, 1)
    rows.unshift({ key, reason, warning, last, time: Date.now(), count: (earlier?.count ?? 0) + 1, bytes: (earlier?.bytes ?? 0) + (last.bytes ?? 0) })
    if (rows.length <= MOST_ROWS) return
    const refusals = rows.filter((row) => REFUSALS.has(row.reason))
    rows.splice(refusals.length > MOST_REFUSALS ? rows.indexOf(refusals[refusals.length - 1]) : MOST_ROWS, 1)
  }

  /** @param {DropReason} reason @param {Incident} incident */
  function onDrop (reason, incident) {
    const isSinkLoss = reason === 'undelivered' && report.config().endpoints.some(({ name, isSink }) => isSink && name === incident.endpoint)
    record(reason, incident, isSinkLoss ? SINK_LOSS : log.dropWarning(reason))
  }

  const onClose = (/** @type {CloseReason} */ reason, /** @type {Incident} */ incident) => record(reason, incident, CLOSE_WARNINGS[reason])
  counters.on('drop', onDrop).on('close', onClose)
  signal.addEventListener('abort', () => counters.off('drop', onDrop).off('close', onClose))

  return (now) => rows.map(({ reason, warning, last, time, count, bytes }) => {
    const { role, peer: address, endpoint } = last
    return { reason, role, address, endpoint, count, bytes, ageMs: now - time, message: log.describe(warning, last) }
  })
}
