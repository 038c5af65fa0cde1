import { cutEvery } from '../helpers/blocks.js'
import { closed, connect, numberedLines, Reader, until, write } from '../helpers/clients.js'
import { startServer } from '../helpers/server.js'
import { startHttp } from '../http/helpers.js'
import t from '../helpers/tap.js'

// Several times what the kernel buffers between two sockets.
const FILE = numberedLines(16_000, 1000)
const SMALL = { maxLine: '1KiB', maxLag: '1MiB' }

t.test('50 subscribers that never read are cut off, and the one that does gets all of twice --max-lag', async (t) => {
  const { pub, join, stats, warnings } = await startServer(t)
  for (let frozen = 0; frozen < 50; frozen++) await join()
  const copies = 8
  let length = 0
  let isIntact = true
  const reader = await join()
  reader.on('data', (bytes) => {
    const start = length % FILE.length
    const head = bytes.subarray(0, FILE.length - start)
    isIntact &&= head.equals(FILE.subarray(start, start + head.length)) && bytes.subarray(head.length).equals(FILE.subarray(0, bytes.length - head.length))
    length += bytes.length
  })

  const publisher = await connect(t, pub[0])
  let mostKept = 0
  for (const megabyte of Array(copies).fill(cutEvery(FILE, 1e6)).flat()) {
    await write(publisher, megabyte)
    mostKept = Math.max(mostKept, stats().backlogBytes)
  }
  await until(() => length === copies * FILE.length)
  t.ok(isIntact)
  t.match(stats(), { subscribers: 1, closes: { 'max-lag': 50, stalled: 0 } })
  t.ok(mostKept < 65 * 2 ** 20)
  t.equal(warnings().filter(({ repeats }) => !repeats).length, 1, 'the repeats are kept for a sum')
  t.match(warnings()[0].msg, /^subscriber 127\.0\.0\.1:\d+ disconnected: 64(\.\d)?MiB behind, over --max-lag 64MiB; --slow-subscriber wait/)
})

for (const [flush, io] of [['turn', 'auto'], ['each', 'auto'], ['turn', 'streams']]) {
  t.test(`under --flush ${flush} and --io ${io}`, async (t) => {
    t.test('a lone slow reader gets a file of many times --max-lag, from a publisher that closed while paused', async (t) => {
      const { pub, join, stats, heldUp } = await startHttp(t, { ...SMALL, flush, io })
      const socket = await join()
      const publisher = await connect(t, pub[0])
      publisher.end(FILE.subarray(0, -1))
      await heldUp()
      const reader = new Reader(socket)
      socket.on('data', () => setImmediate(() => socket.resume()) && socket.pause())
      t.ok((await reader.take(FILE.length)).equals(FILE))
      t.equal(stats().closes['max-lag'], 0)
    })

    t.test('disconnect: one that falls behind is reset, and holds up nobody', async (t) => {
      const { join, subscribe, publish, stats } = await startServer(t, { ...SMALL, flush, io })
      const frozen = await join()
      const healthy = await subscribe()
      await publish(FILE)
      t.ok((await healthy.take(FILE.length)).equals(FILE))
      const reader = new Reader(frozen)
      const prefix = await reader.closed
      t.ok(prefix.length < FILE.length && prefix.equals(FILE.subarray(0, prefix.length)))
      t.equal(stats().closes['max-lag'], 1)
      t.ok(stats().drops.undelivered.bytes > 2 ** 20)

      // To a reader, libuv can report a reset that follows data as a clean end. A first write always tells
      // them apart: it fails after a reset, and succeeds after a close.
      const writer = await join()
      await publish(FILE)
      await healthy.take(2 * FILE.length)
      t.equal(stats().closes['max-lag'], 2)
      await t.rejects(write(writer, '\n'), { code: 'ECONNRESET' })
    })

    t.test('skip: it finishes its line and jumps ahead, and never slows a publisher', async (t) => {
      const { join, publish, stats, warnings } = await startServer(t, { ...SMALL, flush, io, slowSubscriber: 'skip' })
      const socket = await join()
      await publish(FILE)
      const reader = new Reader(socket)
      await until(() => reader.length + stats().drops.skipped.bytes === FILE.length)
      await publish(numberedLines(1, 1000, 1e6))
      const lines = (await reader.upTo(numberedLines(1, 1000, 1e6))).split('\n').slice(0, -1)
      t.ok(lines.every((line, index) => line.length === 999 && (index === 0 || parseInt(line) > parseInt(lines[index - 1]))))
      t.ok(stats().drops.skipped.bytes > 0)
      t.match(warnings()[0].msg, /skipped .* over --max-lag 1MiB/)
    })

    t.test('wait, set for one address: it slows publishers though another keeps up, and loses nothing', async (t) => {
      const { pub, sub, join, subscribe, heldUp } = await startHttp(t, { ...SMALL, flush, io, sub: [0, '0?slow-subscriber=wait'] })
      const fast = await subscribe()
      const slow = await join(sub[1])
      const publisher = await connect(t, pub[0])
      publisher.end(FILE)
      await heldUp()
      t.ok(fast.length < FILE.length)
      t.ok((await new Reader(slow).take(FILE.length)).equals(FILE))
      t.ok((await fast.take(FILE.length)).equals(FILE))
    })
  })
}

t.test('one that holds publishers up and takes nothing is cut off at --stall-timeout', async (t) => {
  for (const slowSubscriber of ['disconnect', 'wait']) {
    const { join, publish, stats, warnings } = await startServer(t, { ...SMALL, slowSubscriber, stallTimeout: 100 })
    await join()
    await publish(FILE)
    t.equal(stats().closes.stalled, 1)
    t.match(warnings()[0].msg, /behind, and held publishers up for --stall-timeout 100ms .* --stall-timeout 0/)
  }
})

t.test('a reset loses none of the whole lines that a paused publisher had sent', async (t) => {
  const { pub, feed, subscribe, stats } = await startServer(t, { minSubscribers: 1 })
  const publisher = await connect(t, pub[0])
  await feed(publisher, 'one\n')
  await write(publisher, 'two\nthr')
  await new Promise(setImmediate)
  await new Promise(setImmediate)
  publisher.resetAndDestroy()
  await until(() => stats().bytesIn === 11)
  t.equal(await (await subscribe()).upTo('two\n'), 'one\ntwo\n')
  await until(() => stats().publishers === 0)
  t.same(stats().drops['unfinished-line'], { count: 1, bytes: 3 })
})

t.test('paused publishers all get their turn, each in its own order', async (t) => {
  const { pub, join, stats } = await startServer(t, SMALL)
  const socket = await join()
  const files = Array.from({ length: 30 }, (_, id) => numberedLines(5000, 100, id * 1e6))
  const done = files.map(async (file) => closed((await connect(t, pub[0])).resume().end(file)))
  await until(() => stats().pausedPublishers > 1)
  const reader = new Reader(socket)
  await Promise.all(done)

  const next = files.map((_, id) => id * 1e6)
  const lines = (await reader.take(30 * 500_000)).toString().split('\n').slice(0, -1)
  t.ok(lines.every((line) => parseInt(line) === next[Math.floor(parseInt(line) / 1e6)]++))
})

t.test('lines published with no subscriber are counted and logged', async (t) => {
  const { publish, stats, warnings } = await startServer(t)
  await publish('one\ntwo\n')
  await until(() => stats().drops['no-subscriber'].bytes === 8)
  t.match(warnings()[0].msg, /no subscriber is connected; --min-subscribers 1/)
})
