// The splitter contract as properties. fast-check finds an input that breaks one, and shrinks it.
import { createContext, Script } from 'node:vm'
import fc from 'fast-check'
import { messageOf } from '../errors.js'

/** @import { CreateSplitter } from './load.js' */

/**
 * Text has one character for each byte.
 * @typedef {{ delimiter: string, blocks: string[] }} Input
 * @typedef {(create: CreateSplitter, input: Input) => void} Rule throws when it is broken
 */

const CALL_TIMEOUT_MS = 2000
const SEARCH_LIMIT_MS = 10_000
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
  const [first, second] = [start(create, input), start(create, input)]
  const outputs = input.blocks.map(block => [first(block), second(block)])
  for (const publisher of [0, 1]) {
    const actual = outputs.map(pair => pair[publisher]).join('')
    if (actual !== expected) throw new Error(`two publishers sent this in turns, and one's splitter delivered ${quote(actual)} in place of ${quote(expected)}`)
  }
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
 * @param {{ seed: number, runs: number }} settings
 * @returns {{ input: Input, problem: string } | undefined} the smallest input found that breaks the rule
 */
export function findBreach (rule, create, { seed, runs }) {
  // Only vm can stop synchronous code that never returns.
  const context = createContext({})
  const script = new Script('attempt()')
  const property = fc.property(inputs, input => {
    context.attempt = () => rule(create, input)
    script.runInContext(context, { timeout: CALL_TIMEOUT_MS })
  })
  const settings = { seed, interruptAfterTimeLimit: SEARCH_LIMIT_MS }
  const random = fc.check(property, { ...settings, numRuns: runs })
  const examples = EACH_FIRST_BYTE.map(input => /** @type {[Input]} */ ([input]))
  const { counterexample, errorInstance } = random.failed ? random : fc.check(property, { ...settings, examples, numRuns: examples.length })
  if (!counterexample) return undefined
  const timedOut = /** @type {NodeJS.ErrnoException} */ (errorInstance)?.code === 'ERR_SCRIPT_EXECUTION_TIMEOUT'
  return { input: counterexample[0], problem: timedOut ? `it did not return in ${CALL_TIMEOUT_MS / 1000} s` : messageOf(errorInstance) }
}

/**
 * @param {CreateSplitter} create
 * @param {Input} input
 * @returns {string[]} what each call delivered
 */
function outputsOf (create, input) {
  return input.blocks.map(start(create, input))
}

/**
 * Makes a splitter, and wraps it in the checks that hold for every call.
 * @param {CreateSplitter} create
 * @param {Input} input
 */
function start (create, { delimiter }) {
  const split = create({ delimiter: delimiter.charCodeAt(0) })
  if (typeof split !== 'function') throw new Error('createSplitter did not return a function')
  /** @type {{ kind: string, buffer: Buffer, text: string }[]} */
  const seen = []

  return (/** @type {string} */ text) => {
    const block = Buffer.from(text, 'latin1')
    seen.push({ kind: 'block', buffer: block, text })
    let output = ''
    const returned = split(block, buffer => {
      if (!Buffer.isBuffer(buffer)) throw new Error(`it delivered a value of type ${typeof buffer} that is not a Buffer`)
      seen.push({ kind: 'delivered buffer', buffer, text: buffer.toString('latin1') })
      output += buffer.toString('latin1')
    })
    if (returned instanceof Promise) {
      returned.catch(() => {})
      throw new Error('split returned a promise, but must be synchronous')
    }
    const changed = seen.find(({ buffer, text }) => buffer.toString('latin1') !== text)
    if (changed) throw new Error(`it changed the ${changed.kind} ${quote(changed.text)}`)
    return output
  }
}

/**
 * As a JavaScript string of bytes, with long runs folded.
 * @param {string} text
 */
export function quote (text) {
  return JSON.stringify(text)
    .replace(/\\u00(..)/g, '\\x$1')
    .replace(/[\x7f-\xff]/g, character => `\\x${character.charCodeAt(0).toString(16)}`)
    .replace(/x{100,}|X{100,}/g, run => `<${run.length} × ${run[0]}>`)
}
