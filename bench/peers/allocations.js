import { Child } from '../harness/child.js'
import { runLoad } from '../harness/runner.js'
import { cleanEnvironment, FLAGS, pubsubCommand, whenPubsubListens } from '../servers/pubsub.js'
import { START_TIMEOUT } from '../servers/server.js'

// Buffers must be freed within a collection, or the count would miss them.
const NODE_FLAGS = ['--no-concurrent-array-buffer-sweeping', '--import', import.meta.resolve('../servers/count-allocations.js')]

/**
 * The bytes that pubsub allocates for each line published. It is a run of its own, since counting slows the server.
 * @param {import('../servers/pubsub.js').Variant} variant
 * @param {import('../harness/workloads.js').Workload} workload
 * @param {import('../harness/runner.js').RunSettings} settings
 */
export async function measureAllocation ({ transport = 'tcp', flags = [], bin }, workload, settings) {
  const [node, ...command] = pubsubCommand({ bin, flags: [...FLAGS[transport](), ...flags] })
  let perLine = NaN

  /** @param {number[]} [cores] */
  async function start (cores) {
    const child = new Child('pubsub', [node, ...NODE_FLAGS, ...command], { cores, env: cleanEnvironment() })
    async function stop () {
      child.process.kill('SIGTERM')
      const lastWords = [/"bytesIn":(\d+)/, /^allocated (\d+)/].map(pattern => child.waitFor(pattern, START_TIMEOUT))
      const [[, bytesIn], [, allocated]] = await Promise.all(lastWords).finally(() => child.stop())
      perLine = Number(allocated) / (Number(bytesIn) / workload.size)
    }
    return { ...await whenPubsubListens(child), stop }
  }

  await runLoad({ name: 'pubsub', role: 'ours', protocol: 'lines', transport, start }, workload, settings)
  return perLine
}
