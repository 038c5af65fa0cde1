import { cutEvery } from '../../helpers/blocks.js'
import { until } from '../../helpers/clients.js'
import { stopClock } from '../../helpers/clock.js'
import { openUdp } from '../../helpers/far-ends.js'
import { AIS_FEED, FEEDS, positionOf, recordedFeeds, sentence, voyageOf } from '../../helpers/feeds.js'
import { startServer } from '../../helpers/server.js'
import { openSources, pass } from './helpers.js'
import t from '../../helpers/tap.js'

const NMEA = 'framing=nmea'
const [A, B, C] = ['GPAAA,1', 'GPBBB,2', 'GPCCC,3'].map((body) => sentence(body))
const bare = (line) => line.trimEnd()

t.test('sentences go out with CRLF, however they ended and were padded', async (t) => {
  const input = `\xef\xbb\xbf${bare(A)}\r${bare(B)}\n\0\0${C}\n\r${bare(A)}\0\0$GPB\0BB,2${B.slice(-5)}$PLAIN\0${bare(C)}`
  for (const size of [1, 5, 1000]) {
    const { text, drops } = await pass(NMEA, cutEvery(Buffer.from(input, 'latin1'), size))
    t.strictSame([text, drops], [`${A}${B}${C}${A}${B}$PLAIN\r\n${C}`, {}])
  }
})

t.test('a datagram ends a sentence only after its checksum, or if the next begins another', async (t) => {
  const { join, text } = await openSources(NMEA)
  const source = join()
  source.send(bare(A))
  t.equal(text(), A, 'with no wait')
  const tagged = positionOf(1, { station: 'north' })
  source.send('\r\n', ...tagged, '$PLAIN', B)
  t.equal(text(), `${A}${tagged}$PLAIN\r\n${B}`)
})

const BINARY = '\xb5b\x01\x07$G*1F!\x02'
const WRONG = '$GPBAD,1*00'
const TAGGED = positionOf(1, { station: 'north' })

for (const [name, input, lines = input] of [
  ['a sentence is found after binary data', `${A}${BINARY}\n${BINARY}${TAGGED}`, `${A}${BINARY}\r\n${BINARY}\r\n${TAGGED}`],
  ['and before it', `${bare(A)}${BINARY}${bare(B)},7${BINARY}`, `${A}${BINARY}\r\n${bare(B)},7\r\n${BINARY}\r\n`],
  ['and after the start of a torn one, or an indent', `$GPGGA,12${A}  ${B}`, `$GPGGA,12\r\n${A}${B}`],
  ['sentences need no line ends', bare(A) + bare(TAGGED) + WRONG + WRONG + bare(B), `${A}${TAGGED}${WRONG}\r\n${WRONG}\r\n${B}`],
  ['fields after a checksum stay', `${bare(A)},b003669,1428${bare(B)};x\r\n`, `${bare(A)},b003669,1428\r\n${bare(B)};x\r\n`],
  ['other lines pass', `hello $5!\r\n${WRONG}\r\n$GPNONE,1\r\n${sentence('GPTXT,costs $5, hi!')}{"nmea":["${bare(A)}"]}\r\n`],
  ['the header of IEC 61162-450 is removed', `UdPbC\0${TAGGED}UdPbC\0${A}`, TAGGED + A]
]) {
  t.test(name, async (t) => {
    for (const size of [1, 7, 1000]) {
      const { text, drops } = await pass(NMEA, cutEvery(Buffer.from(input, 'latin1'), size))
      t.strictSame([text, drops], [lines, {}], `in blocks of ${size}`)
    }
  })
}

t.test('binary data over the limit costs neither sentence next to it', async (t) => {
  for (const size of [100, 10_000]) {
    const { text, drops } = await pass(NMEA, cutEvery(Buffer.from(`${bare(A)}${'\x01'.repeat(5000)}${B}`), size), { maxLine: 100 })
    t.strictSame([text, drops], [A + B, { 'line-too-long': [1, 5000] }])
  }
})

t.test('the last sentence of a stream with no line ends comes out when its source falls silent', async (t) => {
  const { join, text } = await openSources(NMEA)
  join().write(bare(A) + bare(B))
  t.equal(text(), A)
  await until(() => text() === A + B)
})

t.test('two UDP senders may each cut their sentences', async (t) => {
  const { pub, subscribe } = await startServer(t, { pub: `udp://:0?${NMEA}` })
  const [subscriber, one, other] = [await subscribe(), await openUdp(t), await openUdp(t)]
  for (const [sender, datagram] of [[one, A.slice(0, 4)], [other, B.slice(0, 6)], [one, A.slice(4)], [other, B.slice(6)]]) await sender.send(pub[0], datagram)
  t.equal(await subscriber.upTo(B), A + B)
})

t.test('a sentence over the limit costs only itself, and a cut one is counted', async (t) => {
  const { join, text, drops } = await openSources(NMEA, { maxLine: A.length - 1 })
  const source = join()
  source.write(A, `${bare(B)}x\n`, '$GP', 'x'.repeat(20), 'xx\r', C, '$GP')
  source.close('reset')
  t.strictSame([text(), drops()], [A + C, { 'line-too-long': [2, 37], 'unfinished-line': [1, 3] }])
})

t.test("no other source's line comes between the parts of a message", async (t) => {
  for (const wording of [{}, { talker: 'BS', station: 'north', partLength: 30 }, { id: '' }]) {
    const { join, text } = await openSources(NMEA)
    const [one, other] = [join(), join()]
    const [first, ...rest] = voyageOf(1, wording)
    one.write(A, first, B)
    other.write(C)
    t.equal(text(), A + C)
    one.write(...rest)
    t.equal(text(), A + C + first + B + rest.join(''))
  }
})

t.test('messages that overlap go on together, in their order', async (t) => {
  const { join, text } = await openSources(NMEA)
  const [x, y] = [voyageOf(1), voyageOf(1, { channel: 'B' })]
  const source = join()
  source.write(x[0], y[0], x[1])
  t.equal(text(), '')
  source.write(y[1])
  t.equal(text(), x[0] + y[0] + x[1] + y[1])
})

t.test('a message enters the feed in one piece, also if it is longer than --max-line and the feed is short of room', async (t) => {
  const { join, text } = await openSources(NMEA, { maxLine: 100, maxLag: 1000, isPaced: true })
  const messages = [1, 2, 3, 4].map((ship) => voyageOf(ship).join(''))
  join().write(messages[0] + messages[1])
  join().write(messages[2] + messages[3])
  await until(() => text().length === messages.join('').length)
  for (const message of messages) t.ok(text().includes(message))
})

t.test('a part whose next never comes goes on after a second, and does not take a newer message with it', async (t) => {
  const clock = stopClock(t)
  const { hub, join, text } = await openSources(NMEA)
  const [[orphan], [first, second]] = [voyageOf(1), voyageOf(2)]
  const source = join()
  source.write(orphan, A)
  await clock.pass(900)
  source.write(first)
  t.equal(hub.stats().unfinishedBytes, (orphan + A + first).length)
  await clock.pass(100)
  t.equal(text(), orphan + A)
  source.write(second)
  t.equal(text(), orphan + A + first + second)
  source.close()
})

t.test('the second does not run out while the source is paused', async (t) => {
  const clock = stopClock(t)
  const { hub, reader, join, text } = await openSources(NMEA, { maxLine: 100, maxLag: 2000, isPaced: true })
  const [first, second] = voyageOf(1)
  const source = join()
  source.write(first)
  // Another source fills the feed, so the second part waits to be read.
  reader.isFrozen = true
  join().write(A.repeat(100))
  await until(() => reader.subscriber.holdsUpPublishers)
  source.write(second)
  const { bytesPublished } = hub.stats()
  await clock.pass(1100)
  hub.flush()
  t.equal(hub.stats().bytesPublished, bytesPublished, 'the first part is still held')
  reader.thaw()
  await until(() => text().length === (A.repeat(100) + first + second).length)
  t.equal(text().replaceAll(A, '.').replace(/^\.+|\.+$/g, ''), first + second)
})

t.test('the wait also ends at the bound, when the id is used again, and when the source is cut off', async (t) => {
  const [orphan] = voyageOf(1)
  for (const more of [A.repeat(256), `$${'x'.repeat(33_000)}\r\n`, voyageOf(11).join(''), '']) {
    const { join, text } = await openSources(NMEA)
    const source = join()
    source.write(orphan + more)
    if (!more) source.close('reset')
    t.ok(text() === orphan + more)
    source.close()
  }
})

for (const [name, feed] of Object.entries({ ais: AIS_FEED, gps: FEEDS.nmea, ...recordedFeeds(/nmea/) })) {
  const expected = `${feed.toString('latin1').trimEnd()}\r\n`

  t.test(`${name} passes unchanged but for its last CRLF`, async (t) => {
    const { text, drops } = await pass(NMEA, cutEvery(feed, 1021))
    t.ok(text === expected)
    t.strictSame(drops, {})
  })

  t.test(`${name} comes out once from two sources under --dedupe`, async (t) => {
    const { publish, subscribe, stats } = await startServer(t, { pub: `tcp://:0?${NMEA}`, dedupe: '1m' })
    const subscriber = await subscribe()
    await Promise.all([publish(feed), publish(feed)])
    await publish('$END\n')
    t.ok(await subscriber.upTo('$END\r\n') === `${expected}$END\r\n`)
    t.equal(stats().drops.duplicate.bytes, expected.length)
  })
}
