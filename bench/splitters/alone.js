// Times splitters with no sockets.
import { workerData } from 'node:worker_threads'
import { withoutQuery } from '../../lib/secrets.js'
import { casesOf, runRounds } from '../harness/rounds.js'
import { answerTrials, Thread, timePasses, warmUp } from '../harness/thread.js'
import { FILLER } from '../harness/workloads.js'
import { requireSplitter } from './load.js'

const STREAM_SIZE = 512 * 1024
const WARM_UP_SLICE_MS = 25

/** @typedef {{ splitter: string, size: number, blockSize: number, duration: number }} Trial */

/**
 * @param {string[]} splitters @param {{ blocks: number[], sizes: number[], rounds: number, aloneDuration: number }} options
 * @returns {Promise<import('../report/result.js').Section[]>} one for each block size
 */
export async function measureAlone (splitters, { blocks, sizes, rounds, aloneDuration: duration }) {
  const subjects = splitters.map(name => ({ name, thread: new Thread(import.meta.filename, withoutQuery(name)) }))
  const sections = blocks.map(blockSize => ({
    id: `alone-${blockSize}`,
    title: `The splitters alone, on blocks of ${blockSize.toLocaleString('en-US')} bytes`,
    note: 'A block is what one read from a socket gives. Here there are no sockets, and the pieces are only counted. raw is left out, since it does no work to time.',
    xLabel: 'line size (bytes)',
    columns: ['nanosecondsPerLine', 'nanosecondsPerBlock', 'piecesPerLine'],
    graphs: [{ metric: 'nanosecondsPerLine' }],
    rows: casesOf(sizes, subjects, ({ name, thread }, size) => thread.run(/** @type {Trial} */ ({ splitter: name, size, blockSize, duration })))
  }))
  try {
    for (const { rows } of sections) {
      for (const size of sizes) await runRounds(rows.filter(row => row.x === size), rounds)
    }
  } finally {
    await Promise.all(subjects.map(({ thread }) => thread.stop()))
  }
  return sections.filter(({ rows }) => rows.length > 0)
}

/** @param {Trial} trial @returns {Promise<() => Promise<import('../report/result.js').Figures>>} times the warm splitter */
async function prepare ({ splitter, size, blockSize, duration }) {
  const lines = Math.ceil(STREAM_SIZE / size)
  // It starts in mid-line, or round sizes would end every block at a line's end and leave no tail to carry.
  const stream = Buffer.alloc(lines * size, '\n'.padStart(Math.ceil(size / 2), FILLER).padEnd(size, FILLER))
  const blocks = Array.from({ length: Math.ceil(stream.length / blockSize) }, (_, index) => stream.subarray(index * blockSize, (index + 1) * blockSize))
  const split = (await requireSplitter(splitter))({ delimiter: 0x0a, peer: 'none' })
  // Reading the clock costs as much as a fast splitter's pass over a few large blocks, so those are repeated.
  const repeats = Math.ceil(32 / blocks.length)

  function pass () {
    pieces = 0
    for (let repeat = 0; repeat < repeats; repeat++) {
      for (const block of blocks) split(block, deliver)
    }
  }

  await warmUp(pass, WARM_UP_SLICE_MS)
  return async () => {
    const nanosecondsPerLine = 1e9 * await timePasses(pass, duration) / (repeats * lines)
    return { nanosecondsPerLine, nanosecondsPerBlock: nanosecondsPerLine * blockSize / size, piecesPerLine: pieces / (repeats * lines) }
  }
}

let pieces = 0
// Keeping the piece stops the compiler from leaving it out.
const latest = [Buffer.alloc(0)]

/** @param {any} piece */
function deliver (piece) {
  pieces++
  latest[0] = piece
}

if (workerData === import.meta.filename) {
  /** @type {Record<string, ReturnType<typeof prepare>>} */
  const timers = {}
  answerTrials(async trial => (await (timers[JSON.stringify(trial)] ??= prepare(trial)))())
}
