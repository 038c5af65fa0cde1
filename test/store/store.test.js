import { statSync } from 'node:fs'
import { Readable } from 'node:stream'
import { numberedLines, Reader, until } from '../helpers/clients.js'
import { droppedBytes, splitLines, startFarEnd } from '../helpers/far-ends.js'
import { startServer } from '../helpers/server.js'
import { startHttp } from '../http/helpers.js'
import { ask } from '../resume/helpers.js'
import { catOf, logsOf, newStore, savedEnd } from './helpers.js'
import t from '../helpers/tap.js'

t.jobs = 4

const SMALL = { maxLag: '256KiB', maxLine: '16KiB' }

t.test('the files are the feed and nothing else, and are private', async (t) => {
  const store = newStore(t)
  const { server, publish, stats } = await startServer(t, { store, storeSize: '16MiB' })
  const lines = Buffer.concat([numberedLines(30_000), Buffer.from('\xff\0\r\n\n', 'latin1')])
  await publish(lines)
  await server.close()
  t.ok(catOf(store).equals(lines))
  t.ok(logsOf(store).length > 1)
  t.same([store, logsOf(store)[0]].map((path) => statSync(path).mode & 0o777), [0o700, 0o600])
  t.same(droppedBytes(stats()), {})
})

t.test('--store-size deletes the oldest lines', async (t) => {
  const store = newStore(t)
  const { server, publish } = await startServer(t, { store, storeSize: 1_000_000, ...SMALL })
  const lines = numberedLines(50_000)
  await publish(lines)
  await server.close()
  const kept = catOf(store)
  t.ok(kept.length <= 1_000_000 && kept.length > 850_000, `${kept.length} bytes`)
  t.ok(kept.equals(lines.subarray(-kept.length)))
})

t.test('--store-age deletes lines though no more come, and can be months', async (t) => {
  const store = newStore(t)
  const [brief, long] = [await startServer(t, { store, storeAge: '300ms' }), await startServer(t, { store: newStore(t), storeAge: '180d' })]
  await long.publish('a\n')
  await until(() => long.stats().store.bytes === 2)
  await brief.publish('a\n')
  // The line can be gone before anyone has seen it there.
  await until(() => savedEnd(store) === 2 && brief.stats().store.bytes === 0)
  t.equal(long.stats().store.bytes, 2)
  t.ok(long.stats().store.oldestAgeMs > 200)
})

for (const [name, sub, keep] of [['a subscriber', '0'], ['one that would skip', '0?slow-subscriber=skip'], ['one with a filter', '0?exclude=^1', (line) => line[0] !== '1']]) {
  t.test(`${name} is served from disk when it is further behind than memory holds`, async (t) => {
    const { join, publish, stats } = await startServer(t, { store: newStore(t), sub, ...SMALL })
    const socket = await join()
    const lines = numberedLines(16_000, 1000)
    await publish(lines)
    t.ok(stats().backlogBytes < 2e6, `${stats().backlogBytes} bytes in memory`)
    const expected = keep ? Buffer.from(splitLines(lines).filter(keep).join('')) : lines
    t.ok((await new Reader(socket).take(expected.length)).equals(expected))
    t.same(droppedBytes(stats()), {})
  })
}

t.test('a sink that was down gets everything', async (t) => {
  const farEnd = await startFarEnd(t, { isDown: true })
  const { publish, stats } = await startServer(t, { store: newStore(t), to: farEnd.url, ...SMALL })
  const lines = numberedLines(50_000)
  await publish(lines)
  await farEnd.up()
  t.ok((await (await farEnd.read()).take(lines.length)).equals(lines))
  t.same(droppedBytes(stats()), {})
})

t.test('a sink whose place is deleted loses just what is counted', async (t) => {
  const farEnd = await startFarEnd(t, { isDown: true })
  const { publish, stats } = await startServer(t, { store: newStore(t), storeSize: 1_000_000, to: `${farEnd.url}?slow-subscriber=skip`, ...SMALL })
  const lines = numberedLines(50_000)
  await publish(lines)
  await farEnd.up()
  const reader = await farEnd.read()
  await reader.upTo(lines.subarray(-100))
  t.ok(reader.bytes.equals(lines.subarray(-reader.length)))
  t.same(droppedBytes(stats()), { skipped: lines.length - reader.length })
})

t.test('publishers wait for a `wait` reader before its place is deleted', async (t) => {
  const { join, publish, heldUp, stats } = await startHttp(t, { store: newStore(t), storeSize: 2_000_000, sub: '0?slow-subscriber=wait', ...SMALL })
  const socket = await join()
  const lines = numberedLines(16_000, 1000)
  publish(lines)
  await heldUp()
  t.ok((await new Reader(socket).take(lines.length)).equals(lines))
  t.same(droppedBytes(stats()), {})
})

t.test('an address with a filter replays the matching part of the last lines, and can ask for more', async (t) => {
  const { server, subscribe, http } = await startServer(t, { store: newStore(t), replay: 2, sub: '0?match=a', http: '0?match=a', httpSub: true })
  await server.publish('a1\na2\na3\nb')
  await until(() => server.stats().bytesPublished > 0)
  t.equal(await (await subscribe()).upTo('\n'), 'a3\n')
  t.equal(await new Reader(Readable.fromWeb((await fetch(`${http}/sub?from=10m`)).body)).upTo('a3\n'), 'a1\na2\na3\n')
})

t.test('long lines are read whole from disk', async (t) => {
  const store = newStore(t)
  const lines = Buffer.concat([numberedLines(3, 900_000), numberedLines(100), numberedLines(2, 600_000)])
  const first = await startServer(t, { store, maxLine: '1MiB' })
  await first.publish(lines)
  await first.server.close()
  const { sub } = await startServer(t, { store, sub: '0?resume' })
  t.ok((await (await ask(t, sub[0], 'oldest\n')).take(lines.length)).equals(lines))
})

t.test('metrics give its size and its oldest line\'s age', async (t) => {
  const { publish, http, stats } = await startServer(t, { store: newStore(t), http: 0 })
  await publish('abc\n')
  await until(() => stats().store.bytes === 4 && stats().store.oldestAgeMs > 0)
  t.match(await (await fetch(`${http}/metrics`)).text(), /^pubsub_store_bytes 4\n[^]*^pubsub_store_oldest_line_age_seconds \d+\.\d/m)
})
