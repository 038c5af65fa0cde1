import { setTimeout as sleep } from 'node:timers/promises'
import { BenchError } from '../harness/errors.js'

/** @import { Sample } from './index.js' */

const SAMPLE_INTERVAL_MS = 250
const DRAIN_INTERVAL_MS = 20
const DRIVER_START_MS = 10_000
const CONNECT_MS = 2
const STEADY_STEPS = 4
const STEADY_SECONDS = 1

/** The runner's side of the commands described in index.js. It also notices a stall. */
export class Conversation {
  #stallTimeout
  #lastProgressAt = 0
  /** @type {Sample} */
  #latest = { seconds: 0, published: 0, deliveries: 0, bytes: 0, slowest: 0, drained: false }

  /** @param {import('../harness/child.js').Child} child */
  constructor (child, stallTimeout = 10_000) {
    this.child = child
    this.#stallTimeout = stallTimeout
  }

  /** @param {number} connections */
  async ready (connections) {
    const timeout = DRIVER_START_MS + connections * CONNECT_MS + this.#stallTimeout
    const message = `no probe line reached every subscriber in ${Math.round(timeout / 1000)} s: the server is stalled, filters lines out or refuses lines this long, or the two addresses are swapped`
    await this.child.waitFor(/^\{/, timeout, message)
    return this.#latest
  }

  /** @param {string} command */
  async ask (command) {
    this.child.process.stdin.write(`${command}\n`)
    const [line] = await this.child.waitFor(/^\{.*/, DRIVER_START_MS + this.#stallTimeout, 'the driver stopped answering')
    return JSON.parse(line)
  }

  /** @returns {Promise<Sample>} */
  async sample (command = 'sample') {
    const sample = await this.ask(command)
    const outstanding = sample.published - sample.slowest
    const isIdle = outstanding <= 0 && sample.deliveries > 0
    if (isIdle || sample.slowest > this.#latest.slowest || sample.deliveries > this.#latest.deliveries) {
      this.#lastProgressAt = sample.seconds
    }
    if (!sample.drained && (sample.seconds - this.#lastProgressAt) * 1000 > this.#stallTimeout) {
      throw new BenchError(`the server stalled or lost lines: nothing arrived for ${this.#stallTimeout / 1000} s, with ${outstanding} lines outstanding (see --stall-timeout and --verify)`)
    }
    this.#latest = sample
    return sample
  }

  /** @param {number} duration @param {(sample: Sample, previous: Sample) => void} [onSample] */
  async watch (duration, onSample) {
    const start = performance.now()
    for (let elapsed = 0; elapsed < duration;) {
      elapsed = Math.min(elapsed + SAMPLE_INTERVAL_MS, duration)
      await sleep(Math.max(0, start + elapsed - performance.now()))
      const previous = this.#latest
      const sample = await this.sample()
      onSample?.(sample, previous)
    }
  }

  /**
   * Waits until all that was published has arrived.
   * `unlessSteady` settles for seeing it arrive steadily, as a slow server can take a minute over one window.
   */
  async drain ({ unlessSteady = false } = {}) {
    const start = this.#latest.seconds
    let steps = 0
    // Quick at first, as most runs drain at once; then slower, to leave the cores to a long one.
    for (let pause = 0; !this.#latest.drained; pause = Math.min(pause + 1, DRAIN_INTERVAL_MS)) {
      await sleep(pause)
      const before = this.#latest.slowest
      const { slowest, seconds } = await this.sample()
      if (slowest === before) continue
      steps++
      if (unlessSteady && steps >= STEADY_STEPS && seconds - start >= STEADY_SECONDS) break
    }
    return this.#latest
  }
}
