// The ways to lose lines that random bytes do not show. These rules run on samples that look like real feeds.
import { syncBuiltinESMExports } from 'node:module'
import { mock } from 'node:test'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { messageOf } from '../harness/errors.js'
import { outputsOf, quote, Trial, withTimeLimit } from './trial.js'

/**
 * @import { CreateSplitter } from '../../lib/public.js'
 * @import { Breach, Input } from './trial.js'
 */

const SAMPLE_LINES = 1100
const EARLY_ENDS = [1, 2, 3, 4, 5, 10]
// A timer may set the one that delivers.
const TIMER_ROUNDS = 5

/** @type {((id: number) => string)[]} */
const SHAPES = [
  id => `line ${id}`,
  id => `{"level":"error","id":${id}}`,
  id => `2024-05-01T10:00:00.000Z ERROR request ${id} failed`,
  id => `[2024-05-01 10:00:00] INFO request ${id}`,
  id => id % 2 ? `    at run (app.js:${id})` : `Error: request ${id} failed`,
  id => `<11>May  1 10:00:00 host app: request ${id} failed`,
  id => `$GPTXT,01,01,02,${id}*00\r`
]

/**
 * @param {string} [text] of the user's own feed
 * @returns {Input[]} each with one line to a block
 */
export function makeSamples (text) {
  const samples = SHAPES.map(shape => ({ delimiter: '\n', blocks: Array.from({ length: SAMPLE_LINES }, (_, index) => `${shape(10_000 + index)}\n`) }))
  if (!text) return samples
  const delimiter = ['\n', '\r', '\0'].find(end => text.includes(end)) ?? '\n'
  const lines = (text.endsWith(delimiter) ? text.slice(0, -1) : text).split(delimiter, SAMPLE_LINES)
  return [{ delimiter, blocks: lines.map(line => line + delimiter) }, ...samples]
}

/**
 * Its timers run on a mock clock, so that one of any length fires at once.
 * @param {CreateSplitter} create @param {Input[]} samples @returns {Promise<Breach | undefined>}
 */
export async function findLateDelivery (create, samples) {
  mock.timers.enable({ apis: ['setTimeout', 'setInterval', 'Date'], now: Date.now() })
  syncBuiltinESMExports()
  try {
    for (const { delimiter, blocks: [first, second = first] } of samples) {
      for (const blocks of [[first], [first, second], [first.slice(0, -1) || first]]) {
        const input = { delimiter, blocks }
        const problem = await awaitLateDelivery(create, input).catch(messageOf)
        if (problem) return { input, problem }
      }
    }
  } finally {
    mock.timers.reset()
    syncBuiltinESMExports()
  }
}

/** @param {CreateSplitter} create @param {Input} input */
async function awaitLateDelivery (create, input) {
  const trial = new Trial(create, input)
  withTimeLimit(() => input.blocks.forEach(block => trial.split(block)))
  for (let round = 0; round < TIMER_ROUNDS; round++) {
    await nextTurn()
    withTimeLimit(() => mock.timers.tick(10 ** (round + 1)))
  }
  trial.end()
  await nextTurn()
  if (trial.late !== undefined) return `it delivered ${quote(trial.late)} after split had returned, for which the server disconnects the publisher`
}

/**
 * A line is held, not dropped, if it comes out during a later call. It must then come out at an end too.
 * @param {CreateSplitter} create @param {Input[]} samples
 */
export function findHeldLine (create, samples) {
  for (const { delimiter, blocks } of samples) {
    const outputs = withTimeLimit(() => outputsOf(create, { delimiter, blocks }))
    for (const count of EARLY_ENDS.filter(count => count < blocks.length)) {
      const [last, input] = [blocks[count - 1], { delimiter, blocks: blocks.slice(0, count) }]
      const others = blocks.toSpliced(count - 1, 1).join('')
      const [before, after] = [outputs.slice(0, count).join(''), outputs.slice(count).join('')]
      // A word that only this line has is likely to survive its being rewritten.
      const mark = last.match(/\w{4,}/g)?.find(word => !others.includes(word) && !before.includes(word) && after.includes(word))
      // A header, such as a CSV's, is repeated in later lines, and is no record of its own.
      if (!mark || outputs.filter(output => output.includes(mark)).length > 1) continue
      if (withTimeLimit(() => outputsOf(create, input)).join('').includes(mark)) continue
      return { input, problem: `it holds ${quote(last)} until more lines come, and loses it if the publisher ends first` }
    }
  }
}

/** @param {CreateSplitter} create @param {Input[]} samples */
export function findSilence (create, samples) {
  if (samples.some(sample => withTimeLimit(() => outputsOf(create, sample)).some(Boolean))) return undefined
  return { input: samples[0], problem: 'it delivered nothing for any sample' }
}
