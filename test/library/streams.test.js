import { once } from 'node:events'
import { PassThrough, Readable, Writable } from 'node:stream'
import { buffer, text } from 'node:stream/consumers'
import { finished, pipeline } from 'node:stream/promises'
import fc from 'fast-check'
import { createServer } from '../../lib/index.js'
import { cutAt } from '../helpers/blocks.js'
import { connect, numberedLines, Reader, until } from '../helpers/clients.js'
import { FEEDS } from '../helpers/feeds.js'
import { startServer } from '../helpers/server.js'
import { startHttp } from '../http/helpers.js'
import t from '../helpers/tap.js'

const SMALL = { maxLine: 1000, maxLag: 100_000 }

t.test('a feed goes in and out byte for byte, wherever its chunks are cut', async (t) => {
  const property = fc.asyncProperty(fc.constantFrom(...Object.values(FEEDS)), fc.array(fc.nat()), async (feed, cuts) => {
    const server = createServer({ maxLine: 10_000, maxLag: 40_000 })
    const output = buffer(server.readable())
    await pipeline(Readable.from(cutAt(feed, cuts)), server.writable())
    await server.close()
    return (await output).equals(feed)
  })
  await t.resolves(fc.assert(property, { seed: 1, numRuns: 20 }))
})

t.test('each writable is a publisher of its own, whose last line is kept only at a clean end', async (t) => {
  const server = createServer()
  const output = text(server.readable())
  const [ended, destroyed] = [server.writable(), server.writable()]
  ended.write('a')
  await new Promise((resolve) => destroyed.write('whole\ntorn', resolve))
  t.equal(server.stats().publishers, 2)
  destroyed.destroy()
  await finished(ended.end('b'))
  await finished(server.writable().end())
  await once(server.writable().destroy(), 'close')
  t.match(server.stats(), { publishers: 0, drops: { 'unfinished-line': { bytes: 4 } } })
  await server.close()
  t.equal(await output, 'whole\nab\n')
})

t.test('a chunk is the reader\'s to keep and to change', async (t) => {
  const server = createServer()
  const chunks = []
  server.readable().on('data', (chunk) => chunk.fill('x'))
  server.readable().on('data', (chunk) => chunks.push(chunk))
  for (const [index, line] of ['a', 'b', 'c'].entries()) {
    await server.publish(line)
    await until(() => chunks.length > index)
  }
  t.same(chunks.map(String), ['a\n', 'b\n', 'c\n'])
})

t.test('a readable that is not read holds a writable up, and then gets everything', async (t) => {
  const { server, heldUp, stats } = await startHttp(t, SMALL)
  const feed = numberedLines(10_000)
  const readable = server.readable()
  const writing = pipeline(Readable.from(cutAt(feed, Array.from({ length: 99 }, (_, index) => 9973 * index))), server.writable())
  await heldUp()
  t.ok(stats().bytesIn < feed.length / 4)
  const output = buffer(readable)
  await writing
  await server.close()
  t.ok((await output).equals(feed))
})

t.test('a readable that is cut off fails its pipeline, though the destination is stuck', async (t) => {
  const { server, subscribe } = await startServer(t, SMALL)
  await subscribe()
  const cut = t.rejects(pipeline(server.readable(), new Writable({ write () {} })), { code: 'ERR_PUBSUB_CUT', message: /max-lag/ })
  await server.publish(numberedLines(10_000))
  await cut
})

t.test('closing delivers all that was written, and fails only a stream that has not ended', async (t) => {
  for (const hasJoined of [false, true]) {
    const server = createServer(SMALL)
    const readable = server.readable({ slowSubscriber: 'wait' })
    const [ended, corked] = [server.writable(), server.writable(), server.writable()]
    if (hasJoined) await until(() => server.stats().publishers === 3)
    for (let count = 0; count < 1000; count++) ended.write(numberedLines(1, 100, count))
    ended.end('last')
    corked.cork()
    corked.write('corked\ntorn')
    await Promise.all([finished(ended), t.rejects(finished(corked), { code: 'ERR_PUBSUB_CLOSED' }), server.close()])
    const output = await text(readable)
    t.ok(output.replace('corked\n', '') === `${numberedLines(1000)}last\n` && output.includes('corked\n'))
    t.throws(() => server.writable(), { code: 'ERR_PUBSUB_CLOSED' })
    t.throws(() => server.readable(), { code: 'ERR_PUBSUB_CLOSED' })
  }
})

t.test('a splitter that throws, or cannot be loaded, fails the pipeline', async (t) => {
  const publish = (splitter) => pipeline(Readable.from(['boom\n']), createServer({ splitter }).writable())
  await t.rejects(publish(new URL('../fixtures/shout.js', import.meta.url).pathname), { code: 'ERR_PUBSUB_CUT', message: /no explosives/ })
  await t.rejects(publish('./absent.js'), { code: 'ERR_PUBSUB_START' })
})

t.test('an endless source does not starve the sockets', async (t) => {
  const { server, sub } = await startServer(t)
  let reader
  connect(t, sub[0]).then((socket) => { reader = new Reader(socket) })
  let written = 0
  await pipeline(function * () { for (; written < 1e5 && !reader?.length; written++) yield 'x\n' }, server.writable())
  t.ok(written < 1e5)
})

t.test('a writer that never waits builds up no buffer', async (t) => {
  const server = createServer()
  // The first line waits for the splitter to be loaded.
  await server.publish('x')
  const writable = server.writable()
  for (let turn = 0; turn < 5; turn++) {
    for (let count = 0; count < 1000; count++) writable.write('x\n')
    await new Promise(setImmediate)
  }
  t.ok(writable.writableLength <= 2000)
  await server.close()
})

t.test('a reader may write back into the same server', async (t) => {
  const server = createServer()
  const output = text(server.readable())
  const writable = server.writable()
  server.readable({ match: '^ping' }).on('data', () => writable.end('pong\n'))
  await server.publish('ping')
  await finished(writable)
  await server.close()
  t.equal(await output, 'ping\npong\n')
})

t.test('a destroyed pipeline leaves a quiet feed', async (t) => {
  const server = createServer()
  for (const source of [() => server.readable(), () => server.readable({ match: 'x' }), () => Readable.from(server.subscribe())]) {
    const destination = new PassThrough()
    const piping = pipeline(source(), destination)
    await new Promise(setImmediate)
    t.equal(server.stats().subscribers, 1)
    destination.destroy()
    await t.rejects(piping, { code: 'ERR_STREAM_PREMATURE_CLOSE' })
    t.equal(server.stats().subscribers, 0)
  }
})
