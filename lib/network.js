import { once } from 'node:events'
import { createRequire } from 'node:module'
import { BlockList, connect, isIP } from 'node:net'
import { networkInterfaces } from 'node:os'

/** @typedef {{ address: string, prefix: number, family: 'ipv4' | 'ipv6' }} Range */

// A paused socket keeps reading until it has buffered this much, and each read allocates a buffer, however small.
export const READ_AHEAD = { highWaterMark: 1024 }

export const isLoopback = matcherOf([{ address: '127.0.0.0', prefix: 8, family: 'ipv4' }, { address: '::1', prefix: 128, family: 'ipv6' }])
export const isMulticast = matcherOf([{ address: '224.0.0.0', prefix: 4, family: 'ipv4' }, { address: 'ff00::', prefix: 8, family: 'ipv6' }])

/** @type {typeof import('ipaddr.js') | undefined} */
let ipaddr

/**
 * An IPv4 range also matches its addresses when they are mapped into IPv6, and the other way round.
 * @param {Range[]} ranges
 * @returns {(ip: string) => boolean} whether an address is in one of them; false for a host name
 */
export function matcherOf (ranges) {
  /** @type {BlockList | undefined} */
  let list
  return (ip) => {
    if (!list) {
      list = new BlockList()
      for (const { address, prefix, family } of ranges) list.addSubnet(address, prefix, family)
    }
    const version = isIP(ip)
    return version !== 0 && list.check(withoutZone(ip), version === 6 ? 'ipv6' : 'ipv4')
  }
}

/** @param {string} ip */
export function isWildcard (ip) {
  return ip === '0.0.0.0' || ip === '::'
}

/** @param {string} ip */
export function isThisMachine (ip) {
  if (isLoopback(ip) || isWildcard(ip)) return true
  return Object.values(networkInterfaces()).flat().some((own) => own?.address === unmapped(withoutZone(ip)))
}

/**
 * `::ffff:192.0.2.1`, as a dual-stack socket reports an IPv4 peer, becomes `192.0.2.1`.
 * @param {string} ip
 */
export function unmapped (ip) {
  return ip.replace(/^::ffff:(?=\d+\.)/i, '')
}

/**
 * `fe80::1%eth0` becomes `fe80::1`.
 * @param {string} ip
 */
export function withoutZone (ip) {
  const zone = ip.indexOf('%')
  return zone < 0 ? ip : ip.slice(0, zone)
}

/** @param {string | undefined} ip @returns {string} the same for all addresses of one client, who under IPv6 has a whole /64 */
export function networkOf (ip = '') {
  ip = unmapped(ip)
  return ip.includes(':') ? bytesOfIp(ip).toString('hex', 0, 8) : ip
}

/** @param {string} ip @returns {Buffer} 4 or 16 bytes, in network order */
export function bytesOfIp (ip) {
  return Buffer.from(loadIpaddr().parse(withoutZone(ip)).toByteArray())
}

/** @param {Buffer} bytes 4 or 16, in network order */
export function ipOfBytes (bytes) {
  return loadIpaddr().fromByteArray([...bytes]).toString()
}

/** @param {string} cidr of an IPv4 interface, such as `192.0.2.7/24` */
export function broadcastOf (cidr) {
  return loadIpaddr().IPv4.broadcastAddressFromCIDR(cidr).toString()
}

/** @param {import('node:net').Socket} socket whose end may have come during its handshake @param {() => void} listener */
export function whenEnded (socket, listener) {
  if (socket.readableEnded) listener()
  else socket.on('end', listener)
}

/** @param {string} path of a Unix socket @returns {Promise<boolean>} true if nothing listens there, as after a kill */
export function isStaleSocket (path) {
  const probe = connect(path)
  return once(probe, 'connect').then(() => false, (error) => {
    // A listener whose queue is full gives EAGAIN.
    if (error.code !== 'ECONNREFUSED' && error.code !== 'EAGAIN') throw error
    return error.code === 'ECONNREFUSED'
  }).finally(() => probe.destroy())
}

/** Node cannot turn an address into bytes or back. Few runs need that, so the package is loaded on first use. */
function loadIpaddr () {
  return (ipaddr ??= /** @type {typeof import('ipaddr.js')} */ (createRequire(import.meta.url)('ipaddr.js')))
}
