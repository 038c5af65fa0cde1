import { clock } from './clock.js'

/** Milliseconds of costly work in one turn of the event loop. */
export const TURN = 4

// One slow step may be due to the JIT or the scheduler. Slow workers are paused only after two in a row, or one of this
// many milliseconds.
const LONG_STEP = 25
const LONGEST_REST = 100

/**
 * @typedef {object} Worker
 * @property {() => void} catchUp does as many steps of its work as `allows` lets it
 * @property {unknown} work set if its steps are costly. One that only copies bytes is never slow.
 * @property {boolean | undefined} isSlow whether its last step overran the turn, if it has made one
 */

/**
 * Each kind of work has its own time, so that no amount of one can crowd out another: catching up and the operator's
 * filters, encoding for HTTP clients, and the filters and reports that clients ask for.
 * @typedef {{ server: Turns, encoding: Turns, client: Turns }} Shares
 */

/**
 * Time slicing for catching up, encoding and filtering. Once they have used this turn's time, workers queue for the
 * next. A step cannot be interrupted, so when they overrun, all slow workers rest for as long as it took.
 */
export class Turns {
  #spent = 0
  /** @type {NodeJS.Timeout | undefined} */
  #rest
  /** @type {Set<Worker>} */
  #queue = new Set()

  /** @param {Worker} worker @returns {boolean} whether it may make a step now. If not, it is called in a later turn. */
  allows (worker) {
    if (this.#spent < TURN && !this.#isResting(worker)) return true
    this.#queue.add(worker)
    return false
  }

  /** @param {Worker} worker has made a step @param {number} since by `performance.now()` */
  charge (worker, since) {
    if (this.#spent === 0) setImmediate(this.#nextTurn)
    const time = performance.now() - since
    this.#spent += time || Number.EPSILON
    const wasSlow = worker.isSlow
    worker.isSlow = Boolean(worker.work) && time > TURN
    if (!worker.isSlow || (!wasSlow && time < LONG_STEP)) return
    clearTimeout(this.#rest)
    this.#rest = setTimeout(() => {
      this.#rest = undefined
      this.#nextTurn()
    }, Math.min(time, LONGEST_REST))
  }

  /**
   * @template T
   * @param {() => T} step of work that reads no feed
   * @returns {Promise<T>} its result, once it has had its turn
   */
  run (step) {
    return new Promise((resolve, reject) => {
      const worker = {
        work: step,
        isSlow: true,
        catchUp: () => {
          if (!this.allows(worker)) return
          const since = performance.now()
          try {
            resolve(step())
          } catch (error) {
            reject(error)
          }
          this.charge(worker, since)
        }
      }
      worker.catchUp()
    })
  }

  /** @param {Worker} worker */
  #isResting (worker) {
    return this.#rest !== undefined && (worker.isSlow ?? Boolean(worker.work))
  }

  #nextTurn = () => {
    this.#spent = 0
    clock.read()
    for (const worker of this.#queue) {
      if (this.#spent >= TURN) return
      if (this.#isResting(worker)) continue
      this.#queue.delete(worker)
      worker.catchUp()
    }
  }
}
