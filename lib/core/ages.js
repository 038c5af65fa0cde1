/** @import { Feed } from './feed.js' */

// Times are kept to this fraction of the age, so that their number is fixed. A line can expire that much early.
const STEPS = 100

/** Follows where the lines of a feed that are younger than some age begin. */
export class Ages {
  /** @type {{ position: number, time: number }[]} */
  #marks = []
  #backlog
  #maxAge

  /**
   * @param {Feed} feed
   * @param {number} maxAge milliseconds
   */
  constructor (feed, maxAge) {
    this.#backlog = feed.backlog
    this.#maxAge = maxAge
    this.close = feed.watch((_batch, position) => {
      const time = performance.now()
      const last = this.#marks.at(-1)
      if (last && time - last.time < maxAge / STEPS) return
      this.#marks.push({ position, time })
      if (this.#marks.length > STEPS + 1) this.#marks.shift()
    })
  }

  get start () {
    const oldest = performance.now() - this.#maxAge
    return this.#marks.find((mark) => mark.time >= oldest)?.position ?? this.#backlog.end
  }
}
