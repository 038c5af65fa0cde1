// Node cannot ask a socket what its peer has acknowledged. Linux lists that for every socket, in a table for each family.
/** @import { Socket } from 'node:net' */
import { readSync } from 'node:fs'
import { open } from 'node:fs/promises'
import { endianness } from 'node:os'
import { TURN } from '../../core/turns.js'
import { bytesOfIp } from '../../network.js'

/** @typedef {{ file: string, key: string }} TableRow where a socket is listed */

// Both addresses, state, tx_queue:rx_queue, timer, retransmissions, uid, unanswered probes. Only rows with a timer
// for retransmitting or for probing a closed window match, and few have one.
const WAITING_ROW = /: (\S+ \S+) \w\w (\w{8}):\w{8} 0[134]:\w+ (\w{8}) +\d+ +(\d+)/g

// Both addresses, of a row whose tx_queue is not empty.
const SENDING_ROW = /: (\S+ \S+) \w\w (?!0{8})\w{8}:/g

// The same, with both queues, if either is not empty.
const QUEUED_ROW = /: (\S+) (\S+) \w\w (?!0{8}:0{8})(\w{8}):(\w{8})/g

const READ_SIZE = 64 * 1024
// Milliseconds for which a table may be read without a break.
const LONGEST_READING = 20

/** @type {Map<string, Promise<string>>} */
const reads = new Map()

/**
 * @param {Socket} socket
 * @returns {TableRow | undefined} none for a Unix socket or a closed one, or on another system
 */
export function placeOf ({ localAddress, localPort, remoteAddress, remotePort }) {
  if (process.platform !== 'linux' || !localAddress || !localPort || !remoteAddress || !remotePort) return
  const file = localAddress.includes(':') ? '/proc/self/net/tcp6' : '/proc/self/net/tcp'
  return { file, key: `${asListed(localAddress, localPort)} ${asListed(remoteAddress, remotePort)}` }
}

/**
 * @param {string} file
 * @returns {Promise<string>} empty if it cannot be read. Those who ask in the same turn share one read.
 */
export function readTable (file) {
  let read = reads.get(file)
  if (!read) {
    reads.set(file, read = readWhole(file).catch(() => ''))
    // A later caller may have written since, and needs a table that shows it.
    process.nextTick(() => reads.delete(file))
  }
  return read
}

/**
 * @param {string} table
 * @param {string} key
 * @returns {number | undefined} bytes that the kernel has taken and the peer has not acknowledged, if it is listed
 */
export function unacknowledgedIn (table, key) {
  const at = table.indexOf(key)
  const queueAt = at + key.length + ' 01 '.length
  return at < 0 ? undefined : parseInt(table.slice(queueAt, queueAt + 8), 16)
}

/** @param {string} table @returns {string[]} the keys of the sockets that have unacknowledged bytes */
export function sendingIn (table) {
  return Array.from(table.matchAll(SENDING_ROW), ([, key]) => key)
}

/**
 * @param {string} table
 * @returns {Map<string, number>} by key: what is unacknowledged, and what a peer on this machine has yet to read
 */
export function unreadIn (table) {
  const unread = new Map()
  const add = (/** @type {string} */ key, /** @type {string} */ queue) => unread.set(key, (unread.get(key) ?? 0) + parseInt(queue, 16))
  for (const [, local, remote, sent, received] of table.matchAll(QUEUED_ROW)) {
    add(`${local} ${remote}`, sent)
    add(`${remote} ${local}`, received)
  }
  return unread
}

/**
 * @param {string} table
 * @returns {Generator<[string, { bytes: number, tries: number }]>} the sockets whose last tries had no answer
 */
export function * unansweredIn (table) {
  for (const [, key, queue, retransmissions, probes] of table.matchAll(WAITING_ROW)) {
    const tries = Math.max(parseInt(retransmissions, 16), Number(probes))
    if (tries > 0) yield [key, { bytes: parseInt(queue, 16), tries }]
  }
}

/**
 * Each read gives only a page, and waits for a turn of the event loop. Thousands of subscribers make both the table and
 * the turns long. So after a long wait, it reads on synchronously for as long.
 * @param {string} file
 */
async function readWhole (file) {
  const handle = await open(file)
  const buffer = Buffer.allocUnsafe(READ_SIZE)
  let table = ''
  let syncUntil = 0
  try {
    for (;;) {
      const since = performance.now()
      const isSync = since < syncUntil
      const length = isSync ? readSync(handle.fd, buffer) : (await handle.read(buffer)).bytesRead
      if (length === 0) return table
      table += buffer.toString('latin1', 0, length)
      const waited = performance.now() - since
      if (!isSync && waited > TURN) syncUntil = since + waited + Math.min(waited, LONGEST_READING)
    }
  } finally {
    await handle.close()
  }
}

/** @param {string} ip @param {number} port */
function asListed (ip, port) {
  const bytes = bytesOfIp(ip)
  if (endianness() === 'LE') bytes.swap32()
  return `${bytes.toString('hex')}:${port.toString(16).padStart(4, '0')}`.toUpperCase()
}
