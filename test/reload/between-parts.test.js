// What a reload does to state that other parts keep: positions, replays and unfinished records.
import { connect, numberedLines, until } from '../helpers/clients.js'
import { droppedBytes, splitLines, startFarEnd } from '../helpers/far-ends.js'
import { clientsOf, eventsOf } from '../http/helpers.js'
import { start } from './helpers.js'
import t from '../helpers/tap.js'

t.jobs = 4

t.test('a filter that is added while a ?resend is owed leaves later losses counted', async (t) => {
  const farEnd = await startFarEnd(t)
  const to = `${farEnd.url}?resend=1h&slow-subscriber=skip`
  const { publish, reload, stats } = await start(t, { to, maxLag: '64KiB', maxLine: '1KiB' })
  await publish(numberedLines(400))
  await (await farEnd.read()).take(40_000)
  farEnd.sockets[0].end()
  await until(() => !stats().links[0].connected)
  farEnd.down()
  await reload({ to: `${to}&match=^1\\d{6}` })
  await publish(numberedLines(900, 100, 1e6))
  await farEnd.up()
  const reader = await until(async () => farEnd.sockets.some(({ destroyed }) => !destroyed) && farEnd.read())
  const lines = splitLines(await reader.upTo(numberedLines(1, 100, 1e6 + 899)))
  t.equal(lines.filter((line) => parseInt(line) >= 1e6).length * 100 + droppedBytes(stats()).skipped, 90_000)
})

for (const before of ['0', '0?match=^[ab]']) {
  t.test(`after :${before} gets a new filter, a newcomer has what that keeps of the replay, though another lags`, async (t) => {
    const { join, subscribe, publish, reload } = await start(t, { sub: before, replay: 4, slowSubscriber: 'skip' })
    await join()
    await publish(`${'a'.repeat(999)}\n`.repeat(16_000) + 'a1\nb1\nb2\na2\n')
    await (await subscribe()).upTo('a2\n')
    await reload({ sub: '0?match=^a' })
    const reader = await subscribe()
    await publish('b3\na3\n')
    t.equal(await reader.upTo('a3\n'), 'a1\na2\na3\n')
  })
}

t.test('the ids of events outlast a new filter', async (t) => {
  const running = await start(t, { http: 0, httpSub: true, replay: 10 })
  const { read } = clientsOf(t, running)
  const first = await read('/events')
  await running.publish('a1\nb1\na2\n')
  const [{ id }] = eventsOf(await first.upTo('a2\n\n'))
  await running.reload({ http: '0?match=^a' })
  await running.publish('a3\n')
  const resumed = await read('/events', { headers: { 'last-event-id': id } })
  t.same(eventsOf(await resumed.upTo('a3\n\n')).map(({ data }) => data), ['a2', 'a3'])
})

t.test('a new ?delimiter reaches a source that has never ended a line', async (t) => {
  const { pub, subscribe, feed, reload, stats } = await start(t)
  const [reader, publisher] = [await subscribe(), await connect(t, pub[0])]
  await feed(publisher, 'one\rtw')
  await reload({ pub: '0?delimiter=cr' })
  publisher.write('o\rthree\r')
  t.equal(await reader.upTo('\n'), 'three\n')
  t.same(droppedBytes(stats()), { 'unfinished-line': 8 })
})
