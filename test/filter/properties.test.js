import { RE2JS } from 're2js'
import { linesOf, withoutEnding } from '../../lib/core/lines.js'
import { createClientFilter, createFilter } from '../../lib/filter/index.js'
import { runeAt, widthAt } from '../../lib/filter/utf8.js'
import { seeded } from '../helpers/feeds.js'
import t from '../helpers/tap.js'

const RUNS = Number(process.env.PUBSUB_TEST_RUNS ?? 1000)

const ATOMS = [
  'a', 'b', 'ab', 'aba', 'k', 'K', 's', 'é', 'É', '日', '🌍', ' ', ',', '\\r', '\\n', '\\x00', 'a\\nb', 'b,a', '\\x{fffd}', '\\x{feff}',
  '.', '(?s:.)', '[ab]', '[^a]', '[à-日]', '\\w', '\\W', '\\d', '\\s', '\\p{Greek}', '[^\\x00-\\x{10ffff}]', '(?:)', 'a'.repeat(17),
  '^', '$', '\\A', '\\z', '(?m:^)', '(?m:$)', '\\b', '\\B'
]
const PIECES = [
  ...['a', 'a', 'a', 'b', 'b', 'ab', 'A', 'k', 'K', '\u212a', 'ſ', 'é', 'É', 'λ', '日', '🌍', '1', '_', ' ', ',', '\r', '\n', '\r\n', '\0'],
  ...['\uFEFF', '\uFFFD', 'a'.repeat(16), '_'.repeat(257), [0xff], [0x80], [0xc3], [0xe6, 0x97], [0xf0, 0x9f, 0x8c], [0xed, 0xa0, 0x80], [0xc0, 0x80]]
].map((piece) => Buffer.from(piece))
const DELIMITERS = [0x0a, 0x0a, 0x0a, 0x0d, 0, 0x2c, 0x61, 0xa9, 0xbf]

const random = seeded(7)
const pick = (choices) => choices[random(choices.length)]
const several = (count, make) => Array.from({ length: count }, make)

function expression (depth = 3) {
  const inner = () => expression(depth - 1)
  switch (depth > 0 && random(8)) {
    case 0: case 1: case 2: return inner() + inner()
    case 3: return `(?:${inner()}|${inner()})`
    case 4: return `(${inner()})${pick(['', '*', '+', '?', '*?', '{2}', '{0,2}', '{2,}'])}`
    case 5: return `(?i:${inner()})`
    default: return pick(ATOMS)
  }
}

/** Decodes each line, and asks re2js about it. */
function plainFilter ({ match = [], exclude = [] }, delimiter) {
  const [wanted, unwanted] = [match, exclude].map((sources) => sources.map((source) => RE2JS.compile(source)))
  return (batch) => Buffer.concat([...linesOf(batch, delimiter)].filter((line) => {
    const text = withoutEnding(line, delimiter).toString().replace(/^\uFEFF/, '')
    return (wanted.length === 0 || wanted.some((one) => one.test(text))) && !unwanted.some((one) => one.test(text))
  }))
}

t.test('a filter keeps the lines that testing each one would, and leaves its input alone', async (t) => {
  let selective = 0
  for (let run = 0; run < RUNS; run++) {
    const delimiter = pick(DELIMITERS)
    const expressions = { match: several(random(3), () => expression()), exclude: several(random(3), () => expression()) }
    const [filter, plain] = [createFilter, plainFilter].map((create) => create(expressions, delimiter))
    for (let round = 0; round < 3; round++) {
      const batch = Buffer.concat(several(random(80), () => random(5) ? pick(PIECES) : Buffer.of(delimiter)))
      const [before, expected] = [Buffer.from(batch), plain(batch)]
      if (!filter(batch).equals(expected) || !batch.equals(before)) return t.fail('they differ', { expressions, delimiter, batch: before.toString('hex') })
      if (expected.length > 0 && expected.length < batch.length) selective++
    }
  }
  t.ok(selective > RUNS / 2, 'many batches were partly kept')
})

t.test('the results stay the same when there are more states than the cache holds', async (t) => {
  for (const [source, letters] of [['a[ab]{12}\\b', 'aaaaabbbbb '], ['^[^ ]*é.{9}$', 'éb🌍']]) {
    const [filter, plain] = [createClientFilter, plainFilter].map((create) => create({ match: [source] }, 0x0a))
    const batch = Buffer.from(several(2000, () => `${several(random(60), () => pick([...letters])).join('')}\n`).join(''))
    const expected = plain(batch)
    t.ok(expected.length > 0 && expected.length < batch.length)
    t.ok(filter(batch).equals(expected), source)
  }
})

t.test('any bytes are read as Node decodes them', async (t) => {
  const edges = [0, 0x7f, 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf, 0xc0, 0xc1, 0xc2, 0xdf, 0xe0, 0xe1, 0xed, 0xef, 0xf0, 0xf1, 0xf4, 0xf5, 0xff]
  const bytes = Buffer.from(several(50_000, () => pick(edges)))
  let [read, decoded] = ['', '']
  for (let at = 0; at < bytes.length;) {
    const end = Math.min(at + 1 + random(20), bytes.length)
    decoded += bytes.toString('utf8', at, end)
    for (let width; (width = widthAt(bytes, at, end)) > 0; at += width) read += String.fromCodePoint(runeAt(bytes, at, width))
  }
  t.ok(read === decoded)
})
