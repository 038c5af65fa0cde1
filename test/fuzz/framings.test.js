import assert from 'node:assert/strict'
import fc from 'fast-check'
import { counted, openSources } from '../pipeline/framings/helpers.js'
import { cutEvery } from '../helpers/blocks.js'
import { positionOf, voyageOf } from '../helpers/feeds.js'
import { blocksOf, cuts, holds, soup } from './helpers.js'
import t from '../helpers/tap.js'

const soups = (...pieces) => fc.array(soup(...pieces), { maxLength: 3 }).map((parts) => Buffer.from(parts.join('')))
const delimiters = fc.constantFrom('lf', 'cr', 'nul')
const SYSLOG = soups('<13>', '1', '5 ', '12 ', '0', '30 ', '9999999999', '5 <13>', '12 <13>', 'text', 'x'.repeat(20), '\n', '\0', counted('<13>a\nb'))
const NMEA = soups(...voyageOf(1), ...voyageOf(2), positionOf(1), '$GP', '!', '*4F', positionOf(2).trimEnd(), ',7', '\x01', '":"', 'UdPbC\0', 'y'.repeat(1100), '\\s:a*00\\', 'x'.repeat(50), '\r', '\n', '\0')

const cores = new Map()

/** The lines of one source that sends these blocks and closes. Cases with the same settings share a core. */
async function linesFrom (query, blocks, options, way = 'write') {
  const key = JSON.stringify([query, options])
  if (!cores.has(key)) cores.set(key, await openSources(query, options))
  const { join, reader, text } = cores.get(key)
  reader.writes.length = 0
  const source = join()
  source[way](...blocks)
  source.close()
  return text()
}

async function assertCutsDoNotMatter (query, bytes, places, options) {
  const text = await linesFrom(query, [bytes], options)
  for (const blocks of [blocksOf(bytes, places), cutEvery(bytes, 1)]) assert.equal(await linesFrom(query, blocks, options), text)
  return text
}

holds(t, 'syslog gives the same lines however its input is cut', [SYSLOG, cuts, delimiters], async (bytes, places, delimiter) => {
  await assertCutsDoNotMatter('framing=syslog', bytes, places, { maxLine: 24, delimiter })
})

holds(t, 'nmea gives the same lines however its input is cut, each with CRLF and within the limit', [NMEA, cuts], async (bytes, places) => {
  assert.match(await assertCutsDoNotMatter('framing=nmea', bytes, places, { maxLine: 90 }), /^([^\0\r\n]{1,89}\r\n)*$/)
})

holds(t, 'a delimiter gives the same lines however its input is cut', [
  soups('\r', '\n', '\0', '\r\n', 'text'), cuts, delimiters, delimiters
], async (bytes, places, theirs, delimiter) => {
  await assertCutsDoNotMatter(`delimiter=${theirs}`, bytes, places, { maxLine: 12, delimiter })
})

const latin1 = (text) => Buffer.from(text).toString('latin1')
const TEXT = soup('\n', '5 ', '12 ', '503 ', '<13>', 'text').map((text) => latin1(`<13>${text}.`))

holds(t, "each of a counting sender's messages is one line, whatever its text", [fc.array(TEXT), cuts], async (messages, places) => {
  const text = await linesFrom('framing=syslog', blocksOf(Buffer.from(messages.map(counted).join(''), 'latin1'), places))
  assert.equal(text, messages.map((message) => `${message.replaceAll('\n', '#012')}\n`).join(''))
})

holds(t, 'no text costs the syslog messages after it', [fc.array(TEXT, { minLength: 1 }), fc.constantFrom('\n', '\0'), cuts], async (noise, trailer, places) => {
  const messages = noise.map((_, index) => `<14>sound ${index}`)
  const stream = noise.map((text, index) => text + trailer + messages[index] + trailer).join('')
  const text = await linesFrom('framing=syslog', blocksOf(Buffer.from(stream, 'latin1'), places))
  assert.deepEqual(text.split('\n').filter((line) => messages.includes(line)), messages)
})

const BINARY = fc.array(fc.oneof(fc.integer({ min: 0, max: 255 }), fc.constantFrom(...Buffer.from('$!\\*\r\n\0GP,4F'))), { size: 'medium' })

holds(t, 'each sentence among binary data is a line', [fc.array(fc.tuple(BINARY, fc.boolean(), fc.boolean())), cuts], async (records, places) => {
  const sentences = records.map(([, isTagged], ship) => positionOf(ship, isTagged ? { station: 'north' } : {}))
  const stream = records.map(([bytes, , hasEnd], index) => `\xb5${String.fromCharCode(...bytes)}${hasEnd ? sentences[index] : sentences[index].trimEnd()}`)
  const text = await linesFrom('framing=nmea', blocksOf(Buffer.from(stream.join(''), 'latin1'), places))
  assert.deepEqual(text.split(/(?<=\n)/).filter((line) => sentences.includes(line)), sentences)
})

holds(t, 'sound sentences are the same however they are cut into datagrams', [
  fc.array(fc.constantFrom(...voyageOf(1), ...voyageOf(2, { station: 'north' }), positionOf(1), '$PLAIN\r\n')), fc.integer({ min: 1, max: 99 })
], async (lines, size) => {
  assert.equal(await linesFrom('framing=nmea', cutEvery(Buffer.from(lines.join('')), size), {}, 'send'), lines.join(''))
})

holds(t, "under nmea and --dedupe, all of one source's lines pass, and none of its twin's", [NMEA], async (bytes) => {
  const { join, text } = await openSources('framing=nmea', { dedupe: '1m', maxLine: 65_536, maxLag: 2 ** 20 })
  for (const source of [join(), join()]) {
    source.write(bytes)
    source.close()
  }
  assert.equal(text(), await linesFrom('framing=nmea', [bytes]))
})

/** The characters that are copied, searched or read one by one while `act` runs. */
function workOf (act) {
  let work = 0
  const searched = (text, found, from = 0) => (found < 0 ? text.length : found) - from
  const costs = [
    [Buffer.prototype, 'toString', (_, text) => text.length],
    [String.prototype, 'charCodeAt', () => 1],
    [String.prototype, 'indexOf', (text, found, [, from]) => searched(text, found, from)],
    [String.prototype, 'lastIndexOf', (text, found, [, from = text.length]) => from - found],
    [RegExp.prototype, 'exec', (pattern, match, [text], from) => match ? match.index + match[0].length - from : pattern.sticky || pattern.source[0] === '^' ? 1 : text.length - from]
  ]
  const originals = costs.map(([owner, name]) => owner[name])
  costs.forEach(([owner, name, cost], index) => {
    owner[name] = function (...args) {
      const from = this.lastIndex
      const result = originals[index].apply(this, args)
      work += 1 + cost(this, result, args, from)
      return result
    }
  })
  try {
    act()
  } finally {
    costs.forEach(([owner, name], index) => { owner[name] = originals[index] })
  }
  return work
}

const RUNS = ['a', '\0', 'a\0', 'a\n', '\\', '\\\0', '1', '1 ', '\r\n', '*00', '*00\0', '$GPA,', '\\a:\\$GPA*56', '\n900 <1>', '\n900 a', '\0a\n', '<1>']

for (const query of ['framing=syslog', 'framing=nmea', 'delimiter=cr']) {
  t.test(`?${query} does work linear in its input, however that is cut`, async (t) => {
    const { join } = await openSources(query)
    for (const run of RUNS) {
      const growths = ['<13>', '5 <13>a'].flatMap((start) => [64, Infinity].map((size) => {
        const [short, long] = [4000, 16_000].map((length) => workOf(() => {
          const source = join()
          source.write(...cutEvery(Buffer.from(start + run.repeat(length / run.length)), Math.min(size, 2 * length)))
          source.close()
        }))
        return long / short
      }))
      // Four times the input would take sixteen times the work if that were quadratic.
      t.ok(Math.max(...growths) < 6, `a run of ${JSON.stringify(run)}: ${growths.map((growth) => growth.toFixed(1))}`)
    }
  })
}
