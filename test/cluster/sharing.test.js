import { numberedLines, Reader, until } from '../helpers/clients.js'
import { droppedBytes, faultsIn, sealedLine, splitLines } from '../helpers/far-ends.js'
import { NEEDS_NATS, startMember, startNats, startNatsCluster } from '../helpers/nats.js'
import t from '../helpers/tap.js'

t.test('on three NATS nodes, with publishers on three servers, every subscriber gets every line once', NEEDS_NATS, async (t) => {
  const nodes = await startNatsCluster(t)
  const members = await Promise.all(nodes.map(({ url }) => startMember(t, url)))
  const subscribers = await Promise.all(members.map((member) => member.subscribe()))
  // NATS takes a moment to tell its nodes of a subscription.
  await until(async () => {
    for (const [index, { server }] of members.entries()) await server.publish(`hello${index}`)
    return subscribers.every(({ text }) => members.every((_, index) => text.includes(`hello${index}`)))
  })

  const feeds = ['a', 'b', 'c'].map((source) => Array.from({ length: 10_000 }, (_, number) => sealedLine(source, number)))
  await Promise.all(members.map((member, index) => member.publish(feeds[index].join(''))))
  for (const subscriber of subscribers) {
    await until(() => feeds.every((feed) => subscriber.bytes.includes(feed.at(-1))))
    const lines = splitLines(subscriber.bytes).filter((line) => !line.startsWith('hello'))
    t.equal(lines.length, 30_000)
    t.strictSame(faultsIn(lines.join('')), [])
  }
})

t.test('through one NATS', NEEDS_NATS, async (t) => {
  const { url } = await startNats(t, { config: 'max_payload: 4096' })

  for (const options of [{}, { flush: 'each', splitter: 'naive' }, { delimiter: 'nul' }]) {
    t.test(`bytes are kept, and lines past max_payload arrive whole, with ${JSON.stringify(options)}`, async (t) => {
      const [here, there] = [await startMember(t, url, options), await startMember(t, url, options)]
      const subscribers = [await here.subscribe(), await there.subscribe()]
      const long = [3998, 3999, 4000, 4096, 8000, 1_000_000].map((size) => numberedLines(1, size, size))
      const bytes = Buffer.concat([Buffer.from('\uFEFFcrlf\r\n\n\0'), Buffer.of(0xff, 0x0a), ...long, numberedLines(100), Buffer.from('\0\n\0\n')])
      const expected = options.delimiter ? Buffer.concat([bytes, Buffer.of(0)]) : bytes
      await here.publish(expected)
      for (const subscriber of subscribers) t.ok((await subscriber.take(expected.length)).equals(expected))
    })
  }

  t.test('subjects keep feeds apart', async (t) => {
    const [a1, a2, b1, b2] = await Promise.all(['a', 'a', 'feeds.b', 'feeds.b'].map((clusterSubject) => startMember(t, url, { clusterSubject })))
    const [a, b] = [await a2.subscribe(), await b2.subscribe()]
    await a1.publish('a\n')
    await a.upTo('a\n')
    await b1.publish('b\n')
    await b.upTo('b\n')
    await a1.publish('end\n')
    t.strictSame([await a.upTo('end\n'), b.text], ['a\nend\n', 'b\n'])
  })

  t.test('replay and filters cover the lines of other servers, and a replay is not sent on', async (t) => {
    const here = await startMember(t, url, { replay: 5 })
    await here.publish('before\n')
    await until(() => here.stats().bytesOut === 7)
    await here.server.close()

    const near = await startMember(t, url, { replay: 5, sub: '0?match=nothing' })
    const far = await startMember(t, url, { replay: 2, sub: [0, '0?match=^a'] })
    await near.publish('a1\nb1\na2\nb2\n')
    await until(() => far.stats().bytesPublished === 12)
    t.equal(await (await far.subscribe()).upTo('b2\n'), 'a2\nb2\n')
    t.equal(await (await far.subscribe(far.sub[1])).upTo('a2\n'), 'a1\na2\n')
    t.equal(near.stats().bytesPublished, 12, 'nothing comes back')
  })

  t.test('shutdown hands NATS all that was read', async (t) => {
    const [here, there] = [await startMember(t, url, { shutdownTimeout: '20s' }), await startMember(t, url)]
    const subscriber = await there.subscribe()
    const lines = numberedLines(50_000)
    await here.server.publish(lines)
    await here.server.close()
    t.ok((await subscriber.take(lines.length)).equals(lines))
    t.strictSame(Object.keys(droppedBytes(here.stats())), ['no-subscriber'])
  })

  t.test('remote publishers are not paced: what a wait subscriber has no room for is counted', async (t) => {
    const here = await startMember(t, url)
    const there = await startMember(t, url, { slowSubscriber: 'wait', maxLag: '1MiB', maxLine: '16KiB' })
    const slow = await there.join()
    const lines = numberedLines(1600, 10_000)
    await here.publish(lines)
    await until(() => there.stats().bytesIn === lines.length)

    const { overrun } = droppedBytes(there.stats())
    const received = await new Reader(slow).take(lines.length - overrun)
    t.equal(received.length + overrun, lines.length)
    t.ok(splitLines(received).every((line) => line.length === 10_000))
  })
})
