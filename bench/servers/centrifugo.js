import { once } from 'node:events'
import net from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'
import { Child } from '../harness/child.js'
import { findTool, versionOf } from '../harness/tools.js'
import { freePort, LOOPBACK, reachedWith, whenListening } from './server.js'

const LISTEN_TRIES = 200

const SETTINGS = {
  CENTRIFUGO_HTTP_SERVER_ADDRESS: LOOPBACK,
  // It would report to its makers.
  CENTRIFUGO_USAGE_STATS_DISABLED: 'true',
  // No tokens, and no permissions to check.
  CENTRIFUGO_CLIENT_INSECURE: 'true',
  // The defaults would cut off clients that are only waiting their turn.
  CENTRIFUGO_CLIENT_QUEUE_MAX_SIZE: String(2 ** 30),
  CENTRIFUGO_CLIENT_STALE_CLOSE_DELAY: '60s',
  CENTRIFUGO_WEBSOCKET_WRITE_TIMEOUT: '60s',
  CENTRIFUGO_WEBSOCKET_MESSAGE_SIZE_LIMIT: String(2 ** 28),
  // The driver does not answer pings.
  CENTRIFUGO_CLIENT_PING_INTERVAL: '24h'
}

/** @returns {import('./server.js').Server} */
export function centrifugo () {
  const program = findTool('centrifugo') ?? ''
  return {
    name: 'Centrifugo',
    role: 'broker',
    protocol: 'centrifuge',
    transport: 'ws',
    missing: program ? undefined : 'centrifugo is not installed: run bench/get-peers',
    // A build by `go install` knows its version only as a module's.
    version: program && versionOf('go', ['version', '-m', program], /centrifugo\/v\d+\s+v([\d.]+)/),
    async start (cores) {
      const port = await freePort()
      const env = { ...SETTINGS, PATH: process.env.PATH, CENTRIFUGO_HTTP_SERVER_PORT: String(port) }
      const running = await whenListening(new Child('Centrifugo', [program], { cores, env, cwd: import.meta.dirname }), /serving .*websocket/, port)
      // It says so just before it listens.
      for (let tries = 0; tries < LISTEN_TRIES && !await accepts(port); tries++) await sleep(10)
      return reachedWith(running, { resource: '/connection/websocket?format=protobuf' })
    }
  }
}

/** @param {number} port */
function accepts (port) {
  const socket = net.connect(port, LOOPBACK)
  return once(socket, 'connect').then(() => true, () => false).finally(() => socket.destroy())
}
