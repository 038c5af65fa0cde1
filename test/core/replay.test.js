import fc from 'fast-check'
import { connect, numberedLines, Reader, until } from '../helpers/clients.js'
import { HOUR, skipTime, stopClock } from '../helpers/clock.js'
import { droppedBytes } from '../helpers/far-ends.js'
import { addPublisher, createHub, policyOf } from '../helpers/hub.js'
import { startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'

t.test('a newcomer gets the last lines, then the live feed', async (t) => {
  const server = await startServer(t, { replay: 3 })
  await server.publish('1\n2\n')
  const early = await server.subscribe()
  await server.publish('\n4\r\n5\n')
  const late = await server.subscribe()
  await server.publish('6\n')
  t.equal(await early.upTo('6\n'), '1\n2\n\n4\r\n5\n6\n')
  t.equal(await late.upTo('6\n'), '\n4\r\n5\n6\n')
  t.strictSame(droppedBytes(server.stats()), {})
})

t.test('whatever the batches, the replay is the last lines that fit in half of --max-lag', async (t) => {
  const line = fc.constantFrom(0, 0, 1, 7, 100, 9000).map((length) => `${'x'.repeat(length)}\n`)
  const batches = fc.array(fc.array(line, { minLength: 1, maxLength: 12 }), { maxLength: 20 })
  const property = fc.property(batches, fc.integer({ min: 1, max: 20 }), fc.constantFrom('turn', 'each'), (batches, replay, flush) => {
    const maxLag = 40_000
    const hub = createHub({ flush, maxLine: 10_000, maxLag, replay })
    const publisher = addPublisher(hub, undefined, { policy: { whenFull: 'drop' } })
    const view = hub.view({ policy: policyOf('skip') })
    const published = []
    return batches.every((batch) => {
      const bytes = Buffer.from(batch.join(''))
      publisher.write(bytes)
      hub.flush()
      published.push(...batch)
      const expected = published.slice(-replay)
      while (expected.join('').length > maxLag / 2) expected.shift()

      const received = []
      const subscriber = view.join('newcomer')
      subscriber.attach({ write: (lines) => received.push(lines) > 0, close () {} })
      subscriber.close('ended')
      return received.join('') === expected.join('')
    })
  })
  // With a clock that stands still, catching up is never put off to a later turn.
  stopClock(t)
  t.doesNotThrow(() => fc.assert(property, { seed: 5, numRuns: 300 }))
})

t.test('those who join under load get no gap and no repeat', async (t) => {
  const lines = numberedLines(40_000)
  const server = await startServer(t, { replay: 500 })
  const publisher = await connect(t, server.pub[0])
  const subscribers = []
  for (let sent = 0; sent < lines.length; sent += 333_337) {
    publisher.write(lines.subarray(sent, sent + 333_337))
    subscribers.push(new Reader(await connect(t, server.sub[0])))
  }
  for (const subscriber of subscribers) {
    await subscriber.upTo(lines.subarray(-100))
    t.ok(subscriber.length % 100 === 0 && subscriber.length >= 50_000 && subscriber.bytes.equals(lines.subarray(-subscriber.length)))
  }
})

t.test('a filtered address replays its own last lines', async (t) => {
  const server = await startServer(t, { replay: 2, sub: [0, '0?match=^a'] })
  await server.publish('a1\na2\nb1\na3\nb2\nb3\n')
  t.equal(await (await server.subscribe()).upTo('b3\n'), 'b2\nb3\n')
  t.equal(await (await server.subscribe(server.sub[1])).upTo('a3\n'), 'a2\na3\n')
})

t.test('?max-age keeps stale lines out of the replay of its address', async (t) => {
  const server = await startServer(t, { replay: 5, sub: [0, '0?max-age=3h', '0?max-age=1h'] })
  await server.publish('old\n')
  await until(() => server.stats().bytesPublished === 4)
  skipTime(2 * HOUR)
  const subscribers = []
  for (const url of server.sub) subscribers.push(await server.subscribe(url))
  await server.publish('new\n')
  t.strictSame(await Promise.all(subscribers.map((reader) => reader.upTo('new\n'))), ['old\nnew\n', 'old\nnew\n', 'new\n'])
})

t.test('--min-subscribers holds publishers until enough are there, and again when one leaves', async (t) => {
  const server = await startServer(t, { minSubscribers: 2 })
  const publisher = await connect(t, server.pub[0])
  const first = await server.subscribe()
  await server.feed(publisher, 'one\n')
  t.match(server.stats(), { pausedPublishers: 1, bytesPublished: 0 })
  const second = await server.subscribe()
  t.equal(await second.upTo('\n'), 'one\n')

  second.socket.resetAndDestroy()
  await until(() => server.stats().subscribers === 1)
  await server.feed(publisher, 'two\n')
  t.equal(await (await server.subscribe()).upTo('\n'), 'two\n')
  t.equal(await first.upTo('two\n'), 'one\ntwo\n')
})
