import { createClientFilter, createFilter } from '../../lib/filter/index.js'
import { Dfa } from '../../lib/filter/dfa.js'
import { numberedLines, until } from '../helpers/clients.js'
import { splitLines, startFarEnd } from '../helpers/far-ends.js'
import { FEEDS } from '../helpers/feeds.js'
import { startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'

t.test('which lines are kept', async (t) => {
  for (const [settings, input, kept, delimiter = 0x0a] of [
    [{ match: ['b'] }, 'abc\nxyz\n', 'abc\n'],
    [{ match: ['^a$'] }, 'a\r\na\nab\n', 'a\r\na\n'],
    [{ match: ['^a', '^b'], exclude: ['x', 'y'] }, 'a\nb\nc\nax\nby\n', 'a\nb\n'],
    [{ exclude: ['^$'] }, '\n\r\na\n', 'a\n'],
    [{ match: ['^a'] }, '\uFEFFa\n\uFEFFb\n', '\uFEFFa\n'],
    [{ match: ['(?i)^É.$'] }, 'é🌍\ne🌍\n', 'é🌍\n'],
    [{ match: ['b$'] }, 'a\nb\0b\na\0', 'a\nb\0', 0],
    [{ match: ['xa\\nb', 'a'] }, 'xa\nb\n', 'xa\n'],
    [{ match: ['z'] }, 'a\n', '']
  ]) {
    t.equal(String(createFilter(settings, delimiter)(Buffer.from(input))), kept, JSON.stringify(settings))
  }
  const invalid = Buffer.of(0x61, 0xff, 0, 0xc3, 0x0a)
  t.strictSame(createFilter({ match: ['^a'] }, 0x0a)(invalid), invalid, 'bytes are kept')
})

t.test('an expression that would backtrack for ever does not', async (t) => {
  t.equal(createFilter({ match: ['^(a+)+$'] }, 0x0a)(Buffer.from(`${'a'.repeat(50_000)}!\n`)).length, 0)
})

t.test('a bad expression is named, with its address if it has one', async (t) => {
  t.throws(() => createFilter({ exclude: ['('] }, 0x0a), { code: 'ERR_PUBSUB_USAGE', message: /^exclude: .*missing closing \)/ })
  t.throws(() => createClientFilter({ match: ['a\n('] }, 0x0a), { message: /^\?match: .*missing closing \).*RE2.*$/ })
})

t.test('a client may use everyday expressions', async (t) => {
  for (const [source, line] of [
    ['(?i)error|warn|fatal', 'Fatal'],
    ['\\b(\\d{1,3}\\.){3}\\d{1,3}\\b', 'from 10.0.0.1'],
    ['[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}', '123e4567-e89b-12d3-a456-426614174000'],
    ['(?i)^[а-я]+ \\pL\\x{2013}', 'Да é–'],
    ['^.{100}', 'x'.repeat(100)]
  ]) {
    t.equal(String(createClientFilter({ match: [source], exclude: ['debug'] }, 0x0a)(Buffer.from(`no\n${line}\n${line} debug\n`))), `${line}\n`)
  }
})

t.test('a client is refused what would take long to parse, compile or match', async (t) => {
  for (const [match, limit] of [
    [Array(16).fill('a'), '16 expressions'],
    [['a'.repeat(256)], '256 characters'],
    [['\\pL\\PN'.repeat(5)], '8 Unicode classes'],
    [['a{0,100}'.repeat(2)], '128 repeats'],
    [['\\\\x{1000}'], '128 repeats'],
    [['((a.){30}){30}'], '128 repeats'],
    [['((a.)\\Q\\E{30})\\Q\\E{30}'], '128 repeats'],
    [['(?i)[B-\\x{1e942}]'], '65536 characters in ranges'],
    [['(?si:[B-\u{1e942}])'], '65536 characters in ranges'],
    [['(a|bc*){30}'], '128 steps'],
    [['a'.repeat(128)], '128 steps']
  ]) {
    t.throws(() => createClientFilter({ match, exclude: ['x'] }, 0x0a), { message: `the filter is too costly: it has over ${limit}` })
  }
})

t.test('each line is tested once for an address, however many subscribe', async (t) => {
  const tests = t.capture(Dfa.prototype, 'matches', Dfa.prototype.matches)
  const server = await startServer(t, { sub: '0?match=^a' })
  await server.publish('a line for nobody\n')
  const subscribers = [await server.subscribe(), await server.subscribe(), await server.subscribe()]
  await server.publish('b\na\n')
  for (const subscriber of subscribers) t.equal(await subscriber.upTo('\n'), 'a\n')
  t.equal(tests().length, 2)
})

t.test('a sink gets its part of the feed, also of the time that it was down', async (t) => {
  const sink = await startFarEnd(t, { isDown: true })
  const server = await startServer(t, { to: `${sink.url}?match=^\\$GP&exclude=VTG` })
  await server.publish(FEEDS.nmea)
  await sink.up()
  const expected = splitLines(FEEDS.nmea).filter((line) => line.startsWith('$GPGGA')).join('')
  t.equal(String(await (await sink.read()).take(expected.length)), expected)
})

t.test('lines that a filter rejects are not lag, and do not break the silence for ?heartbeat', async (t) => {
  const server = await startServer(t, { sub: '0?match=^wanted&heartbeat=20ms', maxLag: '64KiB', maxLine: 100, slowSubscriber: 'wait' })
  const subscriber = await server.subscribe()
  await server.publish(numberedLines(5000))
  await until(async () => {
    await server.server.publish('noise')
    return subscriber.length > 1
  })
  t.match(subscriber.text, /^\n+$/)
})

t.test('a slow subscriber of a filtered address is held to --max-lag', async (t) => {
  const server = await startServer(t, { sub: '0?match=^.&slow-subscriber=skip', maxLag: '1MiB', maxLine: '16KiB' })
  await server.join()
  await server.publish(numberedLines(1600, 10_000))
  t.ok(server.stats().drops.skipped.count > 0)
  t.ok(server.stats().backlogBytes < 1.5 * 2 ** 20)
})
