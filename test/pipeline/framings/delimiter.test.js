import { cutEvery } from '../../helpers/blocks.js'
import { openSources, pass } from './helpers.js'
import t from '../../helpers/tap.js'

const CASES = [
  ['cr', 'lf', 'a\r\rb\rc', 'a\n\nb\nc\n'],
  ['cr', 'lf', 'a\r\nb\n\rc\nd\r\n', 'a\nb\nc#012d\n'],
  ['nul', 'lf', '{\n}\n\0\xff\r\n\0last\n', '{#012}\n\xff\r\nlast\n'],
  ['lf', 'cr', 'a\r\nb\rc\n', 'a\rb#015c\r'],
  ['lf', 'nul', 'a\0b\nc\r\n', 'a#000b\0c\r\0'],
  ['lf', 'lf', 'a\r\nb\n', 'a\r\nb\n']
]

for (const [theirs, delimiter, input, expected] of CASES) {
  t.test(`${JSON.stringify(input)} goes from ${theirs} to ${delimiter}, a line for a line`, async (t) => {
    for (const size of [1, 2, 100]) {
      const { text } = await pass(`delimiter=${theirs}`, cutEvery(Buffer.from(input, 'latin1'), size), { delimiter })
      t.equal(text, expected, `in blocks of ${size}`)
    }
  })
}

t.test('the end of a datagram ends a line', async (t) => {
  const { join, text } = await openSources('delimiter=cr')
  join().send('a\rb', 'c\r', 'd\r\n', 'e\n')
  t.equal(text(), 'a\nb\nc\nd\ne\n')
})

t.test("the limit is on the source's lines, and a cut one is not published", async (t) => {
  const { join, text, drops } = await openSources('delimiter=nul', { maxLine: 8 })
  const source = join()
  source.write('12345678\x00123456789\0b\0cut\n')
  source.close('reset')
  t.equal(text(), '12345678\nb\n')
  t.strictSame(Object.keys(drops()), ['line-too-long', 'unfinished-line'])
})
