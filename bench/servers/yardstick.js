import { compile, whyNoCompiler } from '../harness/compile.js'
import { Child } from '../harness/child.js'
import { whenListening } from './server.js'

/**
 * The epoll server in server.c. The targets are set against its `turn` mode.
 * @param {string} flush `turn` or `each`
 * @param {string} name
 * @returns {import('./server.js').Server}
 */
export function yardstick (flush, name) {
  return {
    name,
    role: flush === 'turn' ? 'yardstick' : 'other',
    protocol: 'lines',
    missing: whyNoCompiler(),
    start (cores) {
      const child = new Child(name, [compile('server'), flush], { cores })
      return whenListening(child, /listening pub=(?<pub>\d+) sub=(?<sub>\d+)/)
    }
  }
}
