import { parseAddress } from '../../lib/options/address.js'
import { UsageError } from '../harness/errors.js'
import { LOOPBACK } from './server.js'

/**
 * @param {string} address as the server's options take it
 * @returns {import('./server.js').Endpoint}
 */
export function endpointOf (address) {
  const { scheme, host, port, path } = parseAddress(address)
  if (scheme === 'unix' && path) return { path }
  if (scheme === 'tcp' && port) return { host: host ?? LOOPBACK, port }
  throw new UsageError(`cannot drive ${address}: give a TCP port, HOST:PORT or unix:/path`)
}

/**
 * A server that someone else started.
 * @param {{ pub: import('./server.js').Endpoint, sub: import('./server.js').Endpoint, pid?: number }} location
 * @returns {import('./server.js').Server}
 */
export function remote (location) {
  return {
    name: 'running server',
    role: 'other',
    protocol: 'lines',
    start: async () => ({ ...location, stop: async () => {} })
  }
}
