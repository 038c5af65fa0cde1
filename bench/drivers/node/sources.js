// What publishers write: plain lines, stamped lines or numbered lines.
import { crc32 } from 'node:zlib'
import { FILLER } from '../../harness/workloads.js'
import { readLines } from './file.js'
import { numberedLine } from './verify.js'
import { stamp, STAMP_SIZE } from './stamps.js'

/** @import { Protocol } from '../protocols/index.js' */
/** @import { Workload } from '../../harness/workloads.js' */

/**
 * @typedef {object} Write
 * @property {Buffer} bytes
 * @property {number} lines how many it completes
 * @property {number} lineBytes their size as lines
 * @property {number} deliveredBytes their size as a subscriber receives them
 */

/**
 * @typedef {object} Source
 * @property {string} example a typical line
 * @property {(publisher: number, due: number) => Write} next
 * @property {(publisher: number) => Write | undefined} [last] what a publisher still owes at the end
 */

/** @param {Workload} workload @param {Protocol} protocol @returns {Source} */
export function createSource (workload, protocol) {
  if (workload.verify) return cutSource(workload)

  const { file, size, rate, linesPerWrite } = workload
  const lines = file ? readLines(file) : [''.padEnd(size - 1 - (rate ? STAMP_SIZE : 0), FILLER)]
  const example = lines[0]
  let position = 0
  const nextLines = () => Array.from({ length: linesPerWrite }, () => lines[position++ % lines.length])

  if (rate) return { example, next: (_, due) => frame(nextLines().map(line => line + stamp(due)), protocol) }

  // Framed ahead of time, to keep that work out of the run.
  const writes = Array.from({ length: Math.ceil(lines.length / linesPerWrite) }, () => frame(nextLines(), protocol))
  let count = 0
  return { example, next: () => writes[count++ % writes.length] }
}

/** @param {string[]} lines @param {Protocol} protocol @returns {Write} */
export function frame (lines, protocol) {
  let text = ''
  let lineBytes = 0
  let deliveredBytes = 0
  for (const line of lines) {
    const { publishHead, deliveryHead, tail } = protocol.envelope(line.length)
    text += publishHead + line + tail
    lineBytes += line.length + 1
    deliveredBytes += deliveryHead.length + line.length + tail.length
  }
  return { bytes: Buffer.from(text, 'latin1'), lines: lines.length, lineBytes, deliveredBytes }
}

/**
 * Every write ends inside a line, whose rest waits for that publisher's next write.
 * Two halves sent back to back would nearly always be read as one.
 * @param {Workload} workload @returns {Source}
 */
function cutSource ({ publishers, size, linesPerWrite, seed = 1 }) {
  const states = Array.from({ length: publishers }, () => ({ sequence: 0, rest: '' }))

  /** @param {string} text */
  function toWrite (text) {
    const lines = text.split('\n').length - 1
    return { bytes: Buffer.from(text, 'latin1'), lines, lineBytes: lines * size, deliveredBytes: lines * size }
  }

  return {
    example: FILLER,
    next (publisher) {
      const state = states[publisher]
      let text = state.rest
      for (let count = 0; count < linesPerWrite; count++) text += numberedLine(publisher, state.sequence++, size) + '\n'
      const held = 1 + crc32(`${seed} ${publisher} ${state.sequence}`) % (size - 1)
      state.rest = text.slice(-held)
      return toWrite(text.slice(0, -held))
    },
    last: publisher => states[publisher].rest ? toWrite(states[publisher].rest) : undefined
  }
}
