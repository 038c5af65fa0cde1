import { Deadline } from '../core/deadline.js'

// A source that never falls silent is waited for this many times as long.
const MOST_ROUNDS = 8

/** Ends a framing's wait for the bytes that would tell it where a record ends, once the source has fallen silent. */
export class SilenceTimer {
  /** @type {Deadline | undefined} */
  #deadline
  #hasHeard = false
  #duration
  #isPaused
  #onOver

  /**
   * @param {number} duration of the silence
   * @param {() => boolean} isPaused those bytes may be waiting to be read
   * @param {() => void} onOver
   */
  constructor (duration, isPaused, onOver) {
    this.#duration = duration
    this.#isPaused = isPaused
    this.#onOver = onOver
  }

  /** Is called after each chunk that leaves the question open. */
  wait () {
    if (this.#deadline) this.#hasHeard = true
    else this.#start(1)
  }

  stop () {
    this.#deadline?.clear()
    this.#deadline = undefined
  }

  /** @param {number} round */
  #start (round) {
    this.#hasHeard = this.#isPaused()
    this.#deadline = new Deadline(this.#duration, () => {
      if (this.#isPaused()) return this.#start(round)
      if (this.#hasHeard && round < MOST_ROUNDS) return this.#start(round + 1)
      this.#deadline = undefined
      this.#onOver()
    })
  }
}
