import { PassThrough } from 'node:stream'
import t from 'tap'
import createNaive from '../../lib/splitters/naive.js'
import { StreamOutlet } from '../../lib/transports/stream-outlet.js'
import { addPublisher, addReader, createHub, policyOf } from '../helpers/hub.js'
import { liveMemory } from '../helpers/memory.js'

const turn = () => new Promise(setImmediate)

/** A subscriber on a stream, and the writes that the stream has seen. */
function addStream (hub, stream = new PassThrough().resume()) {
  const subscriber = hub.view({ policy: policyOf('wait') }).join('test')
  const writes = []
  const write = stream.write.bind(stream)
  stream.write = (bytes, callback) => writes.push(bytes) && write(bytes, callback)
  subscriber.attach(new StreamOutlet(stream, { end () {}, close () {} }))
  return { subscriber, writes }
}

t.test('the lines of one turn are one buffer, written once to each subscriber within that turn', async (t) => {
  const hub = createHub()
  const readers = [addReader(hub), addReader(hub), addReader(hub)]
  for (const lines of ['a\nb\n', 'c\n', 'd\ne']) addPublisher(hub).write(Buffer.from(lines))
  await turn()
  t.same(readers.map(({ writes }) => writes.map(({ lines }) => String(lines))), Array(3).fill(['a\nb\nc\nd\n']))
  t.equal(new Set(readers.map(({ writes }) => writes[0].given)).size, 1)
  t.equal(hub.stats().backlogBytes, 0, 'and then let go')
})

t.test('a large batch\'s buffer is used again, but never while anyone holds it', async (t) => {
  const hub = createHub()
  const [quick, slow] = [addReader(hub), addReader(hub, 'skip')]
  const publisher = addPublisher(hub)
  const batches = [...'abcdefgh'].map((letter) => Buffer.alloc(20_000, `${letter}\n`))
  const frozenFor = [false, false, true, true, false, true, false, false]
  for (const [index, batch] of batches.entries()) {
    if (frozenFor[index]) slow.isFrozen = true
    else slow.thaw()
    publisher.write(batch)
    hub.flush()
  }
  t.equal(quick.writes[0].given.buffer, quick.writes[1].given.buffer)
  t.equal(quick.writes[0].given.byteOffset, quick.writes[1].given.byteOffset)
  for (const { writes } of [quick, slow]) t.ok(Buffer.concat(writes.map(({ lines }) => lines)).equals(Buffer.concat(batches)))
})

t.test('pages that a lagging subscriber is done with are used again', async (t) => {
  const hub = createHub({ maxLine: 1000, maxLag: 2 ** 20 })
  const reader = addReader(hub, 'wait')
  const publisher = addPublisher(hub)
  const batches = Array.from({ length: 100 }, (_, index) => Buffer.alloc(50_000, `${index % 10}\n`))
  for (const batch of batches) {
    reader.isFrozen = true
    publisher.write(batch)
    await turn()
    reader.thaw()
  }
  t.ok(Buffer.concat(reader.writes.map(({ lines }) => lines)).equals(Buffer.concat(batches)))
  t.ok(new Set(reader.writes.map(({ given }) => given.buffer)).size <= 3)
})

t.test('publishers are not paused for what earlier turns read', async (t) => {
  const hub = createHub({ maxLine: 1000, maxLag: 16_000 })
  const busy = addReader(hub)
  const publisher = addPublisher(hub)
  let pauses = 0
  for (let count = 0; count < 20; count++) {
    busy.isFrozen = true
    for (let half = 0; half < 2; half++) publisher.write(Buffer.alloc(400, 'line\n'))
    if (publisher.isPaused) pauses++
    await turn()
    busy.thaw()
  }
  t.equal(pauses, 0)
})

t.test('--flush each writes every delivery at once, even an empty one', async (t) => {
  const hub = createHub({ flush: 'each' })
  const { writes } = addStream(hub)
  await turn()
  const publisher = addPublisher(hub, createNaive)
  for (const block of ['a\nb', 'c\n']) publisher.write(Buffer.from(block))
  t.same(writes.map(String), ['', 'a\n', 'b', 'c\n'])
})

t.test('a very long line goes in parts, and each part is progress', async (t) => {
  const hub = createHub({ maxLine: 2 ** 23 })
  const stream = new PassThrough()
  const { subscriber, writes } = addStream(hub, stream)
  const progress = t.capture(subscriber, 'progressed', subscriber.progressed)
  const line = Buffer.alloc(3.5 * 2 ** 20, 'x').fill('\n', 3.5 * 2 ** 20 - 1)
  addPublisher(hub).write(line)
  let received = 0
  for await (const bytes of stream) {
    received += bytes.length
    if (received === line.length) break
  }
  t.same(writes.map(({ length }) => length / 2 ** 20), [1, 1, 1, 0.5])
  t.equal(progress().length, 4)
})

t.test('one turn cannot read a busy subscriber past --max-lag', async (t) => {
  const hub = createHub({ maxLine: 1000, maxLag: 16_000 })
  const busy = addReader(hub)
  addReader(hub)
  busy.isFrozen = true
  const publisher = addPublisher(hub)
  publisher.write(Buffer.alloc(100_000, 'line\n'))
  while (publisher.isPaused) {
    busy.thaw()
    busy.isFrozen = true
    await turn()
  }
  t.equal(busy.closedBy, null)
})

t.test('a million tiny lines, a turn each, cost a frozen subscriber only their bytes', async (t) => {
  const hub = createHub()
  const reader = addReader(hub, 'skip')
  reader.isFrozen = true
  const publisher = addPublisher(hub)
  const before = await liveMemory()
  for (let line = 0; line < 1e6; line++) {
    publisher.write(Buffer.from('x\n'))
    hub.flush()
  }
  t.ok(await liveMemory() - before < 3 * 2e6)
  reader.thaw()
  while (reader.subscriber.lag > 0) await turn()
  t.ok(Buffer.concat(reader.writes.map(({ lines }) => lines)).equals(Buffer.alloc(2e6, 'x\n')))
})

t.test('a line that arrives a byte at a time costs only its bytes', async (t) => {
  const hub = createHub()
  const publisher = addPublisher(hub)
  const before = await liveMemory()
  for (let byte = 0; byte < 500_000; byte++) publisher.write(Buffer.from('x'))
  t.ok(await liveMemory() - before < 4 * hub.stats().unfinishedBytes)
})
