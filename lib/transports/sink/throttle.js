import { clock } from '../../core/clock.js'

// Timers are late, so up to this many milliseconds are made up for. That is also the longest burst.
const SLACK = 5

/** `?rate`: spaces a sink's lines evenly, so that no second holds more than `rate` of them. */
export class Throttle {
  #delimiter
  #wake
  /** When the next line may go. */
  #due = -Infinity
  /** @type {NodeJS.Timeout | undefined} */
  #timer

  /** @param {number} rate @param {number} delimiter @param {() => void} wake lines that had to wait may go */
  constructor (rate, delimiter, wake) {
    this.rate = rate
    this.#delimiter = delimiter
    this.#wake = wake
  }

  /** @param {Buffer} lines @returns {number} how many bytes of them may be sent now */
  allow (lines) {
    if (this.#timer) return 0
    const now = clock.read()
    let end = 0
    for (this.#due = Math.max(this.#due, now - SLACK); this.#due <= now && end < lines.length; this.#due += (1000 + SLACK) / this.rate) {
      end = lines.indexOf(this.#delimiter, end) + 1 || lines.length
    }
    if (end === lines.length) return end

    // It keeps the process alive, since nothing else may be left to wait for.
    this.#timer = setTimeout(() => {
      this.#timer = undefined
      this.#wake()
    }, Math.ceil(this.#due - now))
    return end
  }

  stop () {
    clearTimeout(this.#timer)
  }
}
