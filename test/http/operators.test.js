// What only an operator may see, and the figures that explain trouble.
import { once } from 'node:events'
import { get } from 'node:https'
import { join } from 'node:path'
import { json } from 'node:stream/consumers'
import { numberedLines, Reader, until } from '../helpers/clients.js'
import { droppedBytes, startFarEnd } from '../helpers/far-ends.js'
import { makeFolder } from '../helpers/folder.js'
import { prepareNginx } from '../helpers/nginx.js'
import { startInProcess } from '../helpers/reloadable.js'
import t from '../helpers/tap.js'
import { needs, NEEDS_LOOPBACKS } from '../helpers/tools.js'
import { makeFile } from '../security/helpers.js'
import { clientsOf } from './helpers.js'

t.jobs = 4

const [ADMIN, READER] = ['admin-5c1e9a77', 'reader-0b3d6f21']
const bearer = (token) => ({ headers: { authorization: `Bearer ${token}` } })
const start = async (t, options) => clientsOf(t, await startInProcess(t, { http: 0, httpSub: true, shutdownTimeout: 100, ...options }))
const metricOf = async ({ ask }, name) => Number((await ask('/metrics')).text.split('\n').find((line) => line.startsWith(name)).split(' ').at(-1))

const VIEWERS = [
  ['a client on this machine', true, () => ({}), {}],
  ...['x-forwarded-for', 'forwarded', 'x-real-ip'].map((name) => [`one with ${name}`, false, () => ({}), { headers: { [name]: '192.0.2.1' } }]),
  ['one under --http-origin', false, () => ({ httpOrigin: 'https://feed.example' }), {}],
  ['one with no token under --admin-token-file', false, (t) => ({ adminTokenFile: makeFile(t, ADMIN) }), {}],
  ['one with a subscriber\'s token', false, (t) => ({ adminTokenFile: makeFile(t, ADMIN), subTokenFile: makeFile(t, READER) }), bearer(READER)],
  ['one with an operator\'s token', true, (t) => ({ adminTokenFile: makeFile(t, ADMIN), subTokenFile: makeFile(t, READER) }), bearer(ADMIN)]
]

for (const [who, isOperator, options, request] of VIEWERS) {
  t.test(`${who} ${isOperator ? 'sees' : 'does not see'} addresses and paths`, NEEDS_LOOPBACKS, async (t) => {
    const [folder, farEnd] = [makeFolder(t), await startFarEnd(t, { isDown: true })]
    const addresses = { pub: [0, `unix:${join(folder, 'in')}`], to: [`file:${join(folder, 'out')}`, farEnd.url], from: `unix:${join(folder, 'absent')}`, sub: 0 }
    const running = await start(t, { ...addresses, maxLine: 10, ...options(t) })
    await running.read('/sub', { localAddress: '127.0.0.77', ...bearer(READER) })
    await running.publish('a line that is too long\n', running.pub[1])
    await until(() => running.stats().links.every(({ connected, cause }) => connected || cause))

    const [stats, metrics, health] = await Promise.all(['/stats', '/metrics', '/healthz?max-silence=1ms'].map(async (path) => (await running.ask(path, request)).text))
    t.same([folder, farEnd.host, '127.0.0.77'].map((secret) => [stats, metrics, health].some((text) => text.includes(secret))), Array(3).fill(isOperator))
    t.match(JSON.parse(stats), { isOperator, subscribers: 3 })
    t.equal((await running.ask('/?admin', request)).status === 200, isOperator)
  })
}

t.test('a client behind ?proxy is no operator, wherever it claims to be', async (t) => {
  const { raw } = await start(t, { http: '0?proxy=127.0.0.1' })
  const answer = await raw('PROXY TCP4 127.0.0.1 127.0.0.1 1 2\r\nGET /stats HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n')
  t.match(String(await answer.closed), '"isOperator":false')
})

const NGINX_SETTINGS = {
  'HTTP/1.0, which was long its default,': 'proxy_http_version 1.0;',
  'the public name': 'proxy_http_version 1.1; proxy_set_header Host $host;',
  'a forwarding header': 'proxy_http_version 1.1; proxy_set_header X-Forwarded-For $remote_addr;'
}

for (const [name, settings] of Object.entries(NGINX_SETTINGS)) {
  t.test(`a visitor behind nginx with ${name} is no operator`, needs('nginx'), async (t) => {
    // A port that is open to the network accepts any Host.
    const { port } = new URL((await start(t, { http: '0.0.0.0:0' })).http)
    const nginx = await prepareNginx(t)
    await nginx.start(`location / { proxy_pass http://127.0.0.1:${port}; ${settings} }`)
    const [response] = await once(get(`${nginx.origin}/stats`, { agent: false, rejectUnauthorized: false, headers: { host: 'feed.example' } }), 'response')
    t.match(await json(response), { isOperator: false })
  })
}

t.test('others get labels that outlast a reload', async (t) => {
  const [one, two, three] = [await startFarEnd(t), await startFarEnd(t), await startFarEnd(t)]
  const { ask, reload } = await start(t, { to: [one.url, two.url, `${three.url}?name=to-2`], httpOrigin: 'https://feed.example' })
  const labels = async () => (await ask('/metrics')).text.match(/(?<=^pubsub_address_link_up\{name=")[^"]+/gm)
  t.same(await labels(), ['to-1', 'to-3', 'to-2'])
  await reload({ to: [two.url] })
  t.same(await labels(), ['to-3'])
})

t.test('lag includes what the kernel holds, in bytes and seconds', NEEDS_LOOPBACKS, async (t) => {
  const running = await start(t, { sub: '0?name=public' })
  const socket = await running.join()
  await running.publish(numberedLines(2000))
  await until(() => running.stats().bytesOut === 200_000)
  // The client itself reads a block ahead.
  await until(async () => await metricOf(running, 'pubsub_address_lag_bytes{name="public"}') > 50_000)
  await until(async () => await metricOf(running, 'pubsub_address_lag_seconds{name="public"}') > 0.1)
  t.ok((await running.report()).connections[0].lagMs > 100)
  await new Reader(socket).take(200_000)
  await until(async () => await metricOf(running, 'pubsub_address_lag_bytes{name="public"}') === 0)
  t.equal(await metricOf(running, 'pubsub_address_lag_seconds{name="public"}'), 0)
})

t.test('?max-age skips for a slow reader, though the kernel would take more', NEEDS_LOOPBACKS, async (t) => {
  const { server, join, stats } = await start(t, { sub: '0?max-age=100ms' })
  const socket = await join()
  let count = 0
  await until(async () => {
    await server.publish(numberedLines(2, 100, 2 * count++))
    return droppedBytes(stats())['too-old']
  })
  t.ok(stats().bytesOut < 1e6, `${stats().bytesOut} bytes were sent`)
  const reader = new Reader(socket)
  await until(async () => {
    await server.publish('fresh')
    return reader.text.includes('fresh')
  })
  t.ok(reader.text.indexOf('fresh') < count * 200)
})

t.test('each address counts what was dropped at it', async (t) => {
  const running = await start(t, { pub: ['0?name=one', '0?name=two'], maxLine: 10 })
  await running.subscribe()
  await running.publish(`${'x'.repeat(200_000)}\nshort\n`)
  t.same(await Promise.all(['one', 'two'].map((name) => metricOf(running, `pubsub_address_dropped_bytes_total{name="${name}"}`))), [200_001, 0])
})

t.test('a reload that is refused shows until one succeeds', async (t) => {
  const running = await start(t)
  await t.rejects(running.reload({ replay: 5 }))
  t.equal(await metricOf(running, 'pubsub_reload_failed'), 1)
  t.match((await running.report()).reloadFailure, { cause: /--replay needs a restart/ })
  await running.reload()
  t.equal(await metricOf(running, 'pubsub_reload_failed'), 0)
})

t.test('a reload changes --max-lag for a sink that is down, and says only that', async (t) => {
  const farEnd = await startFarEnd(t, { isDown: true })
  const { reload, publish, stats, logs } = await start(t, { to: `${farEnd.url}?slow-subscriber=skip`, maxLag: 40_000, maxLine: 1000 })
  await reload({ maxLag: 1e6 })
  t.equal(logs.findLast(({ changed }) => changed).msg, 'reloaded: changed --max-lag')
  await publish(numberedLines(5000))
  t.same(droppedBytes(stats()), {})
  await reload({ maxLag: 100_000 })
  await until(() => droppedBytes(stats()).skipped === 400_000)
})

t.test('a reload changes --max-connections and the timeouts', async (t) => {
  const { reload, join, publish, raw, stats } = await start(t, { sub: '0?slow-subscriber=wait', maxConnections: 1, maxLag: 40_000, maxLine: 1000, handshakeTimeout: '1h', stallTimeout: 0 })
  await join()
  await reload({ maxConnections: 10, handshakeTimeout: 50, stallTimeout: 50 })
  await join()
  await (await raw('GET')).closed
  await publish(numberedLines(16_000, 1000))
  t.match(stats().closes, { stalled: 2, 'handshake-timeout': 1, 'max-connections': 0 })
})
