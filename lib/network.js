import { networkInterfaces } from 'node:os'

// A paused socket reads on until it holds this much, and each read takes a buffer of its own, however small.
export const READ_AHEAD = { highWaterMark: 1024 }

/**
 * An IPv4 address as itself, also when a dual-stack socket reports it as IPv6.
 * @param {string} ip
 */
export function unmapped (ip) {
  return ip.replace(/^::ffff:(?=\d+\.)/i, '')
}

/**
 * `fe80::1%eth0` without the interface that follows it.
 * @param {string} ip
 */
export function withoutZone (ip) {
  const zone = ip.indexOf('%')
  return zone < 0 ? ip : ip.slice(0, zone)
}

/** @param {string} ip */
export function isLoopback (ip) {
  return ip === '::1' || /^127(\.\d+){3}$/.test(unmapped(ip))
}

/** @param {string} ip */
export function isWildcard (ip) {
  return ip === '0.0.0.0' || ip === '::'
}

/** @param {string} ip */
export function isMulticast (ip) {
  return /^(2(2[4-9]|3\d)(\.\d+){3}$|ff[\da-f]{2}:)/i.test(ip)
}

/** @param {string} ip */
export function isThisMachine (ip) {
  if (isLoopback(ip) || isWildcard(ip)) return true
  return Object.values(networkInterfaces()).flat().some((own) => own?.address === unmapped(withoutZone(ip)))
}
