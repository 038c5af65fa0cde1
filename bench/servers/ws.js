import { createRequire } from 'node:module'
import { join } from 'node:path'
import { Child } from '../harness/child.js'
import { reachedWith, whenListening } from './server.js'

/**
 * The program in ws-loop.js.
 * @returns {import('./server.js').Server}
 */
export function ws () {
  return {
    name: 'ws',
    role: 'broker',
    protocol: 'lines',
    transport: 'ws',
    version: createRequire(import.meta.url)('ws/package.json').version,
    async start (cores) {
      const child = new Child('ws', [process.execPath, join(import.meta.dirname, 'ws-loop.js')], { cores })
      return reachedWith(await whenListening(child, /listening on (?<pub>\d+)/), { resource: '/pub' }, { resource: '/sub' })
    }
  }
}
