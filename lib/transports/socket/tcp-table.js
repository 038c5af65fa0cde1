// Node cannot ask a socket what its peer has acknowledged. Linux lists that for every socket, in a table for each family.
/** @import { Socket } from 'node:net' */
import { readFileSync } from 'node:fs'
import { readFile } from 'node:fs/promises'
import { endianness } from 'node:os'

/** @typedef {{ file: string, key: string }} Place where a socket is listed */

// Both addresses, state, tx_queue:rx_queue, timer, retransmissions, uid, unanswered probes. Only rows with a timer
// for retransmitting or for probing a closed window match, and few have one.
const WAITING_ROW = /: (\S+ \S+) \w\w (\w{8}):\w{8} 0[134]:\w+ (\w{8}) +\d+ +(\d+)/g

/** @type {Map<string, Promise<string>>} */
const reads = new Map()

/**
 * @param {Socket} socket
 * @returns {Place | undefined} none for a Unix socket or a closed one, or on another system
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
    reads.set(file, read = readFile(file, 'latin1').catch(() => ''))
    // A later caller may have written since, and needs a table that shows it.
    process.nextTick(() => reads.delete(file))
  }
  return read
}

/** @param {string} file */
export function readTableNow (file) {
  try {
    return readFileSync(file, 'latin1')
  } catch {
    return ''
  }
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
 * @param {string} ip
 * @param {number} port
 */
function asListed (ip, port) {
  const bytes = ip.includes(':') ? bytesOfIpv6(ip) : Buffer.from(ip.split('.').map(Number))
  if (endianness() === 'LE') bytes.swap32()
  return `${bytes.toString('hex')}:${port.toString(16).padStart(4, '0')}`.toUpperCase()
}

/** @param {string} ip */
function bytesOfIpv6 (ip) {
  // A URL spells the IPv4 part of a mapped address in groups too.
  const halves = new URL(`http://[${ip.split('%')[0]}]`).hostname.slice(1, -1).split('::')
  const [head, tail = ''] = halves.map((half) => half.split(':').map((group) => group.padStart(4, '0')).join(''))
  return Buffer.from(head.padEnd(32 - tail.length, '0') + tail, 'hex')
}
