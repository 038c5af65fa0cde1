import { Counters } from '../../lib/core/counters.js'
import { CLOSE_WARNINGS, DROP_WARNINGS } from '../../lib/log/messages.js'
import { recordDrops } from '../../lib/http/recent-drops.js'
import { connect, numberedLines, until } from '../helpers/clients.js'
import { startHttp } from './helpers.js'
import t from '../helpers/tap.js'

function startRecording () {
  const counters = new Counters()
  const closing = new AbortController()
  const list = recordDrops({ counters, log: { dropWarning: (reason) => DROP_WARNINGS[reason], describe: (warning) => warning } }, closing.signal)
  const rows = () => {
    counters.announce()
    return list(Date.now())
  }
  return { counters, closing, rows }
}

t.test('connections name their address, and say how long they have been idle', async (t) => {
  const server = await startHttp(t, { pub: ':0?name=in', sub: ':0?name=out', to: 'unix:/nonexistent/sink?name=archive' })
  const [subscriber, publisher] = [await server.subscribe(), await connect(t, server.pub[0])]
  await until(async () => (await server.report()).connections.filter(({ idleMs }) => idleMs > 20).length === 3)
  await server.feed(publisher, 'line\n')
  await subscriber.upTo('\n')

  const { connections, sinks, subscribers, silenceMs, uptimeMs } = await server.report()
  t.match(connections, [
    { role: 'subscriber', endpoint: 'archive', sink: true, connected: false, lag: 5 },
    { role: 'subscriber', endpoint: 'out', sink: false, connected: true, halfClosed: false, awaited: false },
    { role: 'publisher', endpoint: 'in' }
  ])
  t.same(connections.map(({ ageMs, idleMs }) => ageMs - idleMs > 20), [false, true, true])
  t.same([sinks, subscribers], [1, 2])
  t.ok(silenceMs < uptimeMs - 15)
})

t.test('a subscriber that has quit on a quiet feed is marked', async (t) => {
  const server = await startHttp(t)
  ;(await server.join()).end()
  t.ok(await until(async () => (await server.report()).connections[0].halfClosed))
})

t.test('whoever holds publishers up comes first, also before one that lags more', async (t) => {
  const server = await startHttp(t, { sub: [':0?slow-subscriber=skip', ':0?slow-subscriber=wait&name=slow'], maxLag: '32MiB', stallTimeout: 0 })
  await server.join(server.sub[0])
  await server.publish(numberedLines(12_000, 1000))
  await server.join(server.sub[1])
  ;(await connect(t, server.pub[0])).write(numberedLines(16_000, 1000))
  const { connections } = await until(async () => {
    const report = await server.report('?limit=1')
    return report.connections[0].awaited && report
  })
  t.match(connections, [{ endpoint: 'slow' }, { role: 'publisher', paused: true }])
})

t.test('a recent drop has the log\'s sentence, and an intended one is not listed', async (t) => {
  const server = await startHttp(t, { maxLine: 4, replay: 1 })
  await server.publish('a\nb\nc\ntoo long\n')
  t.ok(server.drops()['no-subscriber'])
  const { recentDrops } = await server.report()
  t.same(recentDrops.map(({ message }) => message), server.warnings().map(({ msg }) => msg))
  t.same(recentDrops.map(({ reason }) => reason), ['line-too-long'])
})

t.test('every reason that the log warns of is listed with that warning', async (t) => {
  const { counters, rows } = startRecording()
  for (const [kind, warnings] of [['drop', DROP_WARNINGS], ['close', CLOSE_WARNINGS]]) {
    for (const [reason, warning] of Object.entries(warnings)) {
      counters[kind](reason, { role: 'publisher', peer: '10.0.0.1:1', bytes: 1 })
      t.equal(rows()[0].message, warning, `${kind} ${reason}`)
    }
  }
})

t.test('one host\'s refusals share a row, and many hosts\' leave room for real drops', async (t) => {
  const { counters, rows } = startRecording()
  const refuse = (peer) => counters.close('bad-token', { role: 'subscriber', peer })
  counters.close('max-lag', { role: 'subscriber', peer: '10.0.0.1:1', bytes: 9 })
  for (let port = 1; port <= 30; port++) [`10.0.0.1:${port}`, `[::1]:${port}`, `unix:/feed#${port}`].forEach(refuse)
  t.same(rows().map(({ address, count }) => [address, count]), [['unix:/feed#30', 30], ['[::1]:30', 30], ['10.0.0.1:30', 30], ['10.0.0.1:1', 1]])

  for (let host = 1; host <= 30; host++) refuse(`10.0.1.${host}:1`)
  t.equal(rows().length, 20)
  t.match([rows()[0], rows()[19]], [{ address: '10.0.1.30:1' }, { reason: 'max-lag' }])
})

t.test('an address that closes stops listening to the counters', async (t) => {
  const { counters, closing } = startRecording()
  closing.abort()
  t.same(counters.eventNames(), [])
})
