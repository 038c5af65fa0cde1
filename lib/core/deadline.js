/**
 * A timeout that judges a peer. After the process was stopped or busy, timers run before pending input is read, and
 * would blame a peer whose bytes are waiting. This one lets the event loop read first.
 */
export class Deadline {
  #timer
  /** @type {NodeJS.Immediate | undefined} */
  #verdict

  /** @param {number} delay milliseconds @param {() => void} onLate */
  constructor (delay, onLate) {
    this.#timer = setTimeout(() => { this.#verdict = setImmediate(onLate) }, delay)
  }

  /** Starts it again. */
  refresh () {
    clearImmediate(this.#verdict)
    this.#timer.refresh()
  }

  clear () {
    clearImmediate(this.#verdict)
    clearTimeout(this.#timer)
  }
}
