import assert from 'node:assert/strict'
import fc from 'fast-check'

const RUNS = Number(process.env.FUZZ_RUNS ?? 200)
const SEED = Number(process.env.FUZZ_SEED ?? 1)

export const SECRET = 'hunter2'

/** Checks a property for FUZZ_RUNS cases from FUZZ_SEED. The predicate throws if it does not hold. */
export function holds (t, name, arbitraries, predicate) {
  t.test(name, async (t) => {
    t.setTimeout(0)
    const property = fc.asyncProperty(...arbitraries, async (...values) => { await predicate(...values) })
    await t.resolves(fc.assert(property, { numRuns: RUNS, seed: SEED, includeErrorInReport: true }), `${RUNS} cases`)
  })
}

/** Text made mostly of a grammar's own pieces, which gets much further into a parser than noise does. */
export function soup (...pieces) {
  const noise = fc.oneof(fc.constantFrom(' ', '\n', '\r', '\0', '\ufeff'), fc.string({ unit: 'binary', maxLength: 2 }))
  const piece = fc.oneof({ weight: 8, arbitrary: fc.constantFrom(...pieces) }, noise)
  return fc.array(piece, { maxLength: 10 }).map((parts) => parts.join(''))
}

/** Returns what `parse` does, or nothing after a usage error in one line with no secret. Anything else throws. */
export function attempt (parse) {
  try {
    return parse()
  } catch (error) {
    if (error.code !== 'ERR_PUBSUB_USAGE') throw error
    assert.doesNotMatch(error.message, /\n/)
    // A parser's own crash would otherwise pass for a usage error once an option's name is put before it.
    assert.doesNotMatch(error.message, /Cannot read prop|is not a function|is not iterable/)
    assert.ok(!error.message.includes(SECRET), error.message)
  }
}

export const cuts = fc.array(fc.nat(), { maxLength: 6 })

/** Cuts bytes into blocks, none of them empty. */
export function blocksOf (bytes, places) {
  const ends = [...places.map((place) => place % (bytes.length + 1)), bytes.length].sort((a, b) => a - b)
  return ends.map((end, index) => bytes.subarray(ends[index - 1] ?? 0, end)).filter((block) => block.length > 0)
}
