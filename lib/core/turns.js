/** Milliseconds of costly work in one turn of the event loop. */
export const TURN = 4

// One line's match cannot be interrupted. After work that long, others get this long to themselves, since a
// request needs several turns.
const REST = 25

/**
 * Keeps catching up, encoding and filtering from holding everyone else up. When they have had their time in this
 * turn of the event loop, whoever has more to do queues for the next.
 */
export class Turns {
  #spent = 0
  #needsRest = false
  /** @type {Set<{ catchUp: () => void }>} */
  #queue = new Set()

  /**
   * @param {{ catchUp: () => void }} worker
   * @returns {boolean} whether it may work now. If not, it is called in a later turn.
   */
  allows (worker) {
    if (this.#spent < TURN) return true
    this.#queue.add(worker)
    return false
  }

  /**
   * @param {number} since when some work began, by `performance.now()`
   * @param {boolean} [canBeLong] otherwise a long time means that the process was not running, and calls for no rest
   */
  charge (since, canBeLong = false) {
    if (this.#spent === 0) setImmediate(this.#endTurn)
    const time = performance.now() - since
    this.#spent += time || Number.EPSILON
    if (canBeLong && time > REST) this.#needsRest = true
  }

  #endTurn = () => {
    if (this.#needsRest) setTimeout(this.#nextTurn, REST)
    else this.#nextTurn()
  }

  #nextTurn = () => {
    this.#spent = 0
    this.#needsRest = false
    for (const worker of this.#queue) {
      if (this.#spent >= TURN) return
      this.#queue.delete(worker)
      worker.catchUp()
    }
  }
}

/**
 * A timer that judges a peer. After the process was stopped or busy, timers run before pending input is read, and
 * would blame a peer whose bytes are waiting. This one lets the event loop read first.
 */
export class Deadline {
  #timer
  /** @type {NodeJS.Immediate | undefined} */
  #verdict

  /**
   * @param {number} delay milliseconds
   * @param {() => void} onLate
   */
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
