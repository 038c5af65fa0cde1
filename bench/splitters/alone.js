// Times a splitter with no sockets. Each run has a thread of its own, so that
// what V8 learned from one splitter cannot speed up or slow down the next.
import { parentPort, workerData } from 'node:worker_threads'
import { withoutQuery } from '../../lib/secrets.js'
import { inThread } from '../harness/thread.js'
import { FILLER } from '../harness/workloads.js'
import { requireSplitter } from './load.js'

const STREAM_SIZE = 512 * 1024

/** @typedef {{ splitter: string, size: number, blockSize: number, duration: number }} Trial */

/**
 * @param {Trial} trial
 * @returns {Promise<import('../report/result.js').Figures>}
 */
export function timeAlone (trial) {
  return inThread(import.meta.filename, trial, withoutQuery(trial.splitter))
}

/** @param {Trial} trial */
async function measure ({ splitter, size, blockSize, duration }) {
  const lines = Math.ceil(STREAM_SIZE / size)
  // It starts in mid-line, or round sizes would end every block at a line's end and leave no tail to carry.
  const stream = Buffer.alloc(lines * size, '\n'.padStart(Math.ceil(size / 2), FILLER).padEnd(size, FILLER))
  const blocks = Array.from({ length: Math.ceil(stream.length / blockSize) }, (_, index) => stream.subarray(index * blockSize, (index + 1) * blockSize))
  const split = (await requireSplitter(splitter))({ delimiter: '\n'.charCodeAt(0), peer: 'none' })

  // Using each delivery keeps the compiler from leaving it out.
  let delivered = 0
  const deliver = (/** @type {Buffer} */ buffer) => { delivered += buffer.length }

  /** @param {number} milliseconds */
  function splitFor (milliseconds) {
    const start = performance.now()
    let passes = 0
    delivered = 0
    do {
      for (const block of blocks) split(block, deliver)
      passes++
    } while (performance.now() - start < milliseconds)
    const seconds = (performance.now() - start) / 1000
    return { nanosecondsPerLine: 1e9 * seconds / (passes * lines), megabytesPerSecond: delivered / 1e6 / seconds }
  }

  splitFor(duration / 2)
  return splitFor(duration)
}

if (parentPort) parentPort.postMessage(await measure(workerData))
