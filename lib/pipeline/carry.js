const EMPTY = Buffer.alloc(0)

/** The start of a record, carried over until its end comes. Text is latin1, which has one character for each byte. */
export class Carry {
  length = 0
  #buffer = EMPTY

  /** @param {string} text */
  add (text) {
    if (this.length + text.length > this.#buffer.length) {
      // Doubling keeps time and memory linear, however many pieces a long record comes in.
      const larger = Buffer.allocUnsafeSlow(2 * this.length + text.length)
      this.#buffer.copy(larger, 0, 0, this.length)
      this.#buffer = larger
    }
    this.length += this.#buffer.write(text, this.length, 'latin1')
  }

  /** @param {number} start @param {number} end */
  peek (start, end) {
    return this.#buffer.toString('latin1', start, Math.min(end, this.length))
  }

  /** Gives all of it, and is empty again. */
  take () {
    if (this.length === 0) return ''
    const text = this.peek(0, this.length)
    this.#buffer = EMPTY
    this.length = 0
    return text
  }
}
