import t from 'tap'
import { createDedupe } from '../../lib/pipeline/dedupe.js'
import { RecentLines } from '../../lib/pipeline/recent-lines.js'
import { openSources } from './framings/helpers.js'
import { positionOf, seeded, voyageOf } from '../helpers/feeds.js'
import { liveMemory } from '../helpers/memory.js'
import { startServer } from '../helpers/server.js'

const DEDUPE = { dedupe: '1m' }
const MIB = 2 ** 20

/** The stage alone. `join` gives a source's function from text to what enters the feed. */
function openDedupe () {
  const warnings = []
  const createStage = createDedupe({ log: { warn: (kind) => warnings.push(kind) }, counters: { add () {} } })
  function join () {
    const stage = createStage({ dedupe: 3_600_000, delimiter: 0x0a }, {})
    return (text) => stage(Buffer.from(text))
  }
  return { join, warnings }
}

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

for (const [name, kinds, duration] of [['a few lines that come often', 5, 20], ['many lines', 300, 1500]]) {
  t.test(`the table agrees with a list of every copy on ${name}`, async (t) => {
    const random = seeded(3)
    const recent = new RecentLines(Infinity)
    const sources = [0, 1, 2].map(() => recent.addSource())
    let copies = []
    const wrong = []
    for (let now = 0; now < 9000; now += random(3)) {
      const [source, kind] = [random(3), random(kinds)]
      recent.expire(now)
      const enters = recent.admit(sources[source], `${kind}\n`, now + duration)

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
  const recent = new RecentLines(16_000)
  const source = recent.addSource()
  const lines = Array.from({ length: 5000 }, (_, index) => `${'.'.repeat(index % 1000 ? random(200) : 20_000)}\n`)
  t.ok(lines.every((line) => {
    recent.trim()
    return recent.admit(source, line, Infinity)
  }))
})

/** The same on a smaller table, which is full much sooner. */
function openTable (limit) {
  const warnings = []
  const recent = new RecentLines(limit)
  function join () {
    const source = recent.addSource()
    return (text) => {
      for (const line of Buffer.from(text).toString('latin1').split('\n').slice(0, -1)) recent.admit(source, line, Infinity)
      if (recent.trim()) warnings.push('dedupe-full')
    }
  }
  return { join, warnings }
}

const numbered = (round, count, length) => Array.from({ length: count }, (_, index) => `${round} ${index}`.padEnd(length, '.') + '\n').join('')

for (const [name, createWriter] of Object.entries({
  'short lines': (join, one = join()) => (round) => one(numbered(round, 1000, 10)),
  'long lines': (join, one = join()) => (round) => one(numbered(round, 10, 5000)),
  'lines that two sources send': (join, both = [join(), join()]) => (round) => both.forEach((source) => source(numbered(round, 1000, 80))),
  'one line from ever new sources': (join) => () => Array.from({ length: 1000 }, () => join()('the same\n'))
})) {
  t.test(`a full table keeps to its limit on memory with ${name}`, async (t) => {
    const [limit, open] = name === 'long lines' ? [72, openDedupe] : [18, openTable]
    const { join, warnings } = open(limit * MIB)
    const write = createWriter(join)
    const before = await liveMemory()
    let rounds = 0
    while (warnings.length === 0) write(rounds++)
    for (let round = rounds; round < 2 * rounds; round++) write(round)
    const used = (await liveMemory() - before) / MIB
    // The rest of the heap varies a little too.
    t.ok(used > limit / 2 && used < limit + 2, `${used.toFixed(1)} MiB`)
    // Keeps the table alive until it has been measured.
    write(0)
  })
}

t.test('a remembered line does not keep the rest of its batch in memory', async (t) => {
  const source = openDedupe().join()
  const before = await liveMemory()
  for (let round = 0; round < 500; round++) source(`${'.'.repeat(100_000)}\n${numbered(round, 1, 40)}`)
  t.ok(await liveMemory() - before < 10 * MIB)
  t.equal(String(source('last\n')), 'last\n')
})

t.test('very long lines of one length are remembered by a digest, so none is compared with all the others', async (t) => {
  const { join, warnings } = openDedupe()
  const [one, other] = [join(), join()]
  const line = (number) => `${String(number).padStart(16_383, '.')}\n`
  for (let number = 0; number < 6000; number++) one(line(number))
  t.strictSame([warnings, other(line(0)).length], [[], 0])
})

t.test('a full table forgets its oldest lines, and says so', async (t) => {
  const { join, drops, warnings } = await openSources('', DEDUPE)
  const [one, other] = [join(), join()]
  const line = (number) => `${String(number).padEnd(16_000, '.')}\n`
  for (let number = 0; warnings.length === 0 && number < 10_000; number++) one.write(line(number))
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
