import assert from 'node:assert/strict'
import { runInNewContext } from 'node:vm'
import fc from 'fast-check'
import t from 'tap'
import { counted, openSources } from '../pipeline/framings/helpers.js'
import { cutEvery } from '../helpers/blocks.js'
import { positionOf, voyageOf } from '../helpers/feeds.js'
import { blocksOf, cuts, holds, soup } from './helpers.js'

const soups = (...pieces) => fc.array(soup(...pieces), { maxLength: 3 }).map((parts) => Buffer.from(parts.join('')))
const delimiters = fc.constantFrom('lf', 'cr', 'nul')
const SYSLOG = soups('<13>', '1', '5 ', '12 ', '0', '30 ', '9999999999', 'text', 'x'.repeat(20), '\n', '\0', counted('<13>a\nb'))
const NMEA = soups(...voyageOf(1), ...voyageOf(2), positionOf(1), '$GP', '!', '*4F', '\\s:a*00\\', 'x'.repeat(50), '\r', '\n', '\0')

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

holds(t, 'each sound syslog message is one line', [
  fc.array(fc.tuple(soup('\n', '5 ', '<13>', 'text'), fc.boolean())), cuts
], async (records, places) => {
  const messages = records.map(([text]) => Buffer.from(`<13>${text}.`).toString('latin1'))
  const stream = messages.map((message, index) => records[index][1] || message.includes('\n') ? counted(message) : `${message}\n`).join('')
  const text = await linesFrom('framing=syslog', blocksOf(Buffer.from(stream, 'latin1'), places))
  assert.equal(text, messages.map((message) => `${message.replaceAll('\n', '#012')}\n`).join(''))
})

holds(t, 'sound sentences are the same however they are cut into datagrams', [
  fc.array(fc.constantFrom(...voyageOf(1), ...voyageOf(2, { station: 'north' }), positionOf(1), '$PLAIN\r\n')), fc.integer({ min: 1, max: 99 })
], async (lines, size) => {
  assert.equal(await linesFrom('framing=nmea', cutEvery(Buffer.from(lines.join('')), size), {}, 'send'), lines.join(''))
})

holds(t, "under nmea and --dedupe, all of one source's lines pass, and none of its twin's", [NMEA], async (bytes) => {
  const { join, text } = await openSources('framing=nmea', { dedupe: '1m', maxLine: 4096, maxLag: 65_536 })
  for (const source of [join(), join()]) {
    source.write(bytes)
    source.close()
  }
  assert.equal(text(), await linesFrom('framing=nmea', [bytes]))
})

// At this length linear work takes milliseconds and quadratic work minutes, so the limit judges no machine's speed.
for (const query of ['framing=syslog', 'framing=nmea', 'delimiter=cr']) {
  t.test(`?${query} takes time linear in its input`, async (t) => {
    for (const run of ['a', '\0', '\\', '\\\0', '1', '\r\n', '*00\0']) {
      const source = (await openSources(query)).join()
      const write = () => source.write(`<${run.repeat(200_000 / run.length)}!\r\n`)
      t.doesNotThrow(() => runInNewContext('write()', { write }, { timeout: 15_000 }), `a run of ${JSON.stringify(run)}`)
    }
  })
}
