import { execFile, spawn } from 'node:child_process'
import { EventEmitter, once } from 'node:events'
import { Agent, createServer } from 'node:http'
import { promisify } from 'node:util'
import { Connection } from '../../lib/http/connection.js'
import { connect, Reader, until } from '../helpers/clients.js'
import { stopClock } from '../helpers/clock.js'
import { ROOT } from '../helpers/command.js'
import t from '../helpers/tap.js'
import { needs } from '../helpers/tools.js'
import { head, startHttp, WEBSOCKET_HEADERS } from './helpers.js'

const run = promisify(execFile)
const CURL = ['--silent', '--show-error', '--noproxy', '*']

t.test('a wrong path or method is told what there is', async (t) => {
  const server = await startHttp(t)
  t.match(await server.ask('/healthz'), { status: 200, text: 'ok\n' })
  t.match(await server.ask('/nothing'), { status: 404, text: /\/metrics \/stats \/sub/ })
  t.match(await server.ask('/pub'), { status: 405, headers: { allow: 'POST' } })
  t.match(await server.ask('/pub', { method: 'PUT' }), { status: 405, text: 'this takes POST, not PUT' })
  t.match(await server.ask('/sub', { method: 'POST' }), { status: 405, headers: { allow: 'GET, HEAD' } })
  for (const path of ['/', '/metrics', '/sub', '/events', '/tail']) {
    t.match(await server.ask(path, { method: 'HEAD' }), { status: 200, text: /^$/ }, `HEAD ${path}`)
  }
  t.same(server.stats().opened, { publisher: 0, subscriber: 0 })
  t.match(String(await (await server.raw(head('GET /../page.js'))).closed), /^HTTP\/1.1 404/)
})

t.test('the feed is closed to HTTP until a flag opens it', async (t) => {
  const server = await startHttp(t, { httpSub: false, httpPub: false })
  for (const path of ['/sub', '/events', '/tail']) t.match(await server.ask(path), { status: 404, text: '--http-sub' })
  t.match(await server.ask('/pub', { method: 'POST', body: 'x\n' }), { status: 404, text: '--http-pub' })
  for (const path of ['/sub', '/pub']) await t.rejects(server.webSocket(path), /404/)
  t.equal(server.stats().bytesIn, 0)
})

t.test('one connection serves request after request', async (t) => {
  const server = await startHttp(t)
  const agent = new Agent({ keepAlive: true, maxSockets: 1 })
  t.teardown(() => agent.destroy())
  const subscriber = await server.subscribe()
  const peers = new Set()
  for (const body of ['a', 'b', 'c']) {
    const response = await server.open('/pub', { agent, method: 'POST', body })
    peers.add(response.socket.localPort)
    await new Reader(response).closed
    await server.ask('/metrics', { agent })
  }
  t.equal(await subscriber.upTo('c\n'), 'a\nb\nc\n')
  t.equal(peers.size, 1)
})

t.test('a broken request or handshake ends only its connection, and is counted', async (t) => {
  const cases = {
    'plain lines': 'hello\n',
    'huge headers': head('GET /', { Cookie: 'x'.repeat(20_000) }),
    'a bad key': head('GET /sub', { ...WEBSOCKET_HEADERS, 'Sec-WebSocket-Key': 'short' }),
    'an unknown version': head('GET /pub', { ...WEBSOCKET_HEADERS, 'Sec-WebSocket-Version': '99' }),
    'a bad subprotocol': head('GET /sub', { ...WEBSOCKET_HEADERS, 'Sec-WebSocket-Protocol': 'a,,b' }),
    'a route that is no WebSocket': head('GET /stats', WEBSOCKET_HEADERS)
  }
  const server = await startHttp(t)
  const bystander = await server.read('/sub')
  for (const [name, bytes] of Object.entries(cases)) {
    t.match(String(await (await server.raw(bytes)).closed), /^HTTP\/1.1 400 /, name)
  }
  t.same(server.closes(), { 'bad-request': Object.keys(cases).length })
  await server.publish('still here\n')
  t.equal(await bystander.upTo('\n'), 'still here\n')
})

t.test('pipelining cannot make one connection many subscribers', async (t) => {
  const server = await startHttp(t)
  await (await server.raw(head('GET /sub').repeat(50))).closed
  await until(() => server.stats().subscribers === 0)
  t.equal(server.stats().opened.subscriber, 1)
  t.equal(server.stats().closes['bad-request'], 1)
})

t.test('a request that never ends is cut and counted, and a silent connection only closed', async (t) => {
  const server = await startHttp(t, { handshakeTimeout: 500 })
  const clock = stopClock(t)
  const stream = await server.read('/sub')
  const clients = await Promise.all(['', 'GET / HTTP/1.1\r\nHo', head('GET /healthz')].map(server.raw))
  await until(() => clients[2].text.includes('ok\n'))
  await until(() => clock.pass(500).then(() => clients.every(({ socket }) => socket.closed)))
  t.same(server.closes(), { 'handshake-timeout': 1 })
  await server.publish('later\n')
  t.equal(await stream.upTo('\n'), 'later\n', 'a stream has no deadline')
})

t.test('an answer that is never read is let go', async (t) => {
  const counters = new EventEmitter()
  counters.close = (reason) => counters.emit('closed', reason)
  const server = createServer((request, response) => {
    const connection = new Connection(request.socket, 'peer', 50, counters)
    connection.begin(response)
    response.end(Buffer.alloc(32 * 1024 * 1024))
    connection.awaitReader()
  })
  t.teardown(() => server.close())
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const client = await connect(t, `tcp://127.0.0.1:${server.address().port}`)
  client.write(head('GET /stats'))
  t.same(await once(counters, 'closed'), ['handshake-timeout'])
})

t.test('curl --http2, which offers an upgrade to h2c, is served as HTTP/1.1', needs('curl'), async (t) => {
  const server = await startHttp(t)
  t.equal((await run('curl', [...CURL, '--http2', `${server.http}/healthz`])).stdout, 'ok\n')

  const reader = spawn('curl', [...CURL, '--http2', '-N', `${server.http}/sub`])
  t.teardown(() => reader.kill())
  await until(() => server.stats().subscribers === 1)
  await run('curl', [...CURL, '--http2', '--fail', '--data-binary', 'one\r\ntwo', `${server.http}/pub`])
  t.equal(await new Reader(reader.stdout).upTo('two\n'), 'one\r\ntwo\n')
  await server.server.close()
  t.equal(reader.exitCode ?? (await once(reader, 'exit'))[0], 0, 'a shutdown is a clean end')
})

t.test('curl -T - publishes each line while its input is still open', needs('curl'), async (t) => {
  const server = await startHttp(t)
  const subscriber = await server.subscribe()
  const curl = spawn('curl', [...CURL, '--fail', '-T', '-', '-X', 'POST', `${server.http}/pub`])
  t.teardown(() => curl.kill())
  for (const line of ['one\n', 'two\n']) {
    curl.stdin.write(line)
    await subscriber.upTo(line)
  }
  curl.stdin.end()
  t.same(await once(curl, 'exit'), [0, null])
  t.equal(subscriber.text, 'one\ntwo\n')
})

t.test('no HTTP code is loaded without --http', async (t) => {
  const program = `
    import { Session } from 'node:inspector'
    import { createServer } from './lib/index.js'
    const session = new Session()
    const loaded = []
    session.connect()
    session.on('Debugger.scriptParsed', ({ params }) => loaded.push(params.url))
    for (const options of [{}, { http: 0 }]) {
      const server = createServer({ pub: 0, sub: 0, ...options })
      await server.listen()
      await server.close()
      session.post('Debugger.enable')
      console.log(['/lib/http/', '/node_modules/ws/', '/node_modules/prom-client/'].filter((part) => loaded.some((url) => url.includes(part))).length)
    }`
  const { stdout } = await run(process.execPath, ['--input-type=module', '--eval', program], { cwd: ROOT, env: { NO_COLOR: '1' } })
  t.equal(stdout, '0\n3\n')
})

t.test('an upgrade request with a body is a plain request, and stops nothing', async (t) => {
  const server = await startHttp(t)
  for (const body of [{ 'Content-Length': 5 }, { 'Transfer-Encoding': 'chunked' }]) {
    for (const [path, status] of [['/healthz', 200], ['/sub', 200], ['/pub', 405], ['/absent', 404]]) {
      const client = await server.raw(head(`GET ${path}`, { ...WEBSOCKET_HEADERS, ...body }))
      t.match(String(await client.take(12)), `HTTP/1.1 ${status}`)
    }
  }
})
