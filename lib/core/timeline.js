// A line's age is known to this share of itself, or to a millisecond. It errs on the old side.
const PRECISION = 0.01
const FEW_MARKS = 1024

/** @typedef {{ position: number, time: number }} Mark the lines from this position on came at this time or later */

/** When the lines in a backlog entered the feed. */
export class Timeline {
  /** @type {Mark[]} */
  #marks
  #thinAt = FEW_MARKS

  /** @param {Mark[]} [marks] */
  constructor (marks = []) {
    this.#marks = marks
  }

  /** @param {number} position of the newest batch @param {number} time */
  note (position, time) {
    const marks = this.#marks
    if (marks.length > 0 && time - marks[marks.length - 1].time < 1) return
    if (marks.push({ position, time }) > this.#thinAt) this.#thin(time)
  }

  /** @param {number} time @returns {number} where the lines that came since then begin; Infinity if none did */
  firstSince (time) {
    return this.#marks[this.#count((mark) => mark.time < time)]?.position ?? Infinity
  }

  /** @param {number} position in the backlog @returns {{ time: number, end: number }} of the lines that are as old */
  spanAt (position) {
    const next = this.#count((mark) => mark.position <= position)
    return { time: this.#marks[next - 1].time, end: this.#marks[next]?.position ?? Infinity }
  }

  /** @param {number} position before which the backlog is gone */
  release (position) {
    while (this.#marks.length > 1 && this.#marks[1].position <= position) this.#marks.shift()
  }

  /** @param {number} end @returns {Timeline} a copy of what lies before that position */
  upTo (end) {
    return new Timeline(this.#marks.filter(({ position }) => position < end))
  }

  /** @param {(mark: Mark) => boolean} isBefore @returns {number} how many marks are, by binary search */
  #count (isBefore) {
    let low = 0
    for (let high = this.#marks.length; low < high;) {
      const middle = (low + high) >>> 1
      if (isBefore(this.#marks[middle])) low = middle + 1
      else high = middle
    }
    return low
  }

  /** Merges neighbours that are close for their age, so that a long backlog needs few marks. @param {number} now */
  #thin (now) {
    let kept = this.#marks[0]
    this.#marks = this.#marks.filter((mark, index, marks) => {
      const next = marks[index + 1]
      if (index > 0 && next && next.time - kept.time < PRECISION * (now - next.time)) return false
      kept = mark
      return true
    })
    this.#thinAt = Math.max(FEW_MARKS, 2 * this.#marks.length)
  }
}
