import { join } from 'node:path'
import { Child } from '../child.js'
import { findTool, versionOf } from '../tools.js'
import { whenListening } from './server.js'

/** @returns {import('./server.js').Server} */
export function nats () {
  const program = findTool('nats-server') ?? ''
  return {
    name: 'NATS',
    role: 'broker',
    protocol: 'nats',
    missing: program ? undefined : 'nats-server is not installed: run bench/get-peers',
    version: program && versionOf(program),
    start (cores) {
      const child = new Child('NATS', [program, '--config', join(import.meta.dirname, 'nats.conf')], { cores })
      return whenListening(child, /Listening for client connections on [\d.]+:(?<pub>\d+)/)
    }
  }
}
