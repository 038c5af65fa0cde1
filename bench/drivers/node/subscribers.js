import hdr from 'hdr-histogram-js'
import { PROTOCOLS } from '../protocols/index.js'
import { createComparer } from './compare.js'
import { connectAll, failOnClose } from './connect.js'
import { Verifier } from './verify.js'
import { createHistogram, createStampReader } from './stamps.js'

/**
 * @typedef {object} GroupSettings
 * @property {import('../index.js').Job} job
 * @property {number} count of subscribers
 * @property {{ probe: string, start: string }} markers
 */

/**
 * @typedef {object} Progress
 * @property {number} probed subscribers that have received a probe
 * @property {number} started subscribers that have received the start marker
 * @property {number} bytes received since then, by all of them
 * @property {number} slowest the least received by one
 * @property {number} intact lines, when verifying
 */

/** @returns {Progress} */
export function noProgress () {
  return { probed: 0, started: 0, bytes: 0, slowest: 0, intact: 0 }
}

/** The subscribers of one thread. */
export class SubscriberGroup {
  #settings
  #onProgress
  #subscribers
  #latency = createHistogram()
  #isProgressDue = false

  /**
   * @param {GroupSettings} settings
   * @param {(progress: Progress) => void} onProgress called after each loop turn in which something arrived
   */
  constructor (settings, onProgress) {
    const { workload } = settings.job
    this.#settings = settings
    this.#onProgress = onProgress
    this.#subscribers = Array.from({ length: settings.count }, () => ({
      preamble: '',
      isProbed: false,
      isStarted: false,
      bytes: 0,
      verifier: workload.verify ? new Verifier(workload.size) : undefined,
      compare: workload.compare ? createComparer(workload.size) : undefined,
      readStamps: workload.rate ? createStampReader(this.#latency) : undefined
    }))
  }

  async connect () {
    const { job, markers } = this.#settings
    const protocol = PROTOCOLS[job.protocol]
    const start = markers.start + protocol.envelope(0).tail
    const clients = this.#subscribers.map(subscriber => ({
      onClose: failOnClose('subscriber'),
      onBytes: (/** @type {Buffer} */ bytes, /** @type {number} */ length) => {
        if (subscriber.isStarted) {
          subscriber.bytes += length
          subscriber.verifier?.read(bytes.subarray(0, length))
          subscriber.compare?.(bytes.subarray(0, length))
          subscriber.readStamps?.(bytes.subarray(0, length))
        } else {
          // A marker can straddle two reads. No line follows the start marker until all have it.
          subscriber.preamble = subscriber.preamble.slice(-start.length) + bytes.toString('latin1', 0, length)
          subscriber.isProbed ||= subscriber.preamble.includes(markers.probe)
          subscriber.isStarted = subscriber.preamble.includes(start)
        }
        this.#scheduleProgress()
      }
    }))
    await connectAll(job.sub, clients, protocol.subscriberGreeting)
  }

  async endWarmUp () {
    this.#latency.reset()
  }

  async report () {
    return {
      latency: hdr.encodeIntoCompressedBase64(this.#latency),
      verifiers: this.#subscribers.flatMap(({ verifier }) => verifier ? [verifier.close()] : [])
    }
  }

  #scheduleProgress () {
    if (this.#isProgressDue) return
    this.#isProgressDue = true
    setImmediate(() => {
      this.#isProgressDue = false
      const progress = { ...noProgress(), slowest: Infinity }
      for (const { isProbed, isStarted, bytes, verifier } of this.#subscribers) {
        if (isProbed) progress.probed++
        if (isStarted) progress.started++
        progress.bytes += bytes
        progress.slowest = Math.min(progress.slowest, bytes)
        progress.intact += verifier?.intact ?? 0
      }
      this.#onProgress(progress)
    })
  }
}
