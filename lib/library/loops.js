/**
 * Follows the program's `for await` loops over subscriptions. One that awaits `publish` for a line cannot read on
 * until that resolves, so it must never be left waiting for its own subscription to catch up.
 */
export class Loops {
  #working = 0
  #lines = 0
  #releases = 0

  /** Tells apart the lines that loops are given. It is undefined while none is working on one. */
  get line () {
    return this.#working > 0 ? this.#lines : undefined
  }

  /** A loop has been given a line. */
  enter () {
    this.#working++
    this.#lines++
    this.#releases = 0
  }

  /** It has asked for the next, or has left. */
  leave () {
    this.#working--
  }

  /**
   * Nothing tells the loop's calls from those of a producer that must be slowed. So the first call during each line is
   * let go, and once more if two are waiting, of which one may be the loop's.
   * @param {{ line?: number }[]} waiting calls that were made during one line
   */
  mayRelease (waiting) {
    if (this.#releases > 1 || waiting.length <= this.#releases || waiting[0].line !== this.line) return false
    this.#releases++
    return true
  }
}
