import { randomInt } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import hdr from 'hdr-histogram-js'
import { sum } from 'simple-statistics'
import { faultsOf } from './verify.js'
import { Publishers } from './publishers.js'
import { createHistogram } from './stamps.js'
import { noProgress, SubscriberGroup } from './subscribers.js'
import { groupInThread } from './thread.js'

// When verifying, what is outstanding after this much silence is taken for lost.
const SILENCE_MS = 1500

/** One run of the Node driver: it keeps the publishers in step with the subscribers. */
export class Run {
  #workload
  #publishers
  #groups
  /** @type {import('./subscribers.js').Progress[]} */
  #progress = []
  #markers
  #startedAt = 0
  #lastActivity = 0
  #bytesTakenForLost = 0
  #isFillDue = false

  /** @param {import('../index.js').Job} job */
  constructor (job) {
    const { subscribers } = job.workload
    // A server that replays could deliver the markers of an earlier run.
    const id = randomInt(1e9)
    this.#markers = { probe: `\x01${id}`, start: `\x02${id}` }
    this.#workload = job.workload
    this.#publishers = new Publishers(job)

    const threads = Math.min(job.threads, subscribers)
    this.#groups = Array.from({ length: threads }, (_, index) => {
      const settings = { job, markers: this.#markers, count: Math.floor((subscribers + index) / threads) }
      const onProgress = (/** @type {import('./subscribers.js').Progress} */ progress) => {
        this.#progress[index] = progress
        this.#lastActivity = performance.now()
        this.#fillWindow()
      }
      this.#progress[index] = noProgress()
      return index === 0 ? new SubscriberGroup(settings, onProgress) : groupInThread(settings, onProgress)
    })
  }

  async start () {
    const { subscribers, rate } = this.#workload
    await this.#publishers.connect()
    await Promise.all(this.#groups.map(group => group.connect()))

    // A connection may be open and not yet subscribed: only a line that arrives proves that it is.
    for (let pause = 5; this.#total('probed') < subscribers; pause = Math.min(1.5 * pause, 250)) {
      this.#publishers.sendMarker(this.#markers.probe)
      await sleep(pause)
    }
    this.#publishers.sendMarker(this.#markers.start)
    while (this.#total('started') < subscribers) await sleep(1)

    this.#startedAt = performance.now()
    if (rate) this.#publishers.keepRate(rate)
    else this.#fillWindow()
  }

  async endWarmUp () {
    this.#publishers.lateness.reset()
    await Promise.all(this.#groups.map(group => group.endWarmUp()))
  }

  /** @param {number} lines */
  send (lines) {
    this.#publishers.quota += lines
    // After the answer, whose counts mark the start.
    setImmediate(() => this.#fillWindow())
  }

  stop () {
    this.#publishers.stop()
    this.#lastActivity = performance.now()
  }

  /** @returns {import('../index.js').Sample} */
  sample () {
    const { verify, subscribers } = this.#workload
    const { lines, lineBytes, deliveredBytes, isStopped, quota } = this.#publishers
    const isSilent = performance.now() - this.#lastActivity > SILENCE_MS
    if (verify && isSilent) {
      // Lost lines would keep the window shut for ever.
      this.#bytesTakenForLost = deliveredBytes - this.#slowestBytes()
      this.#fillWindow()
    }

    const hasAllBytes = this.#slowestBytes() >= deliveredBytes
    const isComplete = verify ? isSilent || (hasAllBytes && this.#total('intact') === lines * subscribers) : hasAllBytes
    const deliveries = this.#publishers.linesIn(this.#total('bytes'))
    return {
      seconds: (performance.now() - this.#startedAt) / 1000,
      published: lines,
      deliveries,
      bytes: lines === 0 ? 0 : deliveries * lineBytes / lines,
      slowest: this.#publishers.linesIn(this.#slowestBytes()),
      receivedAt: (this.#lastActivity - this.#startedAt) / 1000,
      drained: (isStopped || lines >= quota) && isComplete
    }
  }

  /** @returns {Promise<import('../index.js').Report>} */
  async report () {
    const reports = await Promise.all(this.#groups.map(group => group.report()))
    if (this.#workload.rate) return { latency: this.#latency(reports.map(report => report.latency)) }
    if (this.#workload.verify) return { faults: faultsOf(reports.flatMap(report => report.verifiers), this.#publishers.lines) }
    return {}
  }

  /** @param {string[]} encodedHistograms */
  #latency (encodedHistograms) {
    const all = createHistogram()
    for (const encoded of encodedHistograms) all.add(hdr.decodeFromCompressedBase64(encoded))
    const percentile = (/** @type {number} */ percent) => all.getValueAtPercentile(percent) / 1000
    return {
      p50: percentile(50),
      p90: percentile(90),
      p99: percentile(99),
      p999: percentile(99.9),
      maxLatency: percentile(100),
      sendDelayP99: this.#publishers.lateness.getValueAtPercentile(99) / 1000
    }
  }

  #fillWindow () {
    if (this.#startedAt === 0 || this.#workload.rate || this.#isFillDue) return
    this.#isFillDue = this.#publishers.fillWindow(this.#slowestBytes() + this.#bytesTakenForLost)
    if (!this.#isFillDue) return
    setImmediate(() => {
      this.#isFillDue = false
      this.#fillWindow()
    })
  }

  /** With no subscriber, nothing is ever outstanding. */
  #slowestBytes () {
    if (this.#progress.length === 0) return this.#publishers.deliveredBytes
    return Math.min(...this.#progress.map(progress => progress.slowest))
  }

  /** @param {keyof import('./subscribers.js').Progress} key */
  #total (key) {
    return sum(this.#progress.map(progress => progress[key]))
  }
}
