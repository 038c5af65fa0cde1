import { once } from 'node:events'
import { createServer as createHost } from 'node:http'
import { WebSocket } from 'ws'
import { createServer } from '../../lib/index.js'
import { connect, until } from '../helpers/clients.js'
import t from '../helpers/tap.js'

const base = '/feed'
const HANDSHAKE = 'connection: upgrade\r\nupgrade: websocket\r\nsec-websocket-version: 13\r\nsec-websocket-key: dGhlIHNhbXBsZSBub25jZQ==\r\n'

async function mount (t, options) {
  const server = createServer({ httpSub: true, ...options })
  const handled = []
  const host = createHost((request, response) => handled.push(server.handleRequest(request, response, { base })))
    .on('upgrade', (request, socket, head) => handled.push(server.handleUpgrade(request, socket, head, { base })))
  t.teardown(() => server.close().then(() => host.close().closeAllConnections()))
  await once(host.listen(0, '127.0.0.1'), 'listening')
  const place = `127.0.0.1:${host.address().port}`
  return { server, host, handled, place, url: `http://${place}${base}` }
}

t.test('the routes work with no listen, and a client that leaves is no subscriber', async (t) => {
  const { server, url } = await mount(t)
  const socket = new WebSocket(`${url}/sub`)
  const [{ body }] = await Promise.all([fetch(`${url}/sub`), once(socket, 'open')])
  const reader = body.getReader()
  await server.publish('hello')
  const [[message], { value }] = await Promise.all([once(socket, 'message'), reader.read()])
  t.match([String(message), String(Buffer.from(value))], [/^hello/, 'hello\n'])
  socket.terminate()
  await reader.cancel()
  await until(() => server.stats().subscribers === 0)
})

t.test('a client that leaves while the routes load never joins', async (t) => {
  for (const [event, headers] of [['request', ''], ['upgrade', HANDSHAKE]]) {
    const { server, host, handled, place } = await mount(t)
    host.on(event, (request) => request.socket.destroy(new Error('reset')))
    const client = await connect(t, `tcp://${place}`)
    client.write(`GET ${base}/sub HTTP/1.1\r\nhost: ${place}\r\n${headers}\r\n`)
    await until(() => handled.length > 0)
    await handled[0]
    t.equal(server.stats().opened.subscriber, 0, event)
  }
})

t.test('a closed server answers 503, and lets an EventSource retry', async (t) => {
  for (const wasUsed of [false, true]) {
    const { server, url } = await mount(t)
    if (wasUsed) await (await fetch(`${url}/healthz`)).text()
    await server.close()
    t.equal((await fetch(`${url}/sub`)).status, 503)
    await t.rejects(once(new WebSocket(`${url}/sub`), 'open'), /503/)
    await t.rejects(fetch(`${url}/events`, { headers: { accept: 'text/event-stream' } }))
  }
})

t.test('routes that cannot be opened answer 500, and the log says why, once', async (t) => {
  const errors = []
  const { url } = await mount(t, { subTokenFile: '/no/such/file', logger: { error: (message) => errors.push(message) } })
  t.equal((await fetch(`${url}/sub`)).status, 500)
  await t.rejects(once(new WebSocket(`${url}/sub`), 'open'), /500/)
  t.match(errors.join('\n'), /^cannot serve the HTTP routes: .*no such file.*$/)
})
