/** @import { Endpoint } from './endpoint.js' */
import { isDeepStrictEqual } from 'node:util'
import { formatAddress } from './address.js'
import { canShareSocket, uniqueName } from './endpoint.js'

/** @typedef {{ endpoint: Endpoint, bound: Endpoint }} Running an address as it was given, and with its real port */

/** @type {((running: Running, wanted: Endpoint) => boolean)[]} from the surest sign that two addresses are the same one */
const SIGNS = [
  ({ endpoint }, wanted) => differsOnlyInLimits(endpoint, wanted),
  (running, wanted) => wanted.givenName !== undefined && running.endpoint.givenName === wanted.givenName && canBecome(running, wanted),
  (running, wanted) => [running.endpoint, running.bound].some((old) => formatAddress(old) === formatAddress(wanted)) && canBecome(running, wanted)
]

/**
 * Finds which of the wanted addresses are running already, whatever their settings.
 * @template {Running} Open
 * @param {Open[]} running
 * @param {Endpoint[]} wanted
 * @returns {{ endpoints: Endpoint[], added: Endpoint[], changed: Map<Open, Endpoint>, removed: Open[] }} `endpoints` are
 *   the wanted ones, with names that are unique and stay as they were where they can
 */
export function findChanges (running, wanted) {
  const removed = [...running]
  /** @type {Map<Endpoint, Open>} */
  const matches = new Map()
  for (const isSame of SIGNS) {
    for (const endpoint of wanted) {
      const index = matches.has(endpoint) ? -1 : removed.findIndex((open) => isSame(open, endpoint))
      if (index !== -1) matches.set(endpoint, removed.splice(index, 1)[0])
    }
  }

  const keptName = (/** @type {Endpoint} */ endpoint) => {
    const old = matches.get(endpoint)?.endpoint
    return old && baseName(old) === baseName(endpoint) ? old.name : undefined
  }
  const names = new Set(wanted.flatMap((endpoint) => keptName(endpoint) ?? []))
  /** @type {Map<Open, Endpoint>} */
  const changed = new Map()
  /** @type {Endpoint[]} */
  const added = []
  const endpoints = wanted.map((endpoint) => {
    const open = matches.get(endpoint)
    const named = Object.freeze({ ...endpoint, name: keptName(endpoint) ?? uniqueName(endpoint, names) })
    if (!open) added.push(named)
    else if (!isUnchanged(open.endpoint, named)) changed.set(open, named)
    return named
  })
  return { endpoints, added, changed, removed }
}

/**
 * Whether two listeners cannot be open at once. Hosts are not compared, since one can stand for all.
 * @param {Endpoint} one
 * @param {Endpoint} other
 */
export function needsSamePlace (one, other) {
  return !one.isDialled && !other.isDialled && one.port === other.port && one.path === other.path && one.isDatagram === other.isDatagram
}

/** Each address has a copy of the server's limits and allow lists. @param {Endpoint} one @param {Endpoint} other */
export function differsOnlyInLimits (one, other) {
  const { maxLag, handshakeTimeout, shutdownTimeout, readerPolicy, allowed } = other
  return isUnchanged({ ...one, maxLag, handshakeTimeout, shutdownTimeout, readerPolicy, allowed }, other)
}

/**
 * The `#2` in the name of a repeated address depends on its place in the list, so names are left out.
 * @param {Endpoint} one
 * @param {Endpoint} other
 */
function isUnchanged (one, other) {
  return isDeepStrictEqual({ ...one, name: '' }, { ...other, name: '' })
}

/** A sink can dial anew and keep its position. All others need their socket. @param {Running} running @param {Endpoint} wanted */
function canBecome ({ endpoint, bound }, wanted) {
  if (endpoint.role !== wanted.role || endpoint.isDialled !== wanted.isDialled) return false
  return (wanted.isSink && wanted.isDialled) || canShareSocket(endpoint, wanted) || canShareSocket(bound, wanted)
}

/** @param {Endpoint} endpoint */
function baseName (endpoint) {
  return endpoint.givenName ?? formatAddress(endpoint)
}
