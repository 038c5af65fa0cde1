import { join } from 'node:path'
import { certificate } from '../harness/certificate.js'
import { Child } from '../harness/child.js'
import { findTool } from '../harness/tools.js'
import { presenceOf, reachedWith, whenListening } from './server.js'

const CONFIGS = { tcp: 'nats.conf', tls: 'nats-tls.conf', ws: 'nats-ws.conf' }

/** @param {import('./server.js').Transport} [transport] @returns {import('./server.js').Server} */
export function nats (transport = 'tcp') {
  const program = findTool('nats-server') ?? ''
  return {
    name: 'NATS',
    role: 'broker',
    protocol: 'nats',
    transport,
    ...presenceOf(program, 'nats-server'),
    async start (cores) {
      const tls = transport === 'tls' ? certificate() : undefined
      // NATS parses a variable's value as it does its file.
      const env = { ...process.env, TLS_CERT: JSON.stringify(tls?.cert), TLS_KEY: JSON.stringify(tls?.key) }
      const child = new Child('NATS', [program, '--config', join(import.meta.dirname, CONFIGS[transport])], { cores, env })
      if (transport === 'ws') return whenListening(child, /Listening for websocket clients on ws:\/\/[\d.]+:(?<pub>\d+)/)
      const running = await whenListening(child, /Listening for client connections on [\d.]+:(?<pub>\d+)/)
      return tls ? reachedWith(running, { ca: tls.ca }) : running
    }
  }
}
