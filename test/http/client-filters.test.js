import { numberedLines, until } from '../helpers/clients.js'
import { eventsOf, startHttp } from './helpers.js'
import t from '../helpers/tap.js'

const KIB = 1024

t.test('each client gets what its own filter keeps, on top of the address\'s', async (t) => {
  const server = await startHttp(t, { http: ':0?exclude=secret', shutdownTimeout: '20s' })
  // The first two keep the same number of bytes, which must not pass for the same lines.
  const cases = { 'match=^a': ['a1', 'a2'], 'match=^b': ['b1', 'b2'], 'match=a&match=b&exclude=2': ['a1', 'b1'], '': ['a1', 'b1', 'a2', 'b2'] }
  const clients = []
  for (const query of Object.keys(cases)) {
    clients.push(await Promise.all([
      server.read(`/sub?${query}`), server.read(`/events?${query}`), server.webSocket(`/sub?${query}`), server.webSocket(`/sub?lines&${query}`)
    ]))
  }
  await server.publish('a1\nb1\na secret\na2\nb2\n')
  await server.server.close()
  for (const [index, [query, lines]] of Object.entries(cases).entries()) {
    const [stream, events, batched, byLine] = clients[index]
    await Promise.all(clients[index].map(({ closed }) => closed))
    const text = `${lines.join('\n')}\n`
    t.same([stream.text, eventsOf(events.text).map(({ data }) => data), batched.messages.join(''), byLine.messages], [text, lines, text, lines], query)
  }
})

t.test('a filtered event has the id that it has for anyone, and resumes from there', async (t) => {
  const server = await startHttp(t, { replay: 10_000 })
  const [all, some] = [await server.read('/events'), await server.read('/events?match=^a')]
  await server.publish(`${'ba\na\n\nb\na\r\naa\n'.repeat(1500)}a end\n`)
  const expected = eventsOf(await all.upTo('end\n\n')).filter(({ data }) => data.startsWith('a'))
  t.same(eventsOf(await some.upTo('end\n\n')), expected)
  const resumed = await server.read('/events?match=^a', { headers: { 'last-event-id': expected.at(-4).id } })
  t.same(eventsOf(await resumed.upTo('end\n\n')), expected.slice(-3))
})

t.test('a bad or costly expression gets a 400, and joins nothing', async (t) => {
  const server = await startHttp(t)
  for (const query of ['match=(', 'exclude=(?=a)', 'exclude=', 'exclude=a&exclude', 'match=(a{30}){30}']) {
    for (const path of ['/sub', '/events', '/tail']) t.equal((await server.open(`${path}?${query}`)).statusCode, 400, `${path}?${query}`)
    await t.rejects(server.webSocket(`/sub?${query}`), /400/)
  }
  t.match(await server.ask('/sub?match=('), { text: /^\?match: / })
  t.equal(server.stats().opened.subscriber, 0)
})

t.test('lines over 16 KiB are skipped and counted, for a client with a filter alone', async (t) => {
  const server = await startHttp(t)
  const [filtered, plain] = [await server.read('/sub?match=x'), await server.read('/sub')]
  const lines = [16 * KIB + 1, 1, 16 * KIB, 100 * KIB, 20 * KIB, 10 * KIB, 10 * KIB].map((length) => `${'x'.repeat(length)}\n`)
  await server.publish(`${lines.join('')}x end\n`)
  t.ok(await filtered.upTo('end\n') === `${[1, 2, 5, 6].map((index) => lines[index]).join('')}x end\n`)
  t.ok(await plain.upTo('end\n') === `${lines.join('')}x end\n`)
  t.same(server.stats().drops['too-long-to-filter'], { count: 3, bytes: 136 * KIB + 4 })
})

t.test('a client with a filter is under its address\'s policy, as any reader is', async (t) => {
  const server = await startHttp(t, { maxLag: '1MiB', maxLine: '64KiB' })
  await server.subscribe()
  await Promise.all([server.open('/sub?match=.'), server.open('/events?match=.')])
  ;(await server.webSocket('/sub?match=.')).pause()
  await server.publish(numberedLines(16_000, 1000))
  await server.closedFor('max-lag', 3)
  t.same(server.closes(), { ended: 1, 'max-lag': 3 })
})

t.test('?heartbeat reaches a client whose filter keeps nothing of a busy feed', async (t) => {
  const server = await startHttp(t, { http: ':0?heartbeat=200ms' })
  const events = await server.read('/events?match=rare')
  await until(() => server.server.publish('common').then(() => events.length > 0))
  t.same(eventsOf(events.text)[0], { data: '' })
})
