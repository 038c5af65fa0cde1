import { numberedLines, Reader, until } from '../helpers/clients.js'
import { startHttp } from './helpers.js'
import t from '../helpers/tap.js'

// More than the kernel's buffers and the limit together.
const LINES = numberedLines(16_000, 1000)
const LIMITS = { maxLag: '1MiB', maxLine: '64KiB' }

async function pausedResponse (server, path, decode) {
  const response = await server.open(path)
  return async () => {
    const bytes = await new Reader(response).closed
    return { text: decode(bytes.latin1Slice()), isClean: response.complete }
  }
}

/** Each joins and reads nothing. The function that it gives reads to the end. */
const CLIENTS = {
  stream: (server) => pausedResponse(server, '/sub', (text) => text),
  events: (server) => pausedResponse(server, '/events', (text) => text.replace(/id: .*\ndata: (.*\n)\n/g, '$1')),
  async WebSocket (server) {
    const client = await server.webSocket('/sub')
    client.pause()
    return async () => {
      client.resume()
      const [code] = await client.closed
      return { text: client.messages.join(''), isClean: code === 1001 }
    }
  }
}

for (const [kind, join] of Object.entries(CLIENTS)) {
  t.test(`${kind}: one that never reads is cut at the limit, and nobody else suffers`, async (t) => {
    const server = await startHttp(t, LIMITS)
    const readAll = await join(server)
    const bystander = await server.subscribe()
    await server.publish(LINES)
    t.ok((await bystander.take(LINES.length)).equals(LINES))
    t.same(server.closes(), { 'max-lag': 1, ended: 1 })
    t.equal((await readAll()).isClean, false, 'the client can tell')
  })

  t.test(`${kind}: one that holds publishers up is cut at --stall-timeout`, async (t) => {
    const server = await startHttp(t, { ...LIMITS, stallTimeout: 50 })
    await join(server)
    await server.publish(LINES)
    t.same(server.closes(), { stalled: 1, ended: 1 })
  })

  t.test(`${kind}: ?slow-subscriber=skip loses whole lines, and counts them`, async (t) => {
    const server = await startHttp(t, { ...LIMITS, http: ':0?slow-subscriber=skip', shutdownTimeout: '20s' })
    const readAll = await join(server)
    await server.publish(LINES)
    const [{ text, isClean }] = await Promise.all([readAll(), server.server.close()])
    t.ok(isClean)
    t.ok(text.split('\n').slice(0, -1).every((line) => line.length === 999))
    t.same(server.drops(), { skipped: LINES.length - text.length })
  })

  t.test(`${kind}: wait slows publishers, and a shutdown delivers the rest`, async (t) => {
    const server = await startHttp(t, { ...LIMITS, slowSubscriber: 'wait', shutdownTimeout: '20s' })
    const readAll = await join(server)
    await server.subscribe()
    const published = server.publish(LINES)
    await until(async () => (await server.report()).connections.some(({ paused }) => paused))
    const reading = readAll()
    await published
    await server.server.close()
    const { text, isClean } = await reading
    t.ok(isClean && text === LINES.latin1Slice())
    t.same(server.closes(), { ended: 1, shutdown: 2 })
  })

  t.test(`${kind}: one that is still behind at --shutdown-timeout is cut`, async (t) => {
    const server = await startHttp(t, { slowSubscriber: 'skip' })
    const readAll = await join(server)
    await server.publish(LINES)
    await server.server.close()
    t.same(server.closes(), { ended: 1, 'shutdown-timeout': 1 })
    t.ok(server.drops().undelivered > 0)
    t.equal((await readAll()).isClean, false)
  })
}

const DURING_SHUTDOWN = {
  '/healthz says so to a connection that is still open': ['/healthz', /^HTTP\/1.1 503 /],
  'an EventSource gets no answer, since an error would end its retries': ['/events', /^$/]
}

for (const [promise, [path, answer]] of Object.entries(DURING_SHUTDOWN)) {
  t.test(`while the server shuts down, ${promise}`, async (t) => {
    const server = await startHttp(t, { shutdownTimeout: '20s' })
    const lingering = await server.join(undefined, { allowHalfOpen: true })
    const probe = await server.raw(`GET ${path} HTTP/1.1\r\n`)
    await server.ask('/healthz')
    const closing = server.server.close()
    await new Promise((resolve) => lingering.resume().on('end', resolve))
    probe.socket.write('Host: localhost\r\n\r\n')
    t.match(String(await probe.closed), answer)
    lingering.end()
    await closing
  })
}
