import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { until } from '../helpers/clients.js'
import { head, startHttp, WEBSOCKET_HEADERS } from './helpers.js'
import { stopClock } from '../helpers/clock.js'
import t from '../helpers/tap.js'

t.test('a 401 says what to do, and a browser\'s first request is no incident', async (t) => {
  const subTokenFile = join(t.testdir(), 'tokens')
  writeFileSync(subTokenFile, 'a-token-that-is-long-enough\n')
  const server = await startHttp(t, { subTokenFile })
  const accept = 'text/html,application/xhtml+xml,*/*;q=0.8'
  t.match(await server.ask('/', { headers: { accept } }), { status: 401, text: 'Authorization: Bearer', headers: { 'www-authenticate': /^Basic/ } })
  t.same([server.closes(), server.warnings()], [{}, []])
  await server.ask('/', { headers: { accept }, auth: 'me:wrong' })
  await server.ask('/')
  t.same(server.closes(), { 'bad-token': 2 })
})

t.test('authorize judges each guarded request, and its errors stay in the log', async (t) => {
  const asked = []
  const server = await startHttp(t, {
    async authorize (client) {
      asked.push(client)
      if (client.token === 'crash') throw new Error('the database is down')
      return client.token === 'good'
    }
  })
  const bearing = (token) => ({ headers: { authorization: `Bearer ${token}` } })
  t.equal((await server.ask('/healthz')).status, 200)
  t.equal((await server.ask('/pub', { method: 'POST', body: 'one\n', ...bearing('good') })).status, 204)
  await server.webSocket('/sub', bearing('good'))
  t.same(asked, ['publisher', 'subscriber'].map((role) => ({ role, address: '127.0.0.1', token: 'good' })))

  t.match(await server.ask('/stats', bearing('crash')), { status: 403, text: /^this client is not authorized\n$/ })
  t.match(server.warnings().at(-1).msg, 'the database is down')
  t.match(await server.ask('/sub'), { status: 401, headers: { 'www-authenticate': /^Basic/ } })
  await t.rejects(server.webSocket('/pub', bearing('bad')), /403/)
  t.same(server.closes(), { ended: 1, 'not-authorized': 3 })
})

t.test('a client that leaves while authorize thinks leaves nothing behind', async (t) => {
  const answers = []
  const server = await startHttp(t, { authorize: () => new Promise((resolve) => answers.push(resolve)) })
  const requests = [head('GET /sub'), head('GET /events'), head('POST /pub', { 'Content-Length': 9 }), head('GET /sub', WEBSOCKET_HEADERS)]
  const clients = await Promise.all(requests.map(server.raw))
  await until(() => answers.length === requests.length)
  for (const { socket } of clients) socket.resetAndDestroy()
  await server.closedFor('reset', requests.length)
  for (const answer of answers) answer(true)
  await server.ask('/healthz')
  t.same(server.stats().opened, { publisher: 0, subscriber: 0 })
})

t.test('an authorize that never answers gives a 503', async (t) => {
  let isAsked = false
  const server = await startHttp(t, { handshakeTimeout: 500, authorize: () => new Promise(() => { isAsked = true }) })
  const clock = stopClock(t)
  const answer = server.ask('/stats')
  await until(() => isAsked)
  await clock.pass(500)
  t.equal((await answer).status, 503)
  t.same(server.closes(), { 'handshake-timeout': 1 })
})

t.test('behind ?proxy the real client is judged', async (t) => {
  const server = await startHttp(t, { http: ':0?proxy=127.0.0.1', subAllow: '192.0.2.0/24' })
  const ask = async (client) => String(await (await server.raw(`PROXY TCP4 ${client} 127.0.0.1 5000 80\r\n${head('GET /stats', { Connection: 'close' })}`)).closed)
  t.match(await ask('192.0.2.7'), /^HTTP\/1.1 200 /)
  t.match(await ask('198.51.100.7'), /^HTTP\/1.1 403 /)
  t.match(server.warnings().at(-1), { reason: 'not-allowed', peer: '198.51.100.7:5000' })
})
