// The splitter contract as properties. fast-check finds an input that breaks one, and shrinks it.
import fc from 'fast-check'
import { messageOf } from '../harness/errors.js'
import { outputsOf, quote, Trial, withTimeLimit } from './trial.js'

/**
 * @import { CreateSplitter } from '../../lib/public.js'
 * @import { Breach, Input } from './trial.js'
 */

/** @typedef {(create: CreateSplitter, input: Input) => void} Rule throws when it is broken */

const SEARCH_LIMIT_MS = 10_000
const SAMPLE_LINES = 100
const LONG = 'x'.repeat(70_000)
const END = null

// In order of simplicity, as shrinking moves towards the first. Halves of UTF-8 characters are among them.
const common = fc.constantFrom('a', END, 'b', END, '\r', '\n', '\0', ' ', '\xff', '\xc3', '\xa9', '\xef\xbb\xbf')
const anyByte = fc.nat(255).map(byte => String.fromCharCode(byte))
const piece = fc.oneof({ withCrossShrink: true }, { arbitrary: common, weight: 200 }, { arbitrary: anyByte, weight: 50 }, { arbitrary: fc.constant(LONG), weight: 1 })
const inputs = fc
  .tuple(fc.constantFrom('\n', '\r', '\0'), fc.array(fc.array(piece, { minLength: 1 }), { minLength: 1 }))
  .map(([delimiter, blocks]) => ({ delimiter, blocks: blocks.map(pieces => pieces.map(text => text ?? delimiter).join('')) }))

// Chance would seldom start a line with the very byte that a splitter looks for.
const EACH_FIRST_BYTE = Array.from({ length: 256 }, (_, byte) => ({ delimiter: '\n', blocks: [`${String.fromCharCode(byte)}\n`] }))

/** @type {Rule} */
export function deliversWholeLines (create, input) {
  for (const output of outputsOf(create, input)) {
    if (output !== '' && !output.endsWith(input.delimiter)) throw new Error(`one call delivered ${quote(output)}, which is not whole lines`)
  }
}

/** @type {Rule} */
export function ignoresCuts (create, input) {
  const { delimiter } = input
  const lines = input.blocks.join('').split(delimiter).slice(0, -1).map(line => line + delimiter)
  const expected = outputsOf(create, { delimiter, blocks: lines }).join('')
  const actual = outputsOf(create, input).join('')
  if (actual !== expected) throw new Error(`it delivered ${quote(actual)}, but ${quote(expected)} when given the same lines one to a block`)
}

/** @type {Rule} */
export function keepsPublishersApart (create, input) {
  const expected = outputsOf(create, input).join('')
  const trials = [new Trial(create, input), new Trial(create, input)]
  const outputs = [...input.blocks.map(block => trials.map(trial => trial.split(block))), trials.map(trial => trial.end())]
  for (const publisher of [0, 1]) {
    const actual = outputs.map(pair => pair[publisher]).join('')
    if (actual !== expected) throw new Error(`two publishers sent this in turns, and one's splitter delivered ${quote(actual)} in place of ${quote(expected)}`)
  }
}

/** @type {Rule} */
export function keepsNoBlock (create, input) {
  const expected = outputsOf(create, input).join('')
  const actual = outputsOf(create, input, { reusesBlocks: true }).join('')
  if (actual !== expected) throw new Error(`with each block written over after its call, it delivered ${quote(actual)} in place of ${quote(expected)}`)
}

/** @type {Rule} */
export function keepsBytes (create, input) {
  const text = input.blocks.join('')
  const expected = text.slice(0, text.lastIndexOf(input.delimiter) + 1)
  const actual = outputsOf(create, input).join('')
  if (actual !== expected) throw new Error(`it delivered ${quote(actual)} in place of ${quote(expected)}`)
}

/**
 * @param {Rule} rule
 * @param {CreateSplitter} create
 * @param {{ seed: number, runs: number, samples?: Input[] }} settings
 * @returns {Breach | undefined} the smallest input found that breaks the rule
 */
export function findBreach (rule, create, { seed, runs, samples = [] }) {
  const property = fc.property(inputs, input => withTimeLimit(() => rule(create, input)))
  const settings = { seed, interruptAfterTimeLimit: SEARCH_LIMIT_MS }
  const random = fc.check(property, { ...settings, numRuns: runs })
  const examples = [...EACH_FIRST_BYTE, ...samples.flatMap(waysToCut)].map(input => /** @type {[Input]} */ ([input]))
  const { counterexample, errorInstance } = random.failed ? random : fc.check(property, { ...settings, examples, numRuns: examples.length })
  return counterexample ? { input: counterexample[0], problem: messageOf(errorInstance) } : undefined
}

/**
 * @param {Input} sample one line to a block
 * @returns {Input[]} its first lines as they are, in one block, and each in two halves
 */
function waysToCut ({ delimiter, blocks }) {
  const lines = blocks.slice(0, SAMPLE_LINES)
  const halves = lines.flatMap(line => [line.slice(0, line.length >> 1), line.slice(line.length >> 1)]).filter(Boolean)
  return [lines, [lines.join('')], halves].map(blocks => ({ delimiter, blocks }))
}
