import { hash } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { messageOf } from '../harness/errors.js'
import { FAULTS } from './faults.js'

/**
 * @param {string} seed
 * @returns {(limit: number) => number} draws a whole number below the limit
 */
export function seeded (seed) {
  let draws = 0
  return limit => hash('sha256', `${seed} ${draws++}`, 'buffer').readUInt32BE() % limit
}

/** Starts faults one after another. The seed decides each one's kind and details, though not how they interleave. */
export class Storm {
  started = 0
  /** By kind. One whose client could not connect is left out. */
  counts = Object.fromEntries(Object.keys(FAULTS).map(kind => [kind, 0]))
  /** @type {string[]} for each fault whose client could not get in as it should have, its kind and why */
  turnedAway = []

  #seed
  #flood
  #stallTimeout
  #createDialer
  /** @type {Map<Promise<void>, AbortController>} one each, since a signal is slow with thousands of listeners */
  #running = new Map()

  /**
   * @param {{ seed: number, flood: number, stallTimeout: number }} settings
   * @param {() => import('./clients.js').Dialer} createDialer
   */
  constructor ({ seed, flood, stallTimeout }, createDialer) {
    this.#flood = flood
    this.#stallTimeout = stallTimeout
    this.#seed = seed
    this.#createDialer = createDialer
  }

  startFault () {
    const ending = new AbortController()
    const fault = this.#play(this.started++, ending.signal).finally(() => {
      this.#running.delete(fault)
      // It may have left a timer running.
      ending.abort()
    })
    this.#running.set(fault, ending)
  }

  /** Resolves when every bad client has gone. */
  async end () {
    for (const ending of this.#running.values()) ending.abort()
    await Promise.all(this.#running.keys())
  }

  /**
   * @param {number} index
   * @param {AbortSignal} signal
   */
  async #play (index, signal) {
    const below = seeded(`${this.#seed} ${index}`)
    /** @type {import('./faults.js').Scene['pick']} */
    const pick = choices => choices[below(choices.length)]
    const wait = (/** @type {number} */ milliseconds) => sleep(milliseconds, undefined, { signal })
    const kind = pick(Object.keys(FAULTS))
    const dialer = this.#createDialer()
    try {
      await FAULTS[kind]({ dialer, flood: this.#flood, stallTimeout: this.#stallTimeout, below, pick, wait })
      this.counts[kind]++
    } catch (error) {
      if (/** @type {Error} */ (error).name === 'AbortError') this.counts[kind]++
      else this.turnedAway.push(`${kind}: ${messageOf(error)}`)
    } finally {
      dialer.resetAll()
    }
  }
}
