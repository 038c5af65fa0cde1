import t from 'tap'
import { RecentLines } from '../../lib/stages/recent-lines.js'
import { RingTable, viewOf } from '../../lib/stages/ring-table.js'
import { openSources } from '../framings/helpers.js'
import { positionOf, seeded, voyageOf } from '../helpers/feeds.js'
import { startServer } from '../helpers/server.js'

const DEDUPE = { dedupe: '1m' }

t.test("a source's nth copy is dropped only if n have entered the feed", async (t) => {
  const { join, text, drops } = await openSources('', DEDUPE)
  const [one, other] = [join(), join()]
  one.write('a\na\nb\n')
  other.write('a\nc\na\na\n')
  one.write('a\nc\nc\n')
  t.strictSame([text(), drops()], ['a\na\nb\nc\na\nc\n', { duplicate: [4, 8] }])
})

t.test('lines that differ in any byte are kept, however long', async (t) => {
  const { join, text } = await openSources('', DEDUPE)
  const long = 'x'.repeat(20_000)
  const [some, others] = [`a\n\xfe\n${long}a\n`, `a\r\nA\n\xff\n${long}b\n`]
  join().write(some)
  join().write(others + some)
  t.ok(text() === some + others)
})

t.test('a line that was filtered out or too long for its template has not entered, and a template hides no copy', async (t) => {
  const { join, text } = await openSources(['exclude=a', `template=${'.'.repeat(16)}{line}`, 'template=1 {line}', 'template=2 {line}'], { ...DEDUPE, maxLine: 20 })
  for (const index of [0, 1, 2, 3]) join(index).write('a line\n')
  t.equal(text(), '1 a line\n')
})

for (const [name, kinds, duration] of [['a few lines that come often', 5, 20], ['many lines, as it grows', 300, 1500]]) {
  t.test(`the table agrees with a list of every copy on ${name}`, async (t) => {
    const random = seeded(3)
    const recent = new RecentLines(() => t.fail('it is not full'))
    let copies = []
    const wrong = []
    for (let now = 0; now < 9000; now += random(3)) {
      const [source, kind] = [random(3), random(kinds)]
      const line = Buffer.from(`${kind}${'.'.repeat(kind)}\n`)
      recent.expire(now)
      const enters = recent.admit(source, viewOf(line), 0, line.length, now + duration)

      copies = copies.filter(({ time }) => now - time < duration)
      const copy = copies.find((copy) => copy.kind === kind && !copy.senders.has(source))
      if (copy) copy.senders.add(source)
      else copies.push({ kind, time: now, senders: new Set([source]) })
      if (enters !== !copy) wrong.push(now)
    }
    t.strictSame(wrong, [])
  })
}

t.test("a table that is too small never drops a source's own repeat, nor a line too long for it", async (t) => {
  const random = seeded(4)
  const recent = new RecentLines(() => {}, 256)
  const lines = Array.from({ length: 5000 }, (_, index) => Buffer.from(`${'.'.repeat(index % 1000 ? random(200) : 20_000)}\n`))
  t.ok(lines.every((line) => recent.admit(1, viewOf(line), 0, line.length, Infinity)))
})

t.test('keys with the same hash are told apart', async (t) => {
  const table = new RingTable(4, 0)
  const bytes = viewOf(Buffer.from('abcde abcdf xbcde'))
  const record = table.add(7, bytes, 0, 5, 0, 0)
  t.strictSame([[0, 5], [6, 11], [12, 17], [0, 4]].map(([start, end]) => table.find(7, bytes, start, end)), [record, 0, 0, 0])
})

t.test('a full table forgets its oldest lines, and says so', async (t) => {
  const { join, drops, warnings } = await openSources('', DEDUPE)
  const [one, other] = [join(), join()]
  const line = (number) => `${String(number).padEnd(16_000, '.')}\n`
  for (let number = 0; warnings.length === 0 && number < 5000; number++) one.write(line(number))
  t.strictSame(warnings, ['dedupe-full'])
  other.write(line(0), line(2000))
  t.strictSame(drops(), { duplicate: [1, 16_001] })
})

t.test('under nmea a message is the same whatever its tag blocks, sequence id and cuts', async (t) => {
  const { join, text, drops } = await openSources('framing=nmea', DEDUPE)
  const heard = [...voyageOf(1, { station: 'north' }), positionOf(1), voyageOf(2)[0]].join('')
  const first = join()
  first.write(heard)
  first.close()
  const second = join()
  second.write(...voyageOf(1, { id: 7, partLength: 30 }), positionOf(1, { id: 3, station: 'south' }), voyageOf(2, { id: 8 })[0])
  second.close()
  t.equal(text(), heard)
  t.equal(drops().duplicate[0], 5)
})

t.test('under nmea a message that differs keeps all its parts', async (t) => {
  const [first, second] = voyageOf(1)
  const others = {
    'the same second part': [voyageOf(1)[0].replace(',A,5', ',A,6'), second],
    'the same first part': [first, second.replace(',A,', ',A,0')],
    'a wrong checksum': [first, second.replace(/\*../, '*00')],
    'no checksum': [first, second.replace(/\*../, '')],
    'more after the checksum': [first, second.replace('\r', ',1714557600\r')],
    'another channel': voyageOf(1, { channel: 'B' }),
    'no second part': [first],
    'no first part': [second]
  }
  for (const [name, parts] of Object.entries(others)) {
    const { join, text } = await openSources('framing=nmea', DEDUPE)
    const source = join()
    source.write(...parts)
    source.close()
    join().write(first, second)
    t.equal(text(), parts.join('') + first + second, name)
  }
})

t.test("one table serves every address and the library's publish, and nothing is logged", async (t) => {
  const { server, pub, http, publish, subscribe, warnings } = await startServer(t, { ...DEDUPE, pub: [0, 0], http: 0, httpPub: true })
  const subscriber = await subscribe()
  await server.publish('a')
  await publish('a\nb\n', pub[0])
  await publish('b\nc\n', pub[1])
  await fetch(`${http}/pub`, { method: 'POST', body: 'c\nd\n' })
  await server.publish('d\nend')
  t.equal(await subscriber.upTo('end\n'), 'a\nb\nc\nd\nend\n')
  t.strictSame(warnings(), [])
})
