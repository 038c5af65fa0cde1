import { join } from 'node:path'
import { certificate } from '../harness/certificate.js'
import { Child } from '../harness/child.js'
import { ROOT } from '../harness/tools.js'
import { endpointOf } from './remote.js'
import { reachedWith, START_TIMEOUT } from './server.js'

/** @typedef {{ name?: string, flags?: string[], bin?: string, transport?: import('./server.js').Transport, countsAllocation?: boolean }} Variant */

// Buffers must be freed within a collection, or the count would miss them.
const COUNTING_FLAGS = ['--no-concurrent-array-buffer-sweeping', '--import', import.meta.resolve('./count-allocations.js')]

/** @param {Variant} [variant] @returns {import('./server.js').Server} */
export function pubsub (variant = {}) {
  const { name = 'pubsub', transport = 'tcp' } = variant
  return {
    name,
    role: 'ours',
    protocol: 'lines',
    transport,
    async start (cores) {
      const flags = [...FLAGS[transport](), ...variant.flags ?? []]
      const running = await startPubsub({ ...variant, flags }, cores)
      if (transport !== 'ws') return running
      const { hostname: host, port } = new URL(running.urls.http)
      return reachedWith(running, { host, port: Number(port), resource: '/pub' }, { host, port: Number(port), resource: '/sub?binary' })
    }
  }
}

/** What opens each transport. */
export const FLAGS = {
  tcp: () => [],
  tls: () => ['--pub', 'tls://:0', '--sub', 'tls://:0', '--tls-cert', certificate().cert, '--tls-key', certificate().key],
  ws: () => ['--http', '0', '--http-sub', '--http-pub']
}

/** @param {Variant} variant @param {number[]} [cores] */
export async function startPubsub (variant, cores) {
  const command = pubsubCommand(variant, variant.countsAllocation ? COUNTING_FLAGS : [])
  const child = new Child(variant.name ?? 'pubsub', command, { cores, env: cleanEnvironment() })
  async function allocated () {
    child.process.stdin.write('\n')
    const [, bytes] = await child.waitFor(/^allocated (\d+)/, START_TIMEOUT, `${child.name} stopped answering`)
    return Number(bytes)
  }
  return { ...await whenPubsubListens(child), ...variant.countsAllocation && { allocated } }
}

/** @param {Variant} variant @param {string[]} nodeFlags */
export function pubsubCommand ({ flags = [], bin = join(ROOT, 'bin/pubsub') }, nodeFlags) {
  const unset = ['--pub', '--sub'].filter(side => !flags.some(flag => flag.split('=')[0] === side))
  return [process.execPath, ...nodeFlags, bin, ...unset.flatMap(side => [side, '0']), ...flags]
}

/** Without PUBSUB_* variables, which would change a run and leave no trace in its result. */
export function cleanEnvironment () {
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('PUBSUB_')))
}

/** @param {Child} child the server, or a profiler that runs it */
export async function whenPubsubListens (child) {
  try {
    const [line] = await child.waitFor(/\{.*"msg":"listening".*\}/, START_TIMEOUT)
    /** @type {{ pid: number, pub: string[], sub: string[], http: string }} */
    const { pid, pub, sub, http } = JSON.parse(line)
    return { pub: ownEndpointOf(pub[0]), sub: ownEndpointOf(sub[0]), urls: { pub, sub, http }, pid, ended: child.ended, stop: () => child.stop() }
  } catch (error) {
    await child.stop()
    throw error
  }
}

/** @param {string} url from the `listening` line */
function ownEndpointOf (url) {
  return url.startsWith('tls:') ? { ...endpointOf(url.replace('tls:', 'tcp:')), ca: certificate().ca } : endpointOf(url)
}
