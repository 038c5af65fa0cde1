// A driver is a process that plays all the clients. There are two: driver/ in Node, and c/load.c.
// Each connects, makes sure that every subscriber is served, prints a Sample and starts to publish.
// It then answers each command on its standard input with one line of JSON:
//
//   sample    a Sample
//   measure   a Sample; the warm-up is over
//   stop      a Sample; publish no more
//   report    a Report
import { join } from 'node:path'
import { compile, whyNoCompiler } from './c/compile.js'
import { UsageError } from './errors.js'
import { PROTOCOLS } from './protocols/index.js'
import { FILLER } from './workloads.js'

/**
 * @typedef {object} Job
 * @property {import('./workloads.js').Workload} workload
 * @property {import('./protocols/index.js').ProtocolName} protocol
 * @property {import('./servers/server.js').Endpoint} pub
 * @property {import('./servers/server.js').Endpoint} sub
 * @property {number} threads
 */

/**
 * Totals since publishing began.
 * @typedef {object} Sample
 * @property {number} seconds
 * @property {number} published lines
 * @property {number} deliveries
 * @property {number} bytes of delivered lines, without a broker's framing
 * @property {number} slowest lines received by the slowest subscriber
 * @property {boolean} drained publishing is over, and nothing more is due
 */

/**
 * @typedef {object} Report
 * @property {Record<string, number>} [latency] percentiles in milliseconds, at a fixed rate
 * @property {Record<string, number>} [faults] when verifying
 * @property {Record<'publishers' | 'subscribers', { lines: number, seconds: number }[]>} [clients] for a fixed number of lines
 */

/**
 * @param {string} wanted `auto`, `c` or `node`
 * @param {import('./workloads.js').Workload} workload
 * @param {number} threads
 * @returns {'c' | 'node'}
 */
export function chooseDriver (wanted, { rate, file, verify, lines }, threads) {
  const needsNode = rate || file || verify || threads > 1
  const whyNotC = needsNode ? '--rate, --file, --verify and --threads need --driver node' : whyNoCompiler()
  if (whyNotC && (wanted === 'c' || lines)) throw new UsageError(`cannot use the C driver: ${whyNotC}`)
  return whyNotC || wanted === 'node' ? 'node' : 'c'
}

/**
 * @param {'c' | 'node'} driver
 * @param {Job} job
 */
export function driverCommand (driver, job) {
  if (driver === 'node') return [process.execPath, join(import.meta.dirname, 'driver/main.js'), JSON.stringify(job)]

  const { workload, pub, sub } = job
  if ('path' in pub || 'path' in sub) throw new UsageError('the C driver speaks only TCP: use --driver node')
  const { envelope, ...greetings } = PROTOCOLS[job.protocol]
  const values = {
    ...workload,
    ...greetings,
    ...envelope(workload.size - 1),
    lines: workload.lines ?? 0,
    filler: FILLER,
    pubHost: pub.host,
    pubPort: pub.port,
    subHost: sub.host,
    subPort: sub.port
  }
  return [compile('load'), ...Object.entries(values).map(([name, value]) => `${name}=${value}`)]
}
