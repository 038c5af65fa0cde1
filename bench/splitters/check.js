import { readFileSync } from 'node:fs'
import { BenchError, messageOf } from '../harness/errors.js'
import { atLeast, count, defineCommand, option } from '../harness/options.js'
import { findLengthPrefix, MUST_BE_DELIMITED } from './fit.js'
import { requireSplitter } from './load.js'
import { quote, shorten } from './trial.js'

/**
 * @import { CustomSplitter } from '../../lib/public.js'
 * @import { Breach } from './trial.js'
 */

/**
 * @typedef {object} Check
 * @property {string} promise
 * @property {() => Breach | undefined | Promise<Breach | undefined>} find
 * @property {string} [remedy]
 * @property {boolean} [comparesRuns]
 * @property {boolean} [isOptional]
 */

const LONGEST_LINE = 320

export default defineCommand({
  usage: 'check <splitter>',
  describe: 'test a splitter against the contract, and show the smallest input that breaks it',
  method: `
    It takes a splitter's name or path, feeds it generated blocks with each delimiter, and shrinks the first input that
    breaks a rule. It prints each rule as it goes. Besides the contract in docs/splitters.md, a splitter must keep
    publishers apart, deliver the same wherever the blocks are cut, and deliver something.

    It does not check how much memory a splitter keeps. It recognizes a held record by a word of it that comes out
    later, so it cannot follow a record that is encoded.`,
  options: {
    exact: { type: 'boolean', describe: 'also fail if it drops or rewrites lines' },
    varies: { type: 'boolean', describe: 'its output depends on time, chance or other publishers: do not compare two runs' },
    sample: option('sample', path => readFileSync(path, 'latin1'), 'a file of lines like those that it is meant for'),
    runs: option('runs', count, 'inputs to try for each rule', '1000'),
    seed: option('seed', atLeast(0), 'decides the inputs', '1')
  },

  async run (options) {
    const create = await requireSplitter(String(options.splitter))
    const checks = await listChecks(create, options)
    const hasPassed = await runChecks(checks, options.varies).catch(error => {
      throw new BenchError(`the splitter failed on a sample: ${oneLine(messageOf(error))}`)
    })
    // The splitter may have left timers running.
    process.stdout.write('', () => process.exit(hasPassed ? 0 : 1))
  }
})

/**
 * @param {CustomSplitter} create
 * @param {{ exact?: boolean, sample?: string, runs: number, seed: number }} options
 * @returns {Promise<Check[]>}
 */
async function listChecks (create, { exact, sample, runs, seed }) {
  // Loaded late, so that the other commands do not wait for fast-check.
  const { deliversWholeLines, findBreach, ignoresCuts, keepsBytes, keepsNoBlock, keepsPublishersApart } = await import('./contract.js')
  const { findHeldLine, findLateDelivery, findSilence, makeSamples } = await import('./losses.js')
  const samples = makeSamples(sample)
  const search = (/** @type {typeof keepsBytes} */ rule) => () => findBreach(rule, create, { seed, runs, samples })

  const claim = { promise: 'keeps no block, as it declares', find: search(keepsNoBlock), comparesRuns: true, remedy: 'Copy what it keeps, or remove keepsBlocks.' }
  return [
    { promise: 'reads delimited input, which is all that the server takes', find: () => findLengthPrefix(create), remedy: MUST_BE_DELIMITED },
    { promise: 'delivers whole lines in Buffers, at once, and changes no buffer', find: search(deliversWholeLines) },
    { promise: 'delivers only during a call', find: () => findLateDelivery(create, samples), remedy: 'Deliver it in the next call of split, or in split.end.' },
    { promise: 'delivers something', find: () => findSilence(create, samples), remedy: 'If it keeps only certain lines, give it some with --sample FILE. Its input must be delimited, not length-prefixed.' },
    { promise: 'holds no line back at the end', find: () => findHeldLine(create, samples), remedy: 'Deliver what it holds in split.end(deliver).' },
    { promise: 'keeps publishers apart', find: search(keepsPublishersApart), comparesRuns: true },
    { promise: 'delivers the same wherever the blocks are cut', find: search(ignoresCuts), comparesRuns: true },
    ...create.keepsBlocks === false ? [claim] : [],
    { promise: 'keeps every byte', find: search(keepsBytes), isOptional: !exact }
  ]
}

/** @param {Check[]} checks @param {boolean} [varies] @returns {Promise<boolean>} whether it passed */
async function runChecks (checks, varies) {
  for (const { promise, find, remedy, comparesRuns, isOptional } of checks) {
    const isSkipped = comparesRuns && varies
    const breach = isSkipped ? undefined : await find()
    if (!breach) {
      console.log(`${isSkipped ? 'skip' : 'ok  '}  ${promise}`)
      continue
    }
    console.log(isOptional ? 'note  it drops or rewrites lines, which the contract allows (--exact does not)' : `FAIL  ${promise}`)
    console.log(`      delimiter: ${quote(breach.input.delimiter)}`)
    console.log(`      blocks:    ${oneLine(breach.input.blocks.map(quote).join(', '))}`)
    console.log(`      problem:   ${oneLine(breach.problem)}`)
    if (isOptional) continue
    if (remedy) console.log(`      ${remedy}`)
    if (comparesRuns) console.log('      If its output is meant to differ from run to run, add --varies.')
    return false
  }
  return true
}

/** @param {string} text */
function oneLine (text) {
  return shorten(text.replace(/[\r\n]+/g, ' '), LONGEST_LINE)
}
