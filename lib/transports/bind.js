/**
 * @import { Socket as DatagramSocket } from 'node:dgram'
 * @import { AddressInfo, Server } from 'node:net'
 * @import { Endpoint } from '../options/endpoint.js'
 */
import { lookup } from 'node:dns/promises'
import { once } from 'node:events'
import { lstatSync, unlinkSync } from 'node:fs'
import { isIP } from 'node:net'
import { causeOf, startError } from '../errors.js'
import { isLoopback, isStaleSocket } from '../network.js'
import { nameOf } from '../options/endpoint.js'

// The kernel lowers this to its own limit. With Node's default of 511, a crowd that reconnects waits for seconds on
// TCP, and is refused on a Unix socket.
export const ACCEPT_QUEUE = 65535

// A port that the kernel chose for one address may be in use on the next.
const FREE_PORT_TRIES = 5

/** @type {Record<string, string>} */
const REMEDIES = {
  EADDRINUSE: 'the address is in use; stop what is using it, or choose another',
  EACCES: 'permission denied; choose a port over 1023, or a folder that exists and can be written',
  EADDRNOTAVAIL: 'this machine has no such address; check the host, or use 0.0.0.0',
  ENOTFOUND: 'the host is not known; check its name'
}

/**
 * Waits for a server to listen, and says where it does, unless that is a path.
 * @param {Server | DatagramSocket} server
 * @param {Endpoint} endpoint
 * @param {() => unknown} listen
 */
export async function bind (server, endpoint, listen) {
  try {
    const listening = once(server, 'listening')
    listen()
    await listening
  } catch (error) {
    server.close()
    throw bindError(endpoint, error)
  }
  if (endpoint.path) return
  const { address, port } = /** @type {AddressInfo} */ (server.address())
  return { host: address, port }
}

/**
 * Listens on every address of a host, on one port. `localhost` is often both ::1 and 127.0.0.1, and clients differ in
 * which they try.
 * @template {Server | DatagramSocket} Listener
 * @param {Endpoint & { hosts?: string[] }} endpoint with `hosts` if it was bound before
 * @param {(host: string) => Listener} create
 * @param {(listener: Listener, host: string, port: number) => unknown} listen
 * @returns {Promise<{ listeners: Listener[], bound: { host: string, hosts: string[], port: number } }>}
 */
export async function bindAll (endpoint, create, listen, tries = FREE_PORT_TRIES) {
  /** @type {Map<string, Listener>} */
  const listeners = new Map()
  let port = Number(endpoint.port)
  let failure
  for (const host of endpoint.hosts ?? await addressesOf(endpoint)) {
    const listener = create(host)
    try {
      const bound = /** @type {{ host: string, port: number }} */ (await bind(listener, endpoint, () => listen(listener, host, port)))
      listeners.set(bound.host, listener)
      port = bound.port
    } catch (/** @type {any} */ error) {
      failure = error
      // A name may also stand for other machines, for ::1 where IPv6 is off, or for a link-local address.
      if (/^(EADDRNOTAVAIL|EAFNOSUPPORT|EINVAL)$/.test(error.cause.code)) continue
      for (const other of listeners.values()) other.close()
      if (endpoint.port === 0 && error.cause.code === 'EADDRINUSE' && tries > 1) return bindAll(endpoint, create, listen, tries - 1)
      throw error
    }
  }
  if (listeners.size === 0) throw failure
  const hosts = [...listeners.keys()]
  // The one that is shown decides whether the port counts as open to the network.
  return { listeners: [...listeners.values()], bound: { host: hosts.find((host) => !isLoopback(host)) ?? hosts[0], hosts, port } }
}

/** @param {Endpoint} endpoint */
async function addressesOf (endpoint) {
  const host = String(endpoint.host)
  if (isIP(host)) return [host]
  const found = await lookup(host, { all: true }).catch((error) => { throw bindError(endpoint, error) })
  return new Set(found.map(({ address }) => address))
}

/**
 * Replaces a socket file that a killed server left behind, but not a live one or any other file.
 * @param {Server} server
 * @param {Endpoint} endpoint
 */
export async function listenOnPath (server, endpoint) {
  const path = String(endpoint.path)
  try {
    const file = lstatSync(path, { throwIfNoEntry: false })
    if (file && !file.isSocket()) throw new Error('a file that is not a socket is there; remove it, or choose another path')
    if (file && await isStaleSocket(path)) unlinkSync(path)
  } catch (error) {
    throw bindError(endpoint, error)
  }
  return bind(server, endpoint, () => server.listen({ path, backlog: ACCEPT_QUEUE }))
}

/** @param {Endpoint} endpoint @param {any} error */
function bindError (endpoint, error) {
  return startError(`cannot listen on ${nameOf(endpoint)}: ${REMEDIES[error.code] ?? causeOf(error)}`, error)
}
