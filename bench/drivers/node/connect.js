import { once } from 'node:events'
import net from 'node:net'
import tls from 'node:tls'
import { BenchError } from '../../harness/errors.js'

// Well under a listener's backlog, where an overflow costs a second.
const CONNECTS_AT_ONCE = 100

// Every socket of a thread reads into it, so a read allocates nothing.
const readBuffer = Buffer.allocUnsafe(256 * 1024)

/** @type {Record<string, string>} */
const REMEDIES = {
  ECONNREFUSED: 'nothing listens there',
  ENOENT: 'nothing listens there',
  EMFILE: 'out of descriptors (see ulimit -n)',
  EADDRNOTAVAIL: 'out of source ports (see net.ipv4.ip_local_port_range)'
}

/**
 * @typedef {object} Client
 * @property {(bytes: Buffer, length: number) => void} [onBytes] must not keep `bytes`
 * @property {(error?: Error) => void} [onClose]
 */

/**
 * @param {import('../../servers/server.js').Endpoint} endpoint
 * @param {Client[]} clients
 * @param {string} [greeting]
 * @returns {Promise<net.Socket[]>} a socket for each client
 */
export async function connectAll (endpoint, clients, greeting) {
  const sockets = []
  for (let first = 0; first < clients.length; first += CONNECTS_AT_ONCE) {
    const batch = clients.slice(first, first + CONNECTS_AT_ONCE)
    sockets.push(...await Promise.all(batch.map((client, index) => connect(inTurn(endpoint, index), client, greeting))))
  }
  return sockets
}

/** @param {import('../../servers/server.js').Endpoint} endpoint @param {number} turn */
function inTurn (endpoint, turn) {
  return 'port' in endpoint && endpoint.secondPort && turn % 2 === 1 ? { ...endpoint, port: endpoint.secondPort } : endpoint
}

/** @param {import('../../servers/server.js').Endpoint} endpoint @param {Client} client @param {string} [greeting] */
async function connect (endpoint, client, greeting) {
  /** @param {number} length */
  function callback (length) {
    client.onBytes?.(readBuffer, length)
    return true
  }

  const options = { ...endpoint, onread: { buffer: readBuffer, callback } }
  const isSecure = 'ca' in endpoint
  const socket = (isSecure ? tls.connect(options) : net.connect(options)).setNoDelay()
  try {
    await once(socket, isSecure ? 'secureConnect' : 'connect')
  } catch (error) {
    const { code = '', message } = /** @type {NodeJS.ErrnoException} */ (error)
    const address = 'path' in endpoint ? endpoint.path : `${endpoint.host}:${endpoint.port}`
    throw new BenchError(`cannot connect to ${address}: ${REMEDIES[code] ?? message}`)
  }
  socket.on('error', error => client.onClose?.(error))
  socket.on('end', () => client.onClose?.())
  if (greeting) socket.write(greeting)
  return socket
}

/**
 * An `onClose` that ends the driver: a run that has lost a client is worth nothing.
 * @param {string} role
 */
export function failOnClose (role) {
  return (/** @type {Error | undefined} */ error) => {
    throw new BenchError(`the server dropped a ${role}: ${error?.message ?? 'it closed the connection'}`)
  }
}
