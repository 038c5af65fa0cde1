import fc from 'fast-check'
import { join } from 'node:path'
import { loadSplitter, SPLITTERS } from '../../lib/splitters/index.js'
import { cutAt } from '../helpers/blocks.js'
import t from '../helpers/tap.js'

const LF = 0x0a
const CORRECT = SPLITTERS.filter((name) => name !== 'raw')

/** What each call delivers. */
function run (createSplitter, blocks, delimiter = LF) {
  const split = createSplitter({ delimiter })
  return blocks.map((block) => {
    const pieces = []
    split(Buffer.from(block), (piece) => pieces.push(piece))
    return pieces
  })
}

// Mostly bytes that mean something to a decoder or a splitter.
const byte = fc.oneof(fc.constantFrom(0x0a, 0x0d, 0x00, 0xe2, 0x80, 0xa8, 0xef, 0xbb, 0xbf, 0xff), fc.nat(255))
const input = fc.array(byte, { maxLength: 200, size: 'max' }).map(Buffer.from)

for (const name of CORRECT) {
  t.test(`${name} delivers each line whole as soon as it ends, however the bytes are cut`, async (t) => {
    const createSplitter = await loadSplitter(name)
    const property = fc.property(input, fc.array(fc.nat()), fc.constantFrom(0x0a, 0x0d, 0x00), (bytes, cuts, delimiter) => {
      const blocks = cutAt(bytes, cuts)
      let read = 0
      let delivered = 0
      // Compared after the last call, so that a buffer changed after its delivery shows too.
      return run(createSplitter, blocks, delimiter).every((pieces, index) => {
        read += blocks[index].length
        const expected = bytes.subarray(delivered, bytes.subarray(0, read).lastIndexOf(delimiter) + 1)
        delivered += expected.length
        return Buffer.concat(pieces).equals(expected)
      })
    })
    t.doesNotThrow(() => fc.assert(property, { seed: 1, numRuns: 300 }))
  })
}

t.test('the splitters differ in how many deliveries they make', async (t) => {
  const deliveries = async (name) => run(await loadSplitter(name), ['a\nb\nc', 'd\n']).flat().map(String)
  t.same(await deliveries('raw'), ['a\nb\nc', 'd\n'])
  t.same(await deliveries('naive'), ['', 'a\n', '', 'b\n', 'c', 'd\n'])
  t.same(await deliveries('no-empty-send'), ['a\n', 'b\n', 'c', 'd\n'])
  t.same(await deliveries('optimized'), ['a\nb\n', 'c', 'd\n'])
  t.same(await deliveries('split2'), ['a\n', 'b\n', 'cd\n'])
})

t.test('a splitter is chosen by name in any case, by number or by path', async (t) => {
  for (const [alias, name] of [['1', 'naive'], ['2', 'no-empty-send'], ['3', 'optimized'], ['Split2', 'split2']]) {
    t.equal(await loadSplitter(alias), await loadSplitter(name))
  }
  const shout = await loadSplitter(join(import.meta.dirname, '../fixtures/shout.js'))
  t.same(run(shout, ['a\n']).flat().map(String), ['A\n'])
})

t.test('a module that is no splitter is refused in one line that says why', async (t) => {
  const modules = {
    'syntax.mjs': ['export default function (', /Unexpected end/],
    'named.mjs': ['export function createSplitter () {}', /default export must be a function/],
    'flat.mjs': ['export default function (block, deliver) {}', /must return a function/],
    'async.mjs': ['export default () => async () => {}', /must be synchronous/],
    'throws.mjs': ['throw new Error("two\\nlines")', /two lines/]
  }
  const folder = t.testdir(Object.fromEntries(Object.entries(modules).map(([name, [source]]) => [name, source])))
  for (const [name, [, cause]] of [...Object.entries(modules), ['absent.mjs', ['', /no such file/]]]) {
    await t.rejects(loadSplitter(join(folder, name)), { code: 'ERR_PUBSUB_START', message: cause })
  }
  await t.rejects(loadSplitter('fastest'), { code: 'ERR_PUBSUB_USAGE', message: /choose raw, naive/ })
})
