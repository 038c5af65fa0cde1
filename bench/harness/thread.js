// Times code with no sockets. Each subject has a thread of its own, so that what V8 learned from one cannot speed up
// or slow down the next.
import { once } from 'node:events'
import { parentPort, Worker } from 'node:worker_threads'
import { BenchError, messageOf } from './errors.js'

/** @import { Figures } from '../report/result.js' */

const PATIENCE_MS = 20_000
// A warm-up ends when this many slices in a row are no faster than the best before them by this factor.
const STEADY_SLICES = 3
const STEADY_FACTOR = 0.9

export class Thread {
  #worker
  #name
  #failure = new AbortController()

  /** @param {string} file calls `answerTrials` @param {string} name of what is timed, for an error */
  constructor (file, name) {
    this.#worker = new Worker(file, { workerData: file })
    this.#name = name
    this.#worker.on('error', error => this.#failure.abort(`failed: ${messageOf(error)}`))
  }

  /** @param {{ duration: number }} trial @returns {Promise<Figures>} */
  async run (trial) {
    const { signal } = this.#failure
    const timer = setTimeout(() => this.#failure.abort('did not return'), 20 * trial.duration + PATIENCE_MS)
    this.#worker.postMessage(trial)
    const [figures] = await once(this.#worker, 'message', { signal }).catch(() => []).finally(() => clearTimeout(timer))
    if (signal.aborted) throw new BenchError(`${this.#name} ${signal.reason}`)
    return figures
  }

  stop () {
    return this.#worker.terminate()
  }
}

/** @param {(trial: any) => Promise<Figures>} measure */
export function answerTrials (measure) {
  parentPort?.on('message', async trial => parentPort?.postMessage(await measure(trial)))
}

/**
 * Repeats a pass for `duration` milliseconds of CPU time. That is of all threads, so the collector's helpers count too.
 * @param {() => unknown} pass @param {number} duration @returns {Promise<number>} the seconds that one took
 */
export async function timePasses (pass, duration) {
  const start = process.cpuUsage()
  for (let passes = 1; ; passes++) {
    await pass()
    const { user, system } = process.cpuUsage(start)
    if (user + system >= 1000 * duration) return (user + system) / 1e6 / passes
  }
}

/**
 * Repeats a pass until it has stopped getting faster, which takes compiled code and a heap that has grown to its size.
 * @param {() => unknown} pass @param {number} slice milliseconds
 */
export async function warmUp (pass, slice) {
  for (let best = Infinity, steady = 0; steady < STEADY_SLICES;) {
    const seconds = await timePasses(pass, slice)
    steady = seconds < STEADY_FACTOR * best ? 0 : steady + 1
    best = Math.min(best, seconds)
  }
}
