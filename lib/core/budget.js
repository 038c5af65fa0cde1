/** @typedef {{ bytes: number, shed: () => void }} Holding `shed` gives the bytes up */

/** One limit on the bytes of all unfinished lines and messages together. */
export class Budget {
  total = 0

  #limit
  /** @type {Set<Holding>} */
  #holdings = new Set()

  /** @param {number} limit */
  constructor (limit) {
    this.#limit = limit
  }

  /**
   * Notes how much someone holds, and makes those who hold the most shed it until all fits.
   * @param {Holding} holding
   * @param {number} bytes
   */
  set (holding, bytes) {
    if (bytes === holding.bytes) return
    const hasGrown = bytes > holding.bytes
    this.total += bytes - holding.bytes
    holding.bytes = bytes
    if (bytes > 0) this.#holdings.add(holding)
    else this.#holdings.delete(holding)

    if (!hasGrown) return
    while (this.total > this.#limit) {
      [...this.#holdings].reduce((largest, other) => other.bytes > largest.bytes ? other : largest).shed()
    }
  }
}
