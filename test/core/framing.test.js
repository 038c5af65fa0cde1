import { cutEvery } from '../helpers/blocks.js'
import { closed, connect, until, write } from '../helpers/clients.js'
import { startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'

const latin1 = (text) => Buffer.from(text, 'latin1')

const VARIANTS = ['naive', 'no-empty-send', 'optimized', 'split2']
  .flatMap((splitter) => ['turn', 'each'].flatMap((flush) => ['auto', 'streams'].map((io) => ({ splitter, flush, io }))))

/** Runs a case under every correct splitter, way of flushing and I/O path, with a subscriber and a publisher. */
function everyVariant (name, options, check) {
  t.test(name, (t) => Promise.all(VARIANTS.map(async (variant) => {
    const running = await startServer(t, { ...variant, ...options })
    const subscriber = await running.subscribe()
    const publisher = await connect(t, running.pub[0])
    const label = `${variant.splitter}, ${variant.flush}, ${variant.io}`
    await check({
      ...running,
      t,
      subscriber,
      publisher,
      same: (found, wanted) => t.same(found, wanted, label),
      async feedInPieces (bytes, size) {
        for (const block of cutEvery(Buffer.from(bytes), size)) await running.feed(publisher, block)
      },
      /** The last line proves that nothing more was on its way. */
      async expect (bytes, last = 'end\n') {
        await running.publish(last)
        await subscriber.upTo(last)
        t.ok(subscriber.bytes.equals(Buffer.concat([Buffer.from(bytes), Buffer.from(last)])), label)
      }
    })
  })))
}

everyVariant('characters that arrive a byte at a time keep their bytes', {}, async ({ feedInPieces, expect }) => {
  await feedInPieces('今日は🌍\n', 1)
  await expect('今日は🌍\n')
})

everyVariant('a CRLF that is cut in two is kept', {}, async ({ feed, publisher, expect }) => {
  await feed(publisher, 'a\r')
  await feed(publisher, '\nb\r\n')
  await expect('a\r\nb\r\n')
})

everyVariant('a last line gets its delimiter at a clean close', {}, async ({ publish, expect, stats, same }) => {
  await publish('one\ntwo')
  await publish('three\n')
  await expect('one\ntwo\nthree\n')
  same(stats().delimitersAdded, 1)
})

everyVariant('--unfinished-line drop drops and counts it instead', { unfinishedLine: 'drop' }, async ({ publish, expect, stats, same }) => {
  await publish('one\ntwo')
  await expect('one\n')
  same(stats().drops['unfinished-line'], { count: 1, bytes: 3 })
})

everyVariant('a reset drops the fragment, also when it follows the data at once', {}, async ({ t, pub, feed, publisher, expect, stats, same }) => {
  await feed(publisher, 'one\ntw')
  publisher.resetAndDestroy()
  const hasty = await connect(t, pub[0])
  await until(() => stats().opened.publisher === 2)
  hasty.write('three\nfo')
  hasty.resetAndDestroy()
  await until(() => stats().publishers === 0)
  await expect('one\nthree\n')
  same([stats().drops['unfinished-line'], stats().closes.reset], [{ count: 2, bytes: 4 }, 2])
})

everyVariant('only lines over --max-line are dropped, whole or in pieces', { maxLine: 100 }, async ({ feed, feedInPieces, publisher, expect, stats, same }) => {
  const short = `${'s'.repeat(49)}\n`.repeat(1000)
  const [fits, over] = [`${'f'.repeat(100)}\n`, `${'o'.repeat(101)}\n`]
  await feed(publisher, short + fits + over + fits)
  for (const size of [50, 100, 101]) await feedInPieces(over + fits + over, size)
  await expect(short + fits.repeat(5))
  same(stats().drops['line-too-long'], { count: 7, bytes: 7 * over.length })
})

everyVariant('a line with no end in sight is not kept, and warns once', { maxLine: '64kB' }, async ({ feed, publisher, expect, stats, warnings, same }) => {
  await feed(publisher, Buffer.alloc(5e5, 'x'))
  same(stats().unfinishedBytes, 0)
  await feed(publisher, '\nok\n')
  await expect('ok\n')
  same(warnings().map(({ reason }) => reason), ['line-too-long'])
})

everyVariant('invalid UTF-8, a BOM, NUL, an empty line and U+2028 are a line each', {}, async ({ server, feedInPieces, expect, same }) => {
  const lines = ['caf\xe9', '\xef\xbb\xbfa', 'a\0b', '', 'a\xe2\x80\xa8b']
  const subscription = server.subscribe()
  const bytes = latin1(lines.map((line) => `${line}\n`).join(''))
  await feedInPieces(bytes, 4)
  await expect(bytes)
  for (const line of lines) same((await subscription.next()).value, latin1(line))
})

everyVariant('NUL can be the delimiter', { delimiter: '\\0' }, async ({ feed, publisher, expect }) => {
  await feed(publisher, '{"a":1}\0{"a":\n')
  await expect('{"a":1}\0', 'between\0')
  await feed(publisher, '2}\0')
  await expect('{"a":1}\0between\0{"a":\n2}\0', 'end\0')
})

everyVariant('lines of different publishers never mix', {}, async ({ feed, publish, publisher, expect }) => {
  await feed(publisher, 'AAA')
  await publish('BBB\n')
  await feed(publisher, 'aaa\n')
  await expect('BBB\nAAAaaa\n')
})

everyVariant('a subscriber that joins in mid-line starts at the start of one', {}, async ({ feed, publisher, subscriber, subscribe, same }) => {
  await feed(publisher, 'one\ntw')
  await subscriber.upTo('one\n')
  const latecomer = await subscribe()
  await feed(publisher, 'o\n')
  same(await latecomer.upTo('\n'), 'two\n')
})

everyVariant('lines that end in CR alone get one warning that names --delimiter', {}, async ({ feed, publisher, warnings, subscriber, same }) => {
  await feed(publisher, 'one\rtwo\r')
  await until(() => warnings().length > 0)
  await feed(publisher, 'three\r')
  same([warnings().map(({ msg }) => /--delimiter cr/.test(msg)), subscriber.length], [[true], 0])
})

t.test('20 MB with no delimiter leave nothing behind', async (t) => {
  const { pub, subscribe, stats, warnings } = await startServer(t)
  const subscriber = await subscribe()
  const publisher = await connect(t, pub[0])
  const megabyte = Buffer.alloc(1e6, 'x')
  let mostKept = 0
  for (let sent = 0; sent < 20; sent++) {
    await write(publisher, megabyte)
    mostKept = Math.max(mostKept, stats().unfinishedBytes)
  }
  await write(publisher, '\nok\n')
  t.equal(await subscriber.upTo('ok\n'), 'ok\n')
  t.ok(mostKept <= 2 ** 20)
  t.same(stats().drops['line-too-long'], { count: 1, bytes: 20e6 + 1 })
  t.match(warnings().map(({ msg }) => msg), [/over --max-line 1MiB/])
  t.equal(warnings().length, 1)
})

t.test('short lines keep flowing while a very long one arrives', async (t) => {
  const { pub, subscribe, publish } = await startServer(t, { maxLine: '16MiB' })
  const publisher = await connect(t, pub[0])
  for (const size of [4e6, 16e6]) {
    const subscriber = await subscribe()
    const long = Buffer.alloc(size, 'long')
    for (const block of cutEvery(long, 16_000)) await write(publisher, block)
    await publish('short\n')
    t.equal(await subscriber.upTo('\n'), 'short\n')
    await write(publisher, '\n')
    t.ok((await subscriber.take(size + 7)).subarray(6, -1).equals(long))
  }
})

t.test('raw mixes lines, and says so at start', async (t) => {
  const { pub, subscribe, feed, publish, warnings } = await startServer(t, { splitter: 'raw' })
  const subscriber = await subscribe()
  const publisher = await connect(t, pub[0])
  await feed(publisher, 'AAA')
  await publish('BBB\n')
  await feed(publisher, 'aaa\n')
  t.equal(await subscriber.upTo('aaa\n'), 'AAABBB\naaa\n')
  t.match(warnings()[0].msg, /raw is incorrect/)
})

t.test('a splitter that throws loses that call and that connection, and nothing else', async (t) => {
  const splitter = new URL('../fixtures/shout.js', import.meta.url).pathname
  const { pub, subscribe, feed, publish, stats, warnings } = await startServer(t, { splitter })
  const subscriber = await subscribe()
  const publisher = await connect(t, pub[0])
  await feed(publisher, 'one\n')
  publisher.resume().write('two\nboom\n')
  await closed(publisher)
  await publish('three')
  t.equal(await subscriber.upTo('THREE\n'), 'ONE\nTHREE\n')
  t.match(stats(), { closes: { 'splitter-error': 1 }, drops: { refused: { bytes: 9 } } })
  t.match(warnings()[0].msg, /the splitter threw: no explosives/)
})

t.test('a splitter that delivers text, or delivers late, is a splitter error and no crash', async (t) => {
  const faults = [
    [() => (block, deliver) => deliver(String(block)), /takes a Buffer/],
    [() => (block, deliver) => { setImmediate(deliver, block) }, /after split had returned/]
  ]
  for (const [splitter, cause] of faults) {
    const { pub, warnings, stats } = await startServer(t, { splitter })
    const publisher = await connect(t, pub[0])
    publisher.resume().write('one\n')
    await closed(publisher)
    t.match(warnings()[0].msg, cause)
    t.equal(stats().bytesPublished, 0)
  }
})
