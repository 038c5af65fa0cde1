/** @import { Endpoint } from '../options/endpoint.js' */
import { lookup } from 'node:dns/promises'
import { fstatSync } from 'node:fs'
import { stat } from 'node:fs/promises'
import { networkInterfaces } from 'node:os'
import { setTimeout as delay } from 'node:timers/promises'
import { usageError } from '../errors.js'
import { broadcastOf, isMulticast, isThisMachine, isWildcard, unmapped, withoutZone } from '../network.js'
import { nameOf } from '../options/endpoint.js'

// A name that does not resolve now must not stop the start. Each connection is checked again.
const LOOKUP_TIMEOUT = 1000
// Milliseconds for which a socket's datagrams may still be waiting to be read after it has closed.
const LAST_ECHO = 2000

/** @typedef {Endpoint & { hosts?: string[] }} Bound a listener's name can stand for several addresses */

/**
 * Refuses a `--to` that is our own `--pub`, a `--from` that is our own `--sub`, or a sink that is our standard input:
 * each line would go round for ever.
 * @param {Endpoint[]} endpoints
 */
export async function refuseLoops (endpoints) {
  if (endpoints.some(({ scheme, publishes }) => scheme === 'stdio' && publishes)) await refuseWritingToInput(endpoints)
  for (const dialled of endpoints.filter(({ isDialled }) => isDialled)) {
    for (const listener of counterparts(dialled, endpoints)) {
      const [targets, bound] = await Promise.all([dialled, listener].map(resolve))
      if (dialled.path || targets.some((target) => bound.some((ip) => reaches(target, ip)))) {
        throw usageError(describeLoop(dialled, listener))
      }
    }
  }
}

/** @param {Endpoint[]} endpoints */
async function refuseWritingToInput (endpoints) {
  const input = fstatSync(0, { bigint: true })
  // A terminal or a socket does not give back what is written to it.
  if (!input.isFile() && !input.isFIFO()) return
  for (const sink of endpoints.filter(({ scheme, isSink }) => isSink && (scheme === 'file' || scheme === 'stdio'))) {
    const output = sink.path ? await stat(sink.path, { bigint: true }).catch(() => {}) : fstatSync(1, { bigint: true })
    // Windows gives its pipes no inode.
    if (input.ino && output?.ino === input.ino && output.dev === input.dev) {
      throw usageError(`${nameOf(sink)} writes to the file that is standard input, so each line would loop for ever; write to another`)
    }
  }
}

/** Knows a server's own addresses while it runs, when a name can come to stand for one of them. */
export class LoopGuard {
  #bound
  /** @type {Map<number, Set<string>>} the ports that it sends datagrams from, with the addresses known to be ours */
  #sources = new Map()

  /** @param {() => Bound[]} bound lists the open addresses, with their real ports */
  constructor (bound) {
    this.#bound = bound
  }

  /**
   * @param {Endpoint} dialled
   * @param {string | undefined} ip that it turned out to be
   * @returns {string | undefined} the loop that this connection would close
   */
  find (dialled, ip) {
    const listener = ip && counterparts(dialled, this.#bound())
      .find(({ host, hosts = [String(host)] }) => hosts.some((bound) => reaches(ip, bound)))
    return listener ? describeLoop(dialled, listener) : undefined
  }

  /**
   * @param {string} address
   * @param {number} port of a socket that sends datagrams
   * @returns {() => void} says that it has closed
   */
  sendsFrom (address, port) {
    const addresses = new Set([withoutZone(address)])
    this.#sources.set(port, addresses)
    return () => setTimeout(() => this.#sources.get(port) === addresses && this.#sources.delete(port), LAST_ECHO).unref()
  }

  /** @param {{ address: string, port: number }} sender of a datagram */
  isOwn ({ address, port }) {
    const known = this.#sources.get(port)
    if (!known) return false
    const ip = unmapped(withoutZone(address))
    // Listing the interfaces is too slow to do for each datagram.
    if (!known.has(ip) && isThisMachine(ip)) known.add(ip)
    return known.has(ip)
  }
}

/** @param {Endpoint} dialled @param {Bound[]} endpoints */
function counterparts ({ role, isDatagram, port, path }, endpoints) {
  return endpoints.filter((other) => !other.isDialled && other.role === (role === 'subscriber' ? 'publisher' : 'subscriber') &&
    other.port === port && other.path === path && other.isDatagram === isDatagram)
}

/** @param {string} target @param {string} bound */
function reaches (target, bound) {
  // The UDP listener knows our own broadcasts and multicasts, and ignores them.
  if (isMulticast(target) || isBroadcast(target)) return false
  if (isWildcard(bound)) return isThisMachine(target) && (bound === '::' || !unmapped(target).includes(':'))
  return bound === ({ '0.0.0.0': '127.0.0.1', '::': '::1' }[target] ?? unmapped(target))
}

/** @param {string} ip */
function isBroadcast (ip) {
  const networks = Object.values(networkInterfaces()).flatMap((addresses) => addresses ?? [])
  return ip === '255.255.255.255' || networks.some((own) => own.family === 'IPv4' && own.address !== ip && own.cidr && broadcastOf(own.cidr) === ip)
}

/** @param {Endpoint} endpoint */
async function resolve ({ host }) {
  if (!host) return []
  const found = lookup(host, { all: true }).catch(() => [])
  return (await Promise.race([found, delay(LOOKUP_TIMEOUT, [], { ref: false })])).map(({ address }) => address)
}

/** @param {Endpoint} dialled @param {Endpoint} listener */
function describeLoop (dialled, listener) {
  return `${nameOf(dialled)} is this server's own ${nameOf(listener)}, so each line would loop for ever; point it elsewhere`
}
