import assert from 'node:assert/strict'
import fc from 'fast-check'
import { formatDuration, formatSize, parseDuration, parseSize } from '../../lib/options/units.js'
import { attempt, holds, soup } from './helpers.js'
import t from '../helpers/tap.js'

const SIZES = { '': 1, b: 1, kb: 1e3, mb: 1e6, gb: 1e9, kib: 2 ** 10, mib: 2 ** 20, gib: 2 ** 30 }
const DURATIONS = { ms: 1, s: 1000, sec: 1000, m: 60_000, min: 60_000, h: 3_600_000 }
const spaces = fc.constantFrom('', ' ')
const unitsOf = (table) => fc.mixedCase(fc.constantFrom(...Object.keys(table)))
const amounts = soup('0', '1', '64', '999999999', '.', ',', '-', '+', 'e9', 'k', 'b', 'MiB', 'ms', 's', 'y', 'Infinity')

holds(t, 'a size is its number times its unit, in any letter case', [fc.nat(1e6), spaces, unitsOf(SIZES)], (number, space, unit) => {
  assert.equal(parseSize(`${number}${space}${unit}`), number * SIZES[unit.toLowerCase()])
})

holds(t, 'so is a duration', [fc.nat(5000), spaces, unitsOf(DURATIONS)], (tenths, space, unit) => {
  const exact = tenths * DURATIONS[unit.toLowerCase()] / 10
  assert.equal(parseDuration(`${tenths / 10}${space}${unit}`), tenths === 0 ? 0 : Math.max(1, Math.round(exact)))
})

holds(t, 'any text is a whole number of bytes or a usage error', [amounts], (text) => {
  const size = attempt(() => parseSize(text)) ?? 0
  assert.ok(Number.isSafeInteger(size) && size >= 0)
})

holds(t, 'any text or number is a time that a timer can wait, or a usage error', [fc.oneof(amounts, fc.double())], (value) => {
  const duration = attempt(() => parseDuration(value)) ?? 0
  assert.ok(Number.isInteger(duration) && duration >= 0 && duration < 2 ** 31)
})

holds(t, 'what a message shows can be typed back', [fc.nat()], (number) => {
  assert.equal(parseDuration(formatDuration(number)), number)
  assert.ok(Math.abs(parseSize(formatSize(number)) - number) <= number / 20)
})

t.test('a doubtful amount is refused, not guessed at', async (t) => {
  for (const text of ['1.000', '1,000', '1.5b', '1.mb', '1.2.3mb', '64m', '-1', '']) t.throws(() => parseSize(text), /is not a size/, text)
  for (const text of ['1.2.3', '1.2.3s', '.', '-1s', '1,5s', '']) t.throws(() => parseDuration(text), /is not a duration/, text)
  t.throws(() => parseDuration('10'), /needs a unit, as in 10s or 10ms/)
  t.throws(() => parseDuration('25d'), /over the limit/)
  t.equal(parseDuration('0'), 0)
})
