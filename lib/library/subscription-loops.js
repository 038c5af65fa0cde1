/** Follows the program's `for await` loops over subscriptions, since one of them may be waiting for `publish`. */
export class Loops {
  #working = 0
  #lines = 0

  /** A number for the last line that a loop was given. It is undefined while no loop is working on a line. */
  get line () {
    return this.#working > 0 ? this.#lines : undefined
  }

  /** A loop has been given a line. */
  enter () {
    this.#working++
    this.#lines++
  }

  /** It has asked for the next, or has left. */
  leave () {
    this.#working--
  }
}
