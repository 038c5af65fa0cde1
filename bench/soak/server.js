import { Child } from '../harness/child.js'
import { cleanEnvironment, pubsubCommand, whenPubsubListens } from '../servers/pubsub.js'
import { START_TIMEOUT } from '../servers/server.js'

// Buffers must be freed within the collection, or dead ones would be counted.
const NODE_FLAGS = ['--expose-gc', '--no-concurrent-array-buffer-sweeping', '--import', import.meta.resolve('./heap-probe.js')]

/**
 * A server that tells how much memory it retains. Resident memory would not: it also holds garbage, and what the
 * allocator has yet to give back.
 * @param {string[]} flags
 */
export async function startProbedServer (flags) {
  const child = new Child('pubsub', pubsubCommand({ flags }, NODE_FLAGS), { env: cleanEnvironment() })
  async function retained () {
    child.process.stdin.write('\n')
    const [, heap, buffers] = await child.waitFor(/^retained (\d+) (\d+)/, START_TIMEOUT, 'pubsub stopped answering')
    return { heap: Number(heap), buffers: Number(buffers) }
  }
  return { ...await whenPubsubListens(child), retained }
}
