import { join } from 'node:path'
import { compile, whyNoCompiler } from '../harness/compile.js'
import { Child } from '../harness/child.js'
import { whenListening } from './server.js'

const LISTENING = /listening pub=(?<pub>\d+) sub=(?<sub>\d+)/

/**
 * The epoll server in server.c. Ratios to C are to its `turn` mode.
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
      return whenListening(child, LISTENING)
    }
  }
}

/**
 * The bare Node server in floor-server.js.
 * @returns {import('./server.js').Server}
 */
export function floor () {
  return {
    name: 'floor',
    role: 'floor',
    protocol: 'lines',
    start: (cores) => whenListening(new Child('floor', [process.execPath, join(import.meta.dirname, 'floor-server.js')], { cores }), LISTENING)
  }
}
