import { Child } from '../harness/child.js'
import { findTool } from '../harness/tools.js'
import { freePort, LOOPBACK, presenceOf, whenListening } from './server.js'

// Nothing on disk, and no limit that would cut a run short.
const SETTINGS = [
  ['--bind', LOOPBACK],
  ['--save', ''],
  ['--maxclients', '65536'],
  ['--tcp-backlog', '4096'],
  ['--client-output-buffer-limit', 'pubsub', '0', '0', '0']
].flat()

/**
 * Valkey, or else Redis.
 * @returns {import('./server.js').Server}
 */
export function valkey () {
  const program = findTool('valkey-server') ?? findTool('redis-server') ?? ''
  const name = program.endsWith('redis-server') ? 'Redis' : 'Valkey'
  return {
    name,
    role: 'broker',
    protocol: 'resp',
    ...presenceOf(program, 'valkey-server or redis-server'),
    async start (cores) {
      const port = await freePort()
      const child = new Child(name, [program, '--port', String(port), ...SETTINGS], { cores })
      return whenListening(child, /Ready to accept connections/, port)
    }
  }
}
