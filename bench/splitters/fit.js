// Whether a splitter suits the server and the drivers, found by trying it on a few blocks.
import { UsageError } from '../harness/errors.js'
import { FILLER } from '../harness/workloads.js'
import { numberedLine } from '../drivers/node/verify.js'
import { outputsOf, quote, withTimeLimit } from './trial.js'

/** @import { CreateSplitter } from '../../lib/public.js' */

export const MUST_BE_DELIMITED = 'Input must be delimited: the server counts the bytes between delimiters, and drops them at --max-line. Convert length-prefixed records to lines before they reach it.'

const RECORD = '"a record"..'
// Its length in 1, 2, 4 and 8 bytes of either order, with and without those bytes, and in decimal.
const PREFIXES = [
  ...[1, 2, 4, 8].flatMap(width => [0, width].flatMap(own => {
    const length = String.fromCharCode(RECORD.length + own)
    return [length.padStart(width, '\0'), length.padEnd(width, '\0')]
  })),
  ...[' ', ':'].map(separator => RECORD.length + separator)
]

/** @param {CreateSplitter} create @returns {import('./trial.js').Breach | undefined} */
export function findLengthPrefix (create) {
  for (const prefix of PREFIXES) {
    const input = { delimiter: '\n', blocks: [prefix + RECORD + (prefix.endsWith(':') ? ',' : '')] }
    const [output] = tryOutputsOf(create, input) ?? []
    if (output?.endsWith('\n')) return { input, problem: `it delivered ${quote(output)} before any delimiter had come` }
  }
}

/**
 * The drivers know that a line has arrived by counting its bytes.
 * @param {string} name @param {CreateSplitter} create @param {number[]} sizes
 * @returns {string | undefined} why they cannot follow this splitter, which may well be correct
 */
export function whyUncountable (name, create, sizes) {
  if (findLengthPrefix(create)) throw new UsageError(`${name} reads length-prefixed records. ${MUST_BE_DELIMITED}`)
  const blocks = [...sizes.map(size => ''.padEnd(size - 1, FILLER)), numberedLine(0, 0, 128)].map(line => `${line}\n`)
  const isChanged = tryOutputsOf(create, { delimiter: '\n', blocks })?.some((output, index) => output !== (blocks[index] ?? ''))
  if (isChanged) return 'it holds, drops or rewrites lines, which the contract allows but the drivers cannot count; node bench check tests it'
}

/**
 * How often it calls `deliver`, when each block is one write of the workload.
 * @param {CreateSplitter} create @param {import('../harness/workloads.js').Workload} workload
 */
export function piecesPerLine (create, { size, linesPerWrite }) {
  let pieces = 0
  create({ delimiter: 0x0a, peer: 'none' })(Buffer.alloc(size * linesPerWrite, '\n'.padStart(size, FILLER)), () => { pieces++ })
  return pieces / linesPerWrite
}

/** @param {CreateSplitter} create @param {import('./trial.js').Input} input */
function tryOutputsOf (create, input) {
  try {
    return withTimeLimit(() => outputsOf(create, input))
  } catch {
    // That is another fault, which the other rules and the verifying run report.
  }
}
