import { Child } from '../harness/child.js'
import { findTool } from '../harness/tools.js'
import { freePort, LOOPBACK, presenceOf, whenListening } from './server.js'

// It waits with select(), which stops at descriptor 1,023.
const MAX_CLIENTS = 1015

/**
 * `ncat --broker` passes blocks on unsplit, and to the other publishers too.
 * @returns {import('./server.js').Server}
 */
export function ncat () {
  const program = findTool('ncat') ?? ''
  return {
    name: 'ncat',
    role: 'other',
    protocol: 'lines',
    ...presenceOf(program, 'ncat'),
    whyNot ({ publishers, subscribers }) {
      if (publishers + subscribers > MAX_CLIENTS) return `it holds at most ${MAX_CLIENTS} connections`
    },
    async start (cores) {
      const port = await freePort()
      const flags = ['--broker', '--verbose', '--nodns', '--max-conns', String(MAX_CLIENTS)]
      const child = new Child('ncat', [program, ...flags, '--listen', LOOPBACK, String(port)], { cores })
      return whenListening(child, /Listening on/, port)
    }
  }
}
