// Numbered lines, and the account of them in the stores at both ends of a relay.
import { closeSync, openSync, readdirSync, readFileSync, readSync, statSync } from 'node:fs'
import { join } from 'node:path'

const LINE_SIZE = 128
const DIGITS = 15

/** The number fills the line, so that parts of two lines do not make a third. @param {number} number */
export const lineOf = number => `${Array(LINE_SIZE / (DIGITS + 1)).fill(String(number).padStart(DIGITS, '0')).join(' ')}\n`

/** @param {string} folder */
const filesOf = folder => readdirSync(folder).filter(name => name.endsWith('.log')).sort().map(name => join(folder, name))

/** Whole lines in a store. @param {string} folder */
export const countLines = folder => Math.floor(filesOf(folder).reduce((sum, file) => sum + statSync(file).size, 0) / LINE_SIZE)

/** @param {string} folder @param {string} line */
export function endsWith (folder, line) {
  const file = filesOf(folder).findLast(file => statSync(file).size >= line.length)
  if (!file) return false
  const [descriptor, tail] = [openSync(file, 'r'), Buffer.alloc(line.length)]
  readSync(descriptor, tail, { position: statSync(file).size - line.length })
  closeSync(descriptor)
  return tail.toString() === line
}

/** @param {string} folder @returns {Generator<string>} with their delimiters */
export function * linesOf (folder) {
  for (const file of filesOf(folder)) {
    const bytes = readFileSync(file)
    for (let start = 0, end; start < bytes.length; start = end) {
      end = bytes.indexOf('\n', start) + 1 || bytes.length
      yield bytes.toString('latin1', start, end)
    }
  }
}

/**
 * @typedef {object} History
 * @property {number} published lines, numbered from 0
 * @property {[number, number][]} atRisk for each kill -9 of the sender, the range of lines that it may not have written
 * @property {number[]} rewinds for each kill -9 of the receiver, the lines that it had stored. Only there may it go back.
 */

/** @param {Iterable<string>} sent @param {Iterable<string>} received @param {History} history */
export function audit (sent, received, { published, atRisk, rewinds }) {
  const [sender, receiver] = [scan(sent, published, []), scan(received, published, rewinds)]
  let [missing, unwritten] = [0, 0]
  for (let number = 0; number < published; number++) {
    if (sender.has[number] && receiver.has[number]) continue
    if (!sender.has[number] && atRisk.some(([first, end]) => number >= first && number < end)) unwritten++
    else missing++
  }
  return {
    faults: { missing, torn: sender.torn + receiver.torn, 'repeated or reordered': sender.backwards + receiver.backwards },
    allowed: { 'unwritten at kill -9 of the sender': unwritten, 'repeated after kill -9 of the receiver': receiver.repeated }
  }
}

/** @param {Iterable<string>} lines @param {number} published @param {number[]} rewinds */
function scan (lines, published, rewinds) {
  const found = { has: new Uint8Array(published), torn: 0, backwards: 0, repeated: 0 }
  let [index, previous, highest] = [0, -1, -1]
  for (const line of lines) {
    const number = parseInt(line)
    if (number < published && line === lineOf(number)) {
      const wentBack = number <= previous && !rewinds.includes(index)
      const isLate = number < highest && !found.has[number]
      if (wentBack || isLate) found.backwards++
      else found.repeated += found.has[number]
      found.has[number] = 1
      previous = number
      highest = Math.max(highest, number)
    } else found.torn++
    index++
  }
  return found
}
