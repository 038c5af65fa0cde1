// The feed writes over a large batch's buffer once all have had it. Nobody who still holds one may notice.
import { PassThrough } from 'node:stream'
import { StreamOutlet } from '../../lib/transports/stream-outlet.js'
import { connect, numberedLines, Reader, until } from '../helpers/clients.js'
import { splitLines } from '../helpers/far-ends.js'
import { addPublisher, addReader, createHub, policyOf } from '../helpers/hub.js'
import { startHttp } from '../http/helpers.js'
import t from '../helpers/tap.js'

const BATCH = 20_000
const LINES = numberedLines(8000, 1000)

/** Publishes a batch a turn, past a subscriber that keeps up. */
async function publishInBatches (t, { server, subscribe }, lines) {
  const healthy = await subscribe()
  for (let start = 0; start < lines.length; start += BATCH) {
    await server.publish(lines.subarray(start, start + BATCH))
    await new Promise(setImmediate)
  }
  t.ok((await healthy.take(lines.length)).equals(lines))
}

for (const [flush, io] of [['turn', 'auto'], ['each', 'auto'], ['turn', 'streams']]) {
  for (const query of ['', 'match=^\\d']) {
    t.test(`a subscriber of :0?${query} with a write in flight, under --flush ${flush} and --io ${io}`, async (t) => {
      const running = await startHttp(t, { flush, io, sub: [0, `:0?${query}`] })
      const frozen = await running.join(running.sub[1])
      await publishInBatches(t, running, LINES)
      t.ok((await new Reader(frozen).take(LINES.length)).equals(LINES))
    })
  }
}

t.test('the sample of /tail', async (t) => {
  const running = await startHttp(t)
  const tail = await running.read('/tail')
  await publishInBatches(t, running, LINES.subarray(0, 10 * BATCH))
  await until(() => /"199\..*\n/.test(tail.text))
  for (const sample of splitLines(tail.text)) {
    const numbers = JSON.parse(sample).lines.map((line) => parseInt(line))
    t.same(numbers, numbers.map((_, index) => numbers[0] + index))
  }
})

t.test('a subscription that is handed the rest at shutdown', async (t) => {
  const { server, pub, stats, feed } = await startHttp(t, { minSubscribers: 2, maxLine: 1000, maxLag: 16 * BATCH })
  const subscription = server.subscribe()
  const lines = LINES.subarray(0, 3 * BATCH)
  for (let start = 0; start < lines.length; start += BATCH) await feed(await connect(t, pub[0]), lines.subarray(start, start + BATCH))
  t.equal(stats().bytesPublished, 0)
  await server.close()
  let received = ''
  for await (const line of subscription) received += `${line}\n`
  t.ok(splitLines(received).sort().join('') === splitLines(lines).sort().join(''))
})

t.test('a subscriber that was given a piece of the feed that goes to other servers', async (t) => {
  const hub = createHub({ flush: 'each' })
  const feed = hub.upstream()
  const reader = Object.assign(addReader(hub), { isFrozen: true })
  for (const start of [0, BATCH]) addPublisher(hub, undefined, { feed }).write(LINES.subarray(start, start + BATCH))
  t.ok(reader.writes[0].lines.equals(LINES.subarray(0, BATCH)))
})

for (const flush of ['turn', 'each']) {
  t.test(`an outlet that does not declare that it copies, under --flush ${flush}`, async (t) => {
    const hub = createHub({ flush })
    addReader(hub)
    const stream = new PassThrough({ highWaterMark: 10 * BATCH })
    const subscriber = hub.view({ policy: policyOf('wait') }).join('test')
    subscriber.attach(new StreamOutlet(stream, { end () {}, close () {} }))
    const batches = [...'abc'].map((letter) => Buffer.alloc(BATCH, `${letter}\n`))
    for (const batch of batches) {
      addPublisher(hub).write(batch)
      await new Promise(setImmediate)
    }
    t.ok(stream.read(batches.length * BATCH).equals(Buffer.concat(batches)))
  })
}

t.test('a block is its transport\'s again when write returns, even if it must wait', async (t) => {
  const hub = createHub({ minSubscribers: 1 })
  const publisher = addPublisher(hub)
  const block = Buffer.alloc(3)
  for (const text of ['a\nb', 'b\nc']) publisher.write(block.fill(text))
  const reader = addReader(hub)
  await until(() => !publisher.isPaused)
  publisher.write(block.fill('cc\n'))
  block.fill('x')
  hub.flush()
  t.equal(reader.writes.map(({ lines }) => lines).join(''), 'a\nbb\nccc\n')
})
