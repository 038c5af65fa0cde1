import { pino } from 'pino'
import { createServer } from '../../lib/index.js'
import { connect, Reader, send, until, write } from './clients.js'

/** Starts a server in this process, on free ports, for the length of a test. PUBSUB_IO chooses its I/O path. */
export async function startServer (t, options) {
  const logs = []
  const logger = pino({ level: 'debug' }, { write: (entry) => logs.push(JSON.parse(entry)) })
  const server = createServer({ pub: 0, sub: 0, shutdownTimeout: 100, io: process.env.PUBSUB_IO, logger, ...options })
  t.teardown(() => server.close())
  const { pub, sub, http } = await server.listen()

  /** A subscriber that has joined, and reads nothing until asked to. */
  async function join (url = sub[0], socketOptions) {
    const before = server.stats().opened.subscriber
    const socket = await connect(t, url, socketOptions)
    await until(() => server.stats().opened.subscriber > before)
    return socket
  }

  return {
    server,
    pub,
    sub,
    http,
    logs,
    join,
    stats: () => server.stats(),
    warnings: () => logs.filter(({ level }) => level >= 40),
    /** A subscriber that has joined, and reads. */
    subscribe: async (...args) => new Reader(await join(...args)),
    /** Publishes on a connection of its own, and closes it. */
    publish: (bytes, url = pub[0]) => send(t, url, bytes),
    /** Writes, and waits until the server has read it, so that it is a block of its own. */
    async feed (socket, bytes) {
      const total = server.stats().bytesIn + Buffer.byteLength(bytes)
      await write(socket, bytes)
      await until(() => server.stats().bytesIn >= total)
    }
  }
}
