import { once } from 'node:events'
import { Worker } from 'node:worker_threads'
import { BenchError, messageOf } from './errors.js'

const PATIENCE_MS = 20_000

/**
 * Runs a file in a thread of its own, until it posts its figures.
 * @param {string} file
 * @param {{ duration: number }} trial its `workerData`
 * @param {string} name of what is timed, for an error
 * @returns {Promise<import('../report/result.js').Figures>}
 */
export async function inThread (file, trial, name) {
  const worker = new Worker(file, { workerData: trial })
  const signal = AbortSignal.timeout(Math.ceil(2 * trial.duration) + PATIENCE_MS)
  try {
    const [figures] = await once(worker, 'message', { signal })
    return figures
  } catch (error) {
    throw new BenchError(`${name} ${signal.aborted ? 'did not return' : `failed: ${messageOf(error)}`}`)
  } finally {
    await worker.terminate()
  }
}
