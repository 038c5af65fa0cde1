import { cutEvery } from '../../helpers/blocks.js'
import { until } from '../../helpers/clients.js'
import { openUdp } from '../../helpers/far-ends.js'
import { startServer } from '../../helpers/server.js'
import { counted, openSources, pass } from './helpers.js'
import t from '../../helpers/tap.js'

const SYSLOG = 'framing=syslog'
const LONG = `<13>${'x'.repeat(40)}`

const twice = (text) => [text, text]

const CASES = [
  ['both framings share a connection', `${counted('<13>one')}<13>two\n${counted('<13>three')}`, '<13>one\n<13>two\n<13>three\n'],
  ['an inner LF is escaped', counted('<13>a\n3 b\n\nc'), '<13>a#0123 b#012#012c\n'],
  ['a last LF and NULs are no part of the line', `${counted('<13>a\n')}${counted('<13>b\n\0')}<13>c\0\0\n`, '<13>a\n<13>b\n<13>c\n'],
  ['padding between messages, and a BOM, are passed over', `\xef\xbb\xbf${counted('<13>a')}\r\n\0${counted('<13>b')}\n`, '<13>a\n<13>b\n'],
  ['other bytes are kept', '<13>\xef\xbb\xbf\xff\0\t\r\n', '<13>\xef\xbb\xbf\xff\0\t\r\n'],
  ['a clean close ends a message that has no count', '<13>a\n<13>b', '<13>a\n<13>b\n'],
  ['a message shorter than its count is dropped', '5 <13>a9 <13>b', '<13>a\n', { 'bad-frame': [1, 7] }],
  ['a counted message over the limit costs only itself', `${counted(`${LONG}\n5 <13>`)}${counted('<13>b')}`, '<13>b\n', { 'line-too-long': [1, 54] }],
  ['an uncounted one too', `${LONG}\n<13>b\n`, '<13>b\n', { 'line-too-long': [1, 45] }],
  ['and one that only its escapes make too long', `${counted(`<13>${'\n'.repeat(9)}x`)}<13>b\n`, '<13>b\n', { 'line-too-long': [1, 42] }],
  ['a message of the limit passes, whatever ends it', counted(`${LONG.slice(0, 32)}\n\0`), `${LONG.slice(0, 32)}\n`],
  ['digits in the text of a sender that ends it in LF are text', ...twice('<11>said:\n503 Service Unavailable\n<14>next\n')],
  ['even before a priority', ...twice('<11>said:\n25 <13>x\n<14>next\n<14>and the next\n9 <13>y\n')],
  ['and if they reach exactly to the end of a later message', ...twice('<11>said:\n14 <13>x\n<14>next\n<14>last\n')],
  ['every line may begin with a date', ...twice('2015-10-18 18:01 a\n2015-10-18 18:02 b\n')],
  ['or with a number', ...twice('1 23 45 67\n3 abc\n081109 203615 c\n')],
  ['messages may end in NUL, and then hold LFs', '<11>a\n 1 b\n\0<11>c\0<11>d\ne\0', '<11>a#012 1 b\n<11>c\n<11>d#012e\n'],
  ['a NUL in a message that ends in LF costs no later one', '<13>a\0b\n<13>c\0<13>d\n<13>e\n', '<13>a\0b\n<13>c\n<13>d\n<13>e\n'],
  ['all three share a connection', `<13>a\n${counted('<13>b\nc')}<13>d\0${counted('<13>e')}`, '<13>a\n<13>b#012c\n<13>d\n<13>e\n'],
  ['counted messages need no priority', ['hello', '12 monkeys', '<13>a', 'b'].map(counted).join(''), 'hello\n12 monkeys\n<13>a\nb\n'],
  ['a count that is too small costs the rest of its message', `5 <13>abc${counted('<13>d')}${counted('<13>e')}`, '<13>a\n<13>d\n<13>e\n', { 'bad-frame': [1, 2] }]
]

for (const [name, input, text, drops = {}] of CASES) {
  t.test(name, async (t) => {
    for (const size of [1, 3, 1000]) {
      const outcome = await pass(SYSLOG, cutEvery(Buffer.from(input, 'latin1'), size), { maxLine: 32 })
      t.strictSame([outcome.text, outcome.drops], [text, drops], `in blocks of ${size}`)
    }
  })
}

for (const [input, lines] of [['<13>a\nb\0', '<13>a#012b\n'], ['<13>a\n500 <13>b\n<13>c\n'], ['<13>a\n5 <13>b', '<13>a\n<13>b\n'], ['5 hello', 'hello\n']]) {
  t.test(`${JSON.stringify(input)} comes out though its sender stays connected and silent`, async (t) => {
    const { join, text } = await openSources(SYSLOG)
    join().write(input)
    t.ok(await until(() => text() === (lines ?? input)))
  })
}

t.test('a sender that keeps to its habit is never kept waiting', async (t) => {
  for (const frame of [counted, (message) => `${message}\n`, (message) => `${message}\0`]) {
    const { join, text } = await openSources(SYSLOG)
    join().write(frame('<13>a'), frame('<13>b'))
    t.equal(text(), '<13>a\n<13>b\n')
  }
})

t.test('an unfinished message is within the budget, and is counted if its sender is cut off', async (t) => {
  const { hub, join, text, drops } = await openSources(SYSLOG)
  const source = join()
  source.write('100 <13>', 'half')
  t.equal(hub.stats().unfinishedBytes, 12)
  source.close('reset')
  t.strictSame([text(), drops(), hub.stats().unfinishedBytes], ['', { 'unfinished-line': [1, 12] }, 0])
})

t.test("the server's own delimiter is escaped too", async (t) => {
  t.equal((await pass(SYSLOG, [counted('<13>a\0b\nc\0')], { delimiter: 'nul' })).text, '<13>a#000b#012c\0')
  t.equal((await pass(SYSLOG, ['<13>a\rb\r\n'], { delimiter: 'cr' })).text, '<13>a#015b\r')
})

t.test('a datagram is one message', async (t) => {
  const { pub, subscribe } = await startServer(t, { pub: `udp://:0?${SYSLOG}` })
  const [subscriber, sender] = [await subscribe(), await openUdp(t)]
  for (const datagram of ['<13>a\n3 b\n', '<13>c\0', counted('<13>d'), '2 <13>e', '\0', '<13>end']) await sender.send(pub[0], datagram)
  t.equal(await subscriber.upTo('end\n'), '<13>a#0123 b\n<13>c\n<13>d\n2 <13>e\n<13>end\n')
})

t.test('a broken count is logged with its cause, and its sender goes on', async (t) => {
  const { publish, subscribe, warnings } = await startServer(t, { pub: `tcp://:0?${SYSLOG}` })
  const subscriber = await subscribe()
  await publish(`5 <13>abc${counted('<13>d')}`)
  t.equal(await subscriber.upTo('d\n'), '<13>a\n<13>d\n')
  t.match(await until(() => warnings()[0]), { reason: 'bad-frame', msg: /did not end where its octet count said/ })
})
