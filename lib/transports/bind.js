/**
 * @import { Socket as DatagramSocket } from 'node:dgram'
 * @import { AddressInfo, Server } from 'node:net'
 * @import { Endpoint } from '../options/endpoint.js'
 */
import { once } from 'node:events'
import { lstatSync, unlinkSync } from 'node:fs'
import { connect } from 'node:net'
import { causeOf, startError } from '../errors.js'
import { nameOf } from '../options/endpoint.js'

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
 * Replaces a socket file that a killed server left behind, but not a live one or any other file.
 * @param {Server} server
 * @param {Endpoint} endpoint
 */
export async function listenOnPath (server, endpoint) {
  const path = String(endpoint.path)
  try {
    const file = lstatSync(path, { throwIfNoEntry: false })
    if (file && !file.isSocket()) throw new Error('a file that is not a socket is there; remove it, or choose another path')
    if (file && await isStale(path)) unlinkSync(path)
  } catch (error) {
    throw bindError(endpoint, error)
  }
  return bind(server, endpoint, () => server.listen(path))
}

/**
 * @param {Endpoint} endpoint
 * @param {any} error
 */
function bindError (endpoint, error) {
  return startError(`cannot listen on ${nameOf(endpoint)}: ${REMEDIES[error.code] ?? causeOf(error)}`, error)
}

/** @param {string} path */
function isStale (path) {
  const probe = connect(path)
  return once(probe, 'connect')
    .then(() => false, (error) => error.code === 'ECONNREFUSED')
    .finally(() => probe.destroy())
}
