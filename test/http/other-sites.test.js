import { startHttp } from './helpers.js'
import t from '../helpers/tap.js'

const FRIEND = 'https://dash.example'
const PATHS = ['/', '/healthz', '/metrics', '/stats', '/sub', '/events', '/tail', '/pub']

t.test('a foreign Origin or Host is refused on every route, and counted', async (t) => {
  const server = await startHttp(t, { httpOrigin: FRIEND })
  const foreign = [
    ...['https://other.example', 'null', 'http://127.0.0.1:1', `${FRIEND}:8443`, 'http://dash.example'].map((origin) => ({ origin })),
    ...['other.example', '127.0.0.1.other.example', 'localhost.other.example', 'notlocalhost'].map((host) => ({ host })),
    { host: 'other.example', origin: 'http://other.example' },
    { 'sec-fetch-site': 'cross-site', 'sec-fetch-dest': 'image' },
    { 'sec-fetch-site': 'same-site', 'sec-fetch-dest': 'iframe' }
  ]
  for (const headers of foreign) {
    const answers = await Promise.all(PATHS.map((path) => server.open(path, { headers, method: path === '/pub' ? 'POST' : 'GET' })))
    t.same(answers.map(({ statusCode }) => statusCode), PATHS.map(() => 403), JSON.stringify(headers))
    t.notOk(answers.some((answer) => 'access-control-allow-origin' in answer.headers))
    for (const path of ['/sub', '/pub']) await t.rejects(server.webSocket(path, { headers }), /403/)
  }
  t.same(server.closes(), { 'foreign-site': foreign.length * (PATHS.length + 2) })
  t.same(server.stats().opened, { publisher: 0, subscriber: 0 })
})

t.test('the names of this machine, its own pages and a named site are let in', async (t) => {
  const server = await startHttp(t, { httpOrigin: 'HTTPS://Dash.Example/' })
  const welcome = [
    ...['LOCALHOST:8080', 'feed.localhost', '[::1]:7002', '127.0.0.2', 'dash.example'].map((host) => ({ host })),
    { origin: server.http },
    { origin: FRIEND, 'sec-fetch-site': 'cross-site' }
  ]
  for (const headers of welcome) t.equal((await server.ask('/stats', { headers })).status, 200, JSON.stringify(headers))
})

t.test('a link from another site leads to the page and the figures, but not into the feed', async (t) => {
  const server = await startHttp(t)
  const headers = { 'sec-fetch-site': 'cross-site', 'sec-fetch-dest': 'document' }
  const statuses = { '/': 200, '/?from=wiki': 200, '/metrics': 200, '/stats': 200, '/sub': 403, '/events': 403, '/tail': 403 }
  for (const [path, status] of Object.entries(statuses)) t.equal((await server.open(path, { headers })).statusCode, status, path)
})

t.test('a named site gets CORS headers, on errors and preflights too', async (t) => {
  const server = await startHttp(t, { httpOrigin: FRIEND })
  const headers = { origin: FRIEND }
  const allowed = { 'access-control-allow-origin': FRIEND, 'access-control-allow-headers': /authorization/ }
  t.match(await server.ask('/pub', { method: 'OPTIONS', headers }), { status: 204, headers: allowed })
  t.match(await server.ask('/nothing', { headers }), { status: 404, headers: allowed })
  t.match((await server.open('/events', { headers })).headers, allowed)
})
