// A driver is a process that plays all the clients. There are two: node/, and load.c.
// Each connects, makes sure that every subscriber is served, prints a Sample and starts to publish.
// It then answers each command on its standard input with one line of JSON:
//
//   sample    a Sample
//   measure   a Sample; the warm-up is over
//   send N    a Sample; in a metered workload, publish N more lines
//   stop      a Sample; publish no more
//   report    a Report
import { randomBytes } from 'node:crypto'
import { join } from 'node:path'
import { compile, whyNoCompiler } from '../harness/compile.js'
import { UsageError } from '../harness/errors.js'
import { PROTOCOLS } from './protocols/index.js'
import { FILLER } from '../harness/workloads.js'

/**
 * @typedef {object} Job
 * @property {import('../harness/workloads.js').Workload} workload
 * @property {import('./protocols/index.js').ProtocolName} protocol
 * @property {import('../servers/server.js').Transport} [transport]
 * @property {import('../servers/server.js').Endpoint} pub
 * @property {import('../servers/server.js').Endpoint} sub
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
 * @property {number} [receivedAt] the second at which the last line of a `send` arrived
 * @property {boolean} drained publishing is over, and nothing more is due
 */

/**
 * @typedef {object} Report
 * @property {Record<string, number>} [latency] percentiles in milliseconds, at a fixed rate
 * @property {Record<string, number>} [faults] when verifying
 * @property {number[]} [delays] milliseconds from each line's write until the last subscriber had it, when lines are timed
 * @property {Record<'publishers' | 'subscribers', { lines: number, seconds: number }[]>} [clients] for a fixed number of lines
 */

export const DRIVER_NAMES = { c: 'C', node: 'Node' }

/**
 * @param {string} wanted `auto`, `c` or `node`
 * @param {import('../harness/workloads.js').Workload} workload
 * @param {number} threads
 * @param {Job['transport']} [transport]
 * @returns {'c' | 'node'}
 */
export function chooseDriver (wanted, { rate, file, verify, compare, lines }, threads, transport) {
  const needsNode = rate || file || verify || compare || threads > 1 || transport === 'tls'
  const whyNotC = needsNode ? '--rate, --file, --verify, --threads and --transport tls need --driver node' : whyNoCompiler()
  if (transport === 'ws' && (needsNode || wanted === 'node')) {
    throw new UsageError('only the C driver speaks WebSocket: leave out --rate, --file, --verify, --threads and --driver node')
  }
  if (whyNotC && (wanted === 'c' || lines || transport === 'ws')) throw new UsageError(`cannot use the C driver: ${whyNotC}`)
  return whyNotC || wanted === 'node' ? 'node' : 'c'
}

/** @param {'c' | 'node'} driver @param {Job} job */
export function driverCommand (driver, job) {
  if (driver === 'node') return [process.execPath, join(import.meta.dirname, 'node/main.js'), JSON.stringify(job)]

  const { workload, transport = 'tcp' } = job
  const { envelope, publisherGreeting, subscriberGreeting, markers = '\x01\x02' } = PROTOCOLS[job.protocol]
  const { publishHead, deliveryHead, tail, deliveryTail = tail } = envelope(workload.size - 1)
  const values = {
    ...workload,
    transport,
    lines: workload.lines ?? 0,
    timed: Number(workload.timed ?? false),
    metered: Number(workload.metered ?? false),
    filler: FILLER,
    publishHead: hex(publishHead),
    deliveryHead: hex(deliveryHead),
    tail: hex(tail),
    deliveryTail: hex(deliveryTail),
    markers: hex([...markers].filter(byte => !deliveryHead.includes(byte)).join('')),
    ...valuesOfSide('pub', job.pub, publisherGreeting),
    ...valuesOfSide('sub', job.sub, subscriberGreeting)
  }
  return [compile('load'), ...Object.entries(values).map(([name, value]) => `${name}=${value}`)]
}

/** @param {'pub' | 'sub'} side @param {import('../servers/server.js').Endpoint} endpoint @param {string} greeting */
function valuesOfSide (side, endpoint, greeting) {
  if ('path' in endpoint) throw new UsageError('the C driver speaks only TCP: use --driver node')
  const { host, port, secondPort = port, resource = '/' } = endpoint
  const upgrade = [
    `GET ${resource} HTTP/1.1`,
    `Host: ${host}:${port}`,
    'Connection: Upgrade',
    'Upgrade: websocket',
    'Sec-WebSocket-Version: 13',
    `Sec-WebSocket-Key: ${randomBytes(16).toString('base64')}`,
    '\r\n'
  ].join('\r\n')
  const values = { host, port, secondPort, upgrade, greeting: hex(greeting) }
  return Object.fromEntries(Object.entries(values).map(([name, value]) => [`${side}.${name}`, value]))
}

/** @param {string} bytes */
function hex (bytes) {
  return Buffer.from(bytes, 'latin1').toString('hex')
}
