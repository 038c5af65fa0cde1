// Keepalive finds a peer that has vanished only while nothing is unacknowledged. Otherwise the kernel retransmits for
// a quarter of an hour. A slow peer differs from a dead one in that it answers, if only to say that it has no room.
// Only Linux shows that. Elsewhere the kernel's own limit on retransmissions applies.
/**
 * @import { Socket } from 'node:net'
 * @import { Subscriber } from '../../core/subscriber.js'
 * @import { TableRow } from './tcp-table.js'
 */
import { noteMember } from '../../security/members.js'
import { placeOf, readTable, sendingIn, unansweredIn, unreadIn } from './tcp-table.js'

const SWEEP_INTERVAL = 5000
// Keepalive can take 32 s before a write puts an end to it, and the two together must stay under a minute.
const SILENT_SWEEPS = 5
const CAUSE = `it acknowledged nothing for ${(SILENT_SWEEPS - 1) * SWEEP_INTERVAL / 1000} s`

// The kernel gives one of these when it gives up itself.
const UNREACHABLE = ['ETIMEDOUT', 'EHOSTUNREACH', 'ENETUNREACH', 'EHOSTDOWN']

/** @typedef {(cause: string, unacknowledged: number) => void} OnDead */

/**
 * @typedef {object} Watch
 * @property {OnDead} onDead
 * @property {{ lastWrite: number, inFlight: number, progressed?: () => void }} writes by the clock, and in bytes
 * @property {number} [unread] bytes that the kernel held for it at the last sweep
 * @property {number} settledAt all that was written before this time has been acknowledged
 * @property {number} emptyAt start time of the last sweep, if that found this socket's send queue empty; otherwise -Infinity
 * @property {TableRow | null} [place]
 */

/** @type {Map<Socket, Watch>} */
const watched = new Map()
/** @type {Map<string, { tries: number, sweeps: number }>} by a socket's key in the table */
let suspects = new Map()
/** @type {NodeJS.Timeout | undefined} */
let timer

/**
 * Closes a subscriber as `unreachable` if its host vanishes, and counts what that had not acknowledged.
 * @param {Socket} socket
 * @param {Subscriber} subscriber
 */
export function watchPeer (socket, subscriber) {
  noteMember(socket, subscriber)
  whenDead(socket, subscriber, (cause, unacknowledged) => {
    subscriber.close('unreachable', cause, Math.min(unacknowledged, subscriber.bytes))
    socket.destroy()
  })
}

/** @param {Socket} socket @param {Watch['writes']} writes @param {OnDead} onDead */
export function whenDead (socket, writes, onDead) {
  if (socket.destroyed) return
  watched.set(socket, { onDead, writes, settledAt: -Infinity, emptyAt: -Infinity })
  socket.prependListener('error', onError).on('close', forget)
  timer ??= setInterval(sweep, SWEEP_INTERVAL).unref()
}

/**
 * @this {Socket}
 * @param {NodeJS.ErrnoException} error
 */
function onError ({ code = '' }) {
  if (UNREACHABLE.includes(code)) watched.get(this)?.onDead(`it stopped answering (${code})`, 0)
}

/** @this {Socket} */
function forget () {
  watched.delete(this)
  if (watched.size > 0) return
  clearInterval(timer)
  timer = undefined
  suspects.clear()
}

/** @returns {Promise<Map<object, number>>} the bytes that have been written and not yet read, by whoever wrote them */
export async function heldByKernel () {
  const unread = unreadInAll(await readTablesOf([...watched]))
  const held = new Map()
  for (const { place, writes } of watched.values()) if (place) held.set(writes, unread.get(place.key) ?? 0)
  return held
}

/** @param {[Socket, Watch][]} sockets */
function readTablesOf (sockets) {
  /** @type {Set<string>} */
  const files = new Set()
  for (const [socket, watch] of sockets) {
    if (watch.place === undefined) watch.place = placeOf(socket) ?? null
    if (watch.place) files.add(watch.place.file)
  }
  return Promise.all([...files].map(readTable))
}

/** One read of each table serves all sockets. There is none while no socket may have unacknowledged bytes. */
export async function sweep () {
  const inDoubt = [...watched].filter(([, { writes, settledAt }]) => writes.inFlight > 0 || writes.lastWrite >= settledAt)
  const since = performance.now()
  const tables = await readTablesOf(inDoubt)
  const watches = inDoubt.map(([, watch]) => watch)
  noteSettled(watches, tables, since)
  noteProgress(watches.filter(({ writes }) => writes.inFlight > 0), tables)
  closeDead(tables)
}

/** @param {Watch[]} watches @param {string[]} tables @param {number} since when their reading began */
function noteSettled (watches, tables, since) {
  const sending = new Set(tables.flatMap(sendingIn))
  for (const watch of watches) {
    const isEmpty = !watch.place || !sending.has(watch.place.key)
    // It takes two in a row, since a table can miss a row while others come and go.
    if (isEmpty) watch.settledAt = watch.emptyAt
    watch.emptyAt = isEmpty ? since : -Infinity
  }
}

/**
 * The kernel takes more of a write only after about 1.5 MB have been read, so a very slow reader would look stalled.
 * Its queue shows much smaller steps. That takes two sweeps, so it does not help under a `stallTimeout` of a few seconds.
 * @param {Watch[]} writing @param {string[]} tables
 */
function noteProgress (writing, tables) {
  if (writing.length === 0) return
  const queues = unreadInAll(tables)
  for (const watch of writing) {
    const unread = watch.place ? queues.get(watch.place.key) : undefined
    if (unread === undefined) continue
    if (unread !== (watch.unread ?? unread)) watch.writes.progressed?.()
    watch.unread = unread
  }
}

/** @param {string[]} tables */
function unreadInAll (tables) {
  return new Map(tables.flatMap((table) => [...unreadIn(table)]))
}

/** @param {string[]} tables */
function closeDead (tables) {
  const unanswered = new Map(tables.flatMap((table) => [...unansweredIn(table)]))
  const earlier = suspects
  suspects = new Map()
  for (const { place, onDead } of watched.values()) {
    const row = place && unanswered.get(place.key)
    if (!row) continue
    // An answer sets the kernel's count back.
    const before = earlier.get(place.key)
    const sweeps = before && row.tries >= before.tries ? before.sweeps + 1 : 1
    // Probes of a closed window can be minutes apart, and one may just be lost.
    if (sweeps >= SILENT_SWEEPS && row.tries > 1) onDead(CAUSE, row.bytes)
    else suspects.set(place.key, { tries: row.tries, sweeps })
  }
}
