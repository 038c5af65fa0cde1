// The clock stands still unless a test moves it, so these count turns and flushes, and do not time them.
import { setImmediate as nextTurn } from 'node:timers/promises'
import { Feed } from '../../lib/core/feed.js'
import { connect, numberedLines, until } from '../helpers/clients.js'
import { HOUR, stopClock } from '../helpers/clock.js'
import { openUdp } from '../helpers/far-ends.js'
import { addPublisher, addReader, createHub } from '../helpers/hub.js'
import { startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'

// Within the shortest accept queue of any common kernel.
const CROWD = 100
const LINE = Buffer.from('line\n')

/** Each gives a function that publishes once. */
const FEEDS = {
  'a line in each turn over TCP': { open: async (t, { pub }) => writerOf(await connect(t, pub[0]), LINE) },
  'a flood over TCP': { open: async (t, { pub }) => writerOf(await connect(t, pub[0]), numberedLines(5000)) },
  'a datagram in each turn': { options: { pub: 'udp://:0' }, open: (t, { pub }) => openUdp(t).then(({ send }) => () => send(pub[0], LINE)) },
  'publish() in each turn': { open: (t, { server }) => () => server.publish(LINE) }
}

const writerOf = (socket, bytes) => () => socket.writableNeedDrain || socket.write(bytes)

/** Each takes some time, as it does with many subscribers. */
function countFlushes (t, clock) {
  const { flush } = Feed.prototype
  const counter = { flushes: 0 }
  Feed.prototype.flush = function () {
    if (this.backlog.gathered > 0) counter.flushes++
    flush.call(this)
    clock.jump(20)
  }
  t.teardown(() => { Feed.prototype.flush = flush })
  return counter
}

for (const [name, { options, open }] of Object.entries(FEEDS)) {
  t.test(`a crowd does not wait for a flush each, beside ${name}`, async (t) => {
    const server = await startServer(t, options)
    const publish = await open(t, server)
    await publish()
    await until(() => server.stats().bytesPublished > 0)
    const clock = stopClock(t)
    clock.jump(HOUR)
    const counter = countFlushes(t, clock)

    const crowd = Promise.all(Array.from({ length: CROWD }, () => connect(t, server.sub[0])))
    for (; server.stats().opened.subscriber < CROWD; await nextTurn()) publish()
    t.ok(counter.flushes < CROWD / 10, `${counter.flushes} flushes`)
    for (const socket of await crowd) socket.resetAndDestroy()
    const before = server.stats().bytesPublished
    publish()
    t.ok(await until(() => server.stats().bytesPublished > before), 'the feed then goes on')
  })
}

/** Accepts a client and publishes a line in each turn, which takes a millisecond. Gives the lines of each write. */
async function floodWithClients (t, { flushTime, turns }) {
  const clock = stopClock(t)
  const hub = createHub()
  const [reader, publisher] = [addReader(hub), addPublisher(hub)]
  reader.subscriber.view.feed.watch(() => clock.jump(flushTime))
  clock.jump(HOUR)
  for (let turn = 0; turn < turns; turn++) {
    hub.acceptWindow.noteAccept()
    publisher.write(LINE)
    await nextTurn()
    clock.jump(1)
  }
  await until(() => reader.subscriber.bytes === turns * LINE.length)
  return reader.writes.map(({ lines }) => lines.length / LINE.length)
}

t.test('a flood of clients delays a line by about 20 ms at most, however long a flush takes', async (t) => {
  const batches = await floodWithClients(t, { flushTime: 1000, turns: 84 })
  t.strictSame(batches, [21, 21, 21, 21])
})

t.test('where a flush takes no time, a lasting flood of clients hardly delays lines', async (t) => {
  const [, ...later] = await floodWithClients(t, { flushTime: 0, turns: 84 })
  t.equal(Math.max(...later), 2)
})

t.test('a flood of clients leaves publishers a full burst between any two windows', async (t) => {
  const hub = createHub()
  const publisher = addPublisher(hub)
  hub.acceptWindow.noteAccept()
  for (let chunks = 0; chunks < 10; chunks++) publisher.write(numberedLines(1000))
  t.notOk(publisher.isPaused)
  await hub.close(0)
})

t.test('lines that are held on their way to a cluster are flushed before a store saves a position', async (t) => {
  stopClock(t).jump(HOUR)
  const hub = createHub()
  const publisher = addPublisher(hub, undefined, { feed: hub.upstream() })
  const { feed, flush } = hub.forStore()
  hub.acceptWindow.noteAccept()
  publisher.write(LINE)
  await nextTurn()
  t.equal(feed.backlog.end, 0, 'they are held')
  flush()
  t.equal(feed.backlog.end, LINE.length)
})

t.test('one client delays a line by one turn', async (t) => {
  stopClock(t).jump(HOUR)
  const hub = createHub()
  const reader = addReader(hub)
  hub.acceptWindow.noteAccept()
  addPublisher(hub).write(LINE)
  await nextTurn().then(() => nextTurn())
  t.equal(reader.subscriber.bytes, LINE.length)
})
