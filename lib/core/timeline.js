// A line's age is known to this share of itself, or to a millisecond.
const PRECISION = 0.01
const FEW_STAMPS = 1024

// Sockets' buffers can still hold this much of what has left the backlog, and its age is reported as lag.
const IN_KERNEL = 16 * 1024 * 1024

/** @typedef {{ position: number, time: number, until: number }} Stamp the lines from here to the next came between these times */

/** When the lines in a backlog entered the feed. */
export class Timeline {
  /** @type {Stamp[]} */
  #stamps
  #thinAt = FEW_STAMPS

  /** @param {Stamp[]} [stamps] */
  constructor (stamps = []) {
    this.#stamps = stamps
  }

  /** @param {number} position of the newest batch @param {number} time */
  note (position, time) {
    const stamps = this.#stamps
    if (stamps.length > 0 && time - stamps[stamps.length - 1].time < 1) return
    if (stamps.push({ position, time, until: time }) <= this.#thinAt) return
    this.#stamps = thinned(stamps, time, 0)
    this.#thinAt = Math.max(FEW_STAMPS, 2 * this.#stamps.length)
  }

  /** @param {number} time @returns {number} where the lines that surely came since then begin; Infinity if none did */
  firstSince (time) {
    return this.#stamps[this.#count((stamp) => stamp.time < time)]?.position ?? Infinity
  }

  /** @param {number} time @returns {number} where the lines that may have come since then begin; Infinity if none did */
  firstCovering (time) {
    return this.#stamps[this.#count((stamp) => stamp.until < time)]?.position ?? Infinity
  }

  /** @param {number} finest milliseconds @returns {Stamp[]} a short summary */
  summary (finest) {
    return thinned(this.#stamps, performance.now(), finest)
  }

  /** @param {number} position in the backlog @returns {{ time: number, end: number }} of the lines that are as old */
  spanAt (position) {
    const next = this.#count((stamp) => stamp.position <= position)
    return { time: this.#stamps[next - 1].time, end: this.#stamps[next]?.position ?? Infinity }
  }

  /** @param {number} position @returns {number} milliseconds since its line came, or the oldest that is known */
  ageAt (position) {
    const stamp = this.#stamps[Math.max(0, this.#count((stamp) => stamp.position <= position) - 1)]
    return stamp ? performance.now() - stamp.time : 0
  }

  /** @param {number} position before which the backlog is gone */
  release (position) {
    while (this.#stamps.length > 1 && this.#stamps[1].position <= position - IN_KERNEL) this.#stamps.shift()
  }

  /** @param {number} end @returns {Timeline} a copy of what lies before that position */
  upTo (end) {
    return new Timeline(this.#stamps.filter(({ position }) => position < end))
  }

  /** @param {(stamp: Stamp) => boolean} isBefore @returns {number} how many stamps are, by binary search */
  #count (isBefore) {
    let low = 0
    for (let high = this.#stamps.length; low < high;) {
      const middle = (low + high) >>> 1
      if (isBefore(this.#stamps[middle])) low = middle + 1
      else high = middle
    }
    return low
  }
}

/**
 * Merges neighbours that are close for their age, so that a long past needs few stamps.
 * @param {Stamp[]} stamps @param {number} now @param {number} finest milliseconds within which any may be merged
 */
function thinned (stamps, now, finest) {
  /** @type {Stamp[]} */
  const kept = []
  for (const stamp of stamps) {
    const last = kept.at(-1)
    if (last && stamp.until - last.time < Math.max(finest, PRECISION * (now - stamp.until))) last.until = stamp.until
    // A spread would give it another shape than `note` does, and V8 would have to compile the flush again.
    else kept.push({ position: stamp.position, time: stamp.time, until: stamp.until })
  }
  return kept
}
