// What every server under test has in common.
import { once } from 'node:events'
import net from 'node:net'
import { versionOf } from '../harness/tools.js'

/**
 * @typedef {object} Port
 * @property {string} host
 * @property {number} port
 * @property {number} [secondPort] of a second server, which takes every other client
 * @property {string} [resource] the path and query of a WebSocket
 * @property {string} [ca] the certificate to trust, for TLS
 */

/** @typedef {Port | { path: string }} Endpoint */
/** @typedef {'tcp' | 'tls' | 'ws'} Transport */

/**
 * @typedef {object} Server
 * @property {string} name
 * @property {'ours' | 'broker' | 'yardstick' | 'floor' | 'other'} role which ratios it counts for
 * @property {import('../drivers/protocols/index.js').ProtocolName} protocol
 * @property {Transport} [transport] TCP unless it says otherwise
 * @property {(cores?: number[]) => Promise<RunningServer>} start
 * @property {string} [missing] why it cannot be started on this machine
 * @property {string} [version]
 * @property {(workload: import('../harness/workloads.js').Workload) => string | undefined} [whyNot] why it cannot run a workload
 */

/**
 * @typedef {object} RunningServer
 * @property {Endpoint} pub
 * @property {Endpoint} sub
 * @property {() => Promise<void>} stop
 * @property {number} [pid] absent when it is not ours to measure
 * @property {number[]} [otherPids] when it is several processes
 * @property {Promise<string>} [ended] how it ended
 * @property {() => Promise<number>} [allocated] bytes so far, if it counts them
 */

export const LOOPBACK = '127.0.0.1'
export const START_TIMEOUT = 30_000

/**
 * Waits for a child to say that it listens. Ports in the groups `pub` and `sub` of the pattern override `port`.
 * @param {import('../harness/child.js').Child} child
 * @param {RegExp} pattern
 * @param {number} [port]
 * @returns {Promise<RunningServer>}
 */
export async function whenListening (child, pattern, port) {
  try {
    const { groups } = await child.waitFor(pattern, START_TIMEOUT)
    const pubPort = Number(groups?.pub ?? port)
    return {
      pub: { host: LOOPBACK, port: pubPort },
      sub: { host: LOOPBACK, port: Number(groups?.sub ?? pubPort) },
      pid: child.pid,
      ended: child.ended,
      stop: () => child.stop()
    }
  } catch (error) {
    await child.stop()
    throw error
  }
}

/**
 * @template {RunningServer} R
 * @param {R} running
 * @param {Partial<Port>} pub what its publishers must know beside the port
 * @param {Partial<Port>} [sub]
 * @returns {R}
 */
export function reachedWith (running, pub, sub = pub) {
  return { ...running, pub: { ...running.pub, ...pub }, sub: { ...running.sub, ...sub } }
}

/**
 * The same server for a load that neither starts nor stops it.
 * @type {(server: Server, running: RunningServer) => Server}
 */
export const borrow = (server, running) => ({ ...server, start: async () => ({ ...running, stop: async () => {} }) })

/** @type {(program: string, name: string) => Pick<Server, 'missing' | 'version'>} of a peer that may not be installed */
export const presenceOf = (program, name) => program ? { version: versionOf(program) } : { missing: `${name} is not installed: run bench/get-peers` }

/** For servers that cannot pick one themselves. */
export async function freePort () {
  const listener = net.createServer().listen(0, LOOPBACK)
  await once(listener, 'listening')
  const { port } = /** @type {net.AddressInfo} */ (listener.address())
  await once(listener.close(), 'close')
  return port
}
