import { spawnSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { METRICS } from '../../lib/http/metrics.js'
import { connect, numberedLines, until } from '../helpers/clients.js'
import { ROOT } from '../helpers/command.js'
import t from '../helpers/tap.js'
import { needs } from '../helpers/tools.js'
import { startHttp } from './helpers.js'

const MANUAL = readFileSync(join(ROOT, 'docs/http.md'), 'utf8')

function samplesOf (text) {
  const lines = text.split('\n').filter((line) => /^\w/.test(line))
  return Object.fromEntries(lines.map((line) => [line.slice(0, line.lastIndexOf(' ')), Number(line.split(' ').at(-1))]))
}

t.test('/metrics gives the counters, by reason and never by connection', async (t) => {
  const server = await startHttp(t, { maxLine: 10 })
  const idle = samplesOf((await server.ask('/metrics')).text)
  await server.subscribe()
  await server.subscribe()
  await server.publish('one\na line that is too long\ntwo')
  await until(() => server.stats().bytesOut === 16)

  const { text, headers } = await server.ask('/metrics')
  const samples = samplesOf(text)
  t.match(headers['content-type'], /^text\/plain.*version=0\.0\.4/)
  t.has(samples, {
    pubsub_publishers: 0,
    pubsub_subscribers: 2,
    'pubsub_connections_total{role="publisher"}': 1,
    pubsub_received_bytes_total: 31,
    pubsub_published_bytes_total: 8,
    pubsub_sent_bytes_total: 16,
    pubsub_delimiters_added_total: 1,
    'pubsub_drops_total{reason="line-too-long"}': 1,
    'pubsub_dropped_bytes_total{reason="line-too-long"}': 24,
    'pubsub_closes_total{reason="ended"}': 1
  })
  t.same(Object.keys(samples), Object.keys(idle), 'every series exists from the start')
})

t.test('a link shows in /metrics and /stats without its query, and promtool finds no fault', async (t) => {
  const source = await startHttp(t)
  const server = await startHttp(t, { from: [`${source.sub[0]}?greeting=hunter2`, 'unix:/nonexistent/"odd\\name'] })
  await until(() => server.stats().links[0].connected)
  const { text } = await server.ask('/metrics')
  t.has(samplesOf(text), {
    [`pubsub_link_up{role="from",address="${source.sub[0]}"}`]: 1,
    'pubsub_link_up{role="from",address="unix:/nonexistent/\\"odd\\\\name"}': 0
  })
  t.notMatch(text + (await server.ask('/stats')).text, 'hunter2')

  await t.test('promtool check metrics', needs('promtool'), async (t) => {
    const { status, stdout, stderr } = spawnSync('promtool', ['check', 'metrics'], { input: text, encoding: 'utf8' })
    t.equal(status, 0, stdout + stderr)
  })
})

t.test('/stats lists connections, the slowest first', async (t) => {
  const server = await startHttp(t, { slowSubscriber: 'skip' })
  const quick = await server.subscribe()
  const stuck = await server.join()
  const publisher = await connect(t, server.pub[0])
  const lines = numberedLines(16_000, 1000)
  await server.feed(publisher, lines)
  await quick.take(lines.length)

  const { connections, ...report } = await server.report()
  t.has(report, { ...server.stats(), addresses: { pub: server.pub, sub: server.sub, http: server.http } })
  t.match(connections, [
    { role: 'subscriber', address: `127.0.0.1:${stuck.localPort}`, ageMs: Number, policy: 'skip' },
    { role: 'subscriber', address: `127.0.0.1:${quick.socket.localPort}`, bytes: lines.length, lag: 0 },
    { role: 'publisher', address: `127.0.0.1:${publisher.localPort}`, bytes: lines.length, paused: false }
  ])
  t.ok(connections[0].lag + connections[0].bytes >= lines.length && connections[0].lag <= lines.length, 'its lag includes what the kernel holds')
  t.ok(samplesOf((await server.ask('/metrics')).text).pubsub_largest_lag_bytes > 0)
  t.same((await server.report('?limit=1')).connections.map(({ address }) => address), [connections[0].address, connections[2].address])
  for (const limit of ['-1', 'many']) t.match(await server.ask(`/stats?limit=${limit}`), { status: 400, text: /limit/ })
})

t.test('/stats keeps a bounded list of recent drops, with repeats added up', async (t) => {
  const server = await startHttp(t, { maxLine: 4 })
  for (let count = 0; count < 25; count++) await server.publish('too long\n')
  await server.publish('too long\ntoo long\n')
  const { recentDrops } = await server.report()
  t.equal(recentDrops.length, 20)
  t.match(recentDrops.slice(0, 2), [{ reason: 'line-too-long', role: 'publisher', count: 2, ageMs: Number }, { count: 1 }])
})

t.test('the manual names every metric, and every field that /stats adds', async (t) => {
  const server = await startHttp(t)
  const added = Object.keys(await server.report()).filter((key) => !(key in server.stats()))
  for (const name of [...METRICS.map(([name]) => name), ...added]) t.ok(MANUAL.includes(`\`${name}\``), name)
})

t.test('each address has its figures by name, and twin sinks are one link', async (t) => {
  const far = await startHttp(t)
  const sink = far.pub[0]
  const server = await startHttp(t, { pub: ':0?name=the "in" port', to: [sink, sink] })
  await until(() => server.stats().links.every(({ connected }) => connected))
  await server.publish('one\n')
  await until(() => server.stats().bytesOut === 8)
  const samples = samplesOf((await server.ask('/metrics')).text)
  t.has(samples, {
    [`pubsub_link_up{role="to",address="${sink}"}`]: 1,
    [`pubsub_address_link_up{name="${sink}#2"}`]: 1,
    [`pubsub_address_clients{name="${sink}"}`]: 1,
    [`pubsub_address_sent_bytes_total{name="${sink}#2"}`]: 4,
    'pubsub_address_received_bytes_total{name="the \\"in\\" port"}': 4,
    'pubsub_address_clients{name="the \\"in\\" port"}': 0,
    pubsub_resent_bytes_total: 0
  })
  const idleOf = async () => samplesOf((await server.ask('/metrics')).text)[`pubsub_address_idle_seconds{name="${sink}"}`]
  const before = await idleOf()
  t.ok(await until(async () => await idleOf() > before))
})

t.test('/healthz?max-silence fails on a quiet feed, and says why', async (t) => {
  const server = await startHttp(t, { minSubscribers: 1 })
  const says = (why) => until(async () => {
    const { status, text } = await server.ask('/healthz?max-silence=1ms')
    return status === 503 && /^no line for \d+m?s, over \?max-silence=1ms; /.test(text) && text.includes(why)
  }, why)
  t.match(await server.ask('/healthz?max-silence=1h'), { status: 200, text: 'ok\n' })
  await says('no publisher is connected')
  const publisher = await connect(t, server.pub[0])
  await says('publishers are connected')
  publisher.write('half')
  await says('paused')
  await server.subscribe()
  await says('no line end')
  for (const limit of ['', '30', 'soon', '0', '-1s']) t.match(await server.ask(`/healthz?max-silence=${limit}`), { status: 400, text: /^\?max-silence: / }, limit)

  const relay = await startHttp(t, { from: 'unix:/nonexistent/feed?name=radar' })
  await until(async () => (await relay.ask('/healthz?max-silence=1ms')).text.includes('the source radar is not connected'))
})
