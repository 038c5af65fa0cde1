import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { Agent, createServer } from 'node:http'
import { connect as connectHttp2, createServer as createHttp2Server } from 'node:http2'
import { createServer as createTlsServer, get } from 'node:https'
import { join } from 'node:path'
import express from 'express'
import Fastify from 'fastify'
import { WebSocket } from 'ws'
import { resolveOptions } from '../../lib/options/resolve.js'
import { Runtime } from '../../lib/runtime.js'
import { makeCertificates } from '../helpers/certificates.js'
import { Reader, until } from '../helpers/clients.js'
import { clientsOf, head, WEBSOCKET_HEADERS } from './helpers.js'
import t from '../helpers/tap.js'

const base = '/ops/feed'

const HOSTS = {
  'node:http': (mount) => createServer((request, response) => request.url === '/own' ? response.end('own') : mount.handleRequest(request, response, { base })),
  Express: (mount) => createServer(express()
    .get('/own', (_request, response) => response.end('own'))
    .use(base, (request, response) => mount.handleRequest(request, response, { base }))),
  'Express, nested and with no base given': (mount) => createServer(express()
    .get('/own', (_request, response) => response.end('own'))
    .use('/ops', express.Router().use('/feed', (request, response) => mount.handleRequest(request, response)))),
  async Fastify (mount) {
    const app = Fastify().get('/own', async () => 'own').addHook('onRequest', async (request, reply) => {
      if (request.url.startsWith(base)) await mount.handleRequest(request.raw, reply.hijack().raw, { base })
    })
    await app.ready()
    return app.server
  }
}

async function startMounted (t, options, createHost = HOSTS['node:http']) {
  const runtime = new Runtime(resolveOptions({ pub: 0, sub: 0, httpSub: true, httpPub: true, shutdownTimeout: '20s', ...options }))
  const mount = await runtime.mount()
  const host = await createHost(mount)
  host.on('upgrade', (...args) => mount.handleUpgrade(...args, { base: `${base}/` }))
  await once(host.listen(0, '127.0.0.1'), 'listening')
  const http = `http://127.0.0.1:${host.address().port}`
  const clients = clientsOf(t, { http, stats: () => runtime.endpoints.stats() })
  t.teardown(async () => {
    host.close()
    host.closeAllConnections?.()
    await runtime.hub.close(0)
    await runtime.close()
  })
  return { ...clients, http, runtime, mount }
}

for (const [name, createHost] of Object.entries(HOSTS)) {
  t.test(`${name} serves the routes under a path, and subscribers leave with their clients`, async (t) => {
    const server = await startMounted(t, {}, createHost)
    t.match(await server.ask(`${base}/`), { status: 200, text: /<html/ })
    const { status, headers } = await server.ask(`${base}?from=wiki`)
    t.same([status, new URL(headers.location, server.http + base).href], [308, `${server.http}${base}/?from=wiki`])
    t.equal((await server.ask(`${base}back/stats`)).status, 404)

    const [stream, events, webSocket] = [await server.read(`${base}/sub`), await server.read(`${base}/events`), await server.webSocket(`${base}/sub`)]
    t.equal((await server.ask(`${base}/pub`, { method: 'POST', body: 'one', headers: { 'content-type': 'application/json' } })).status, 204)
    ;(await server.webSocket(`${base}/pub`)).send('two')
    t.equal(await stream.upTo('two\n'), 'one\ntwo\n')
    await events.upTo('data: two\n\n')
    await until(() => webSocket.messages.join('') === 'one\ntwo\n')

    for (const { socket } of [stream, events]) socket.destroy()
    webSocket.terminate()
    t.ok(await until(() => server.stats().subscribers === 0))
  })
}

t.test('a shutdown ends our streams, and none of the host\'s other connections', async (t) => {
  const server = await startMounted(t)
  const agent = new Agent({ keepAlive: true, maxSockets: 1 })
  t.teardown(() => agent.destroy())
  async function portOf (path) {
    const response = await server.open(path, { agent })
    const { localPort } = response.socket
    await new Reader(response).closed
    return localPort
  }
  const port = await portOf(`${base}/stats`)
  const [stream, tail, webSocket] = [await server.read(`${base}/sub`), await server.read(`${base}/tail`), await server.webSocket(`${base}/sub`)]

  await server.runtime.close()
  await Promise.all([stream.closed, tail.closed])
  t.ok(stream.socket.complete)
  t.same(await webSocket.closed, [1001, 'shutdown'])
  t.equal(await portOf('/own'), port)
  t.equal((await server.ask(`${base}/sub`)).status, 503)
  await t.rejects(server.webSocket(`${base}/pub`), /503/)
})

t.test('the guards judge by the request\'s socket', async (t) => {
  const subTokenFile = join(t.testdir(), 'tokens')
  writeFileSync(subTokenFile, 'a-token-that-is-long-enough\n')
  const server = await startMounted(t, { subTokenFile, pubAllow: '192.0.2.0/24' })
  const statusOf = async (path, headers, method) => (await server.ask(base + path, { headers, method })).status
  const authorization = 'Bearer a-token-that-is-long-enough'
  t.equal(await statusOf('/stats', { authorization, origin: server.http }), 200)
  t.equal(await statusOf('/', { authorization, 'sec-fetch-site': 'cross-site', 'sec-fetch-dest': 'document' }), 200)
  t.equal(await statusOf('/stats'), 401)
  await t.rejects(server.webSocket(`${base}/sub`), /401/)
  t.equal(await statusOf('/stats', { authorization, origin: 'https://other.example' }), 403)
  t.equal(await statusOf('/stats', { authorization, host: 'other.example' }), 403)
  t.equal(await statusOf('/pub', { 'x-forwarded-for': '192.0.2.1' }, 'POST'), 403)
  t.same(server.closes(), { 'bad-token': 2, 'foreign-site': 2, 'not-allowed': 1 })
})

t.test('a body that the host has read is refused, with the remedy', async (t) => {
  const server = await startMounted(t, {}, (mount) => createServer(express().use(express.text(), (request, response) => mount.handleRequest(request, response))))
  const answer = await server.ask('/pub', { method: 'POST', body: 'one\n', headers: { 'content-type': 'text/plain' } })
  t.match(answer, { status: 500, text: 'ahead of any body parser' })
  t.same(server.closes(), { 'bad-request': 1 })
})

t.test('a client that left while the host held its request never joins', async (t) => {
  const server = await startMounted(t, {}, (mount) => createServer((request, response) => {
    request.socket.on('close', () => mount.handleRequest(request, response))
  }))
  for (const line of ['GET /sub', 'GET /events', 'POST /pub']) (await server.raw(head(line))).socket.end()
  await server.closedFor('reset', 3)
  t.same(server.stats().opened, { publisher: 0, subscriber: 0 })
})

t.test('pipelining, an upgrade elsewhere and HTTP/2 are refused', async (t) => {
  const server = await startMounted(t)
  await server.raw(head(`GET ${base}/sub`).repeat(5))
  await server.closedFor('bad-request', 4)
  t.equal(server.stats().subscribers, 1)
  t.match(String(await (await server.raw(head('GET /sub', WEBSOCKET_HEADERS))).closed), /^HTTP\/1.1 404 [^]*under "\/ops\/feed\/"/)

  const newer = await startMounted(t, {}, (mount) => createHttp2Server((request, response) => mount.handleRequest(request, response)))
  const session = connectHttp2(newer.http)
  const [headers] = await once(session.request({ ':path': '/sub' }), 'response')
  session.destroy()
  t.equal(headers[':status'], 505)
})

t.test('no other spelling of a path gets round a guard that the host has put on it', async (t) => {
  const server = await startMounted(t, {}, (mount) => createServer(express()
    .use(`${base}/pub`, (_request, response) => response.sendStatus(403))
    .use(base, (request, response) => mount.handleRequest(request, response, { base }))))
  for (const path of ['/pub', '//x/pub', '/./pub', '/x/../pub', '/x/%2e%2e/pub', '/\\x/pub', '/x\\..\\pub']) {
    const client = await server.raw(`${head(`POST ${base}${path}`, { 'Content-Length': 1, Connection: 'close' })}x`)
    t.match(String(await client.closed), /^HTTP\/1.1 40[34] /, path)
  }
  t.equal(server.stats().opened.publisher, 0)
})

t.test('a client that offers h2c is told what to do', async (t) => {
  const server = await startMounted(t)
  const client = await server.raw(head(`GET ${base}/sub`, { Connection: 'Upgrade', Upgrade: 'h2c' }))
  t.match(String(await client.closed), /^HTTP\/1.1 400 [^]*--http1.1/)
})

t.test('in a TLS host the lines are encrypted, and its own origin is the https one', async (t) => {
  const { ca, server: { cert, key } } = makeCertificates(t)
  const server = await startMounted(t, {}, (mount) => createTlsServer({ cert, key }, (request, response) => mount.handleRequest(request, response, { base })))
  const origin = server.http.replace('http', 'https')
  const open = async (from) => (await once(get(`${origin}${base}/sub`, { ca, agent: false, headers: { origin: from } }), 'response'))[0]
  t.equal((await open(server.http)).resume().statusCode, 403)

  const stream = new Reader(await open(origin))
  const [subscriber, publisher] = ['sub', 'pub'].map((route) => new WebSocket(`${origin}${base}/${route}`, { ca, origin }))
  await Promise.all([once(subscriber, 'open'), once(publisher, 'open')])
  publisher.send('one')
  t.equal(String((await once(subscriber, 'message'))[0]), 'one\n')
  t.equal(await stream.upTo('\n'), 'one\n')

  for (const webSocket of [subscriber, publisher]) webSocket.terminate()
  stream.socket.destroy()
  t.ok(await until(() => server.stats().subscribers + server.stats().publishers === 0))
})
