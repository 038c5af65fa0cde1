// Both ends of a SubscriberGroup that lives in another thread.
import { parentPort, Worker, workerData } from 'node:worker_threads'
import { SubscriberGroup } from './subscribers.js'

/** @typedef {'connect' | 'endWarmUp' | 'report'} Method */

/**
 * @param {import('./subscribers.js').GroupSettings} settings
 * @param {(progress: import('./subscribers.js').Progress) => void} onProgress
 * @returns {Pick<SubscriberGroup, Method>}
 */
export function groupInThread (settings, onProgress) {
  const worker = new Worker(import.meta.filename, { workerData: settings })
  /** @type {(result: any) => void} */
  let answer
  worker.on('message', ({ progress, result }) => progress ? onProgress(progress) : answer(result))

  /** @param {Method} method */
  const remote = method => () => new Promise(resolve => {
    answer = resolve
    worker.postMessage(method)
  })
  return { connect: remote('connect'), endWarmUp: remote('endWarmUp'), report: remote('report') }
}

if (parentPort) {
  const port = parentPort
  const group = new SubscriberGroup(workerData, progress => port.postMessage({ progress }))
  port.on('message', async (/** @type {Method} */ method) => port.postMessage({ result: await group[method]() }))
}
