/**
 * @import { Feed } from './feed.js'
 * @import { Limits } from './hub.js'
 */

/** Follows where the last so many lines of a feed begin. */
export class Replay {
  start = 0

  #lines = 0
  #backlog
  #limits

  /**
   * @param {Feed} feed
   * @param {Limits} limits
   */
  constructor (feed, limits) {
    this.#backlog = feed.backlog
    this.#limits = limits
    feed.watchers.push((batch, position) => this.#advance(batch, position))
  }

  /**
   * Whether a subscriber could start there: inside the replay, and at the start of a line.
   * @param {number} position
   */
  includes (position) {
    if (position <= this.start || position > this.#backlog.end) return position === this.start
    return this.#backlog.read(position - 1)[0] === this.#limits.delimiter
  }

  /**
   * @param {Buffer} batch
   * @param {number} position
   */
  #advance (batch, position) {
    const { delimiter, replay: wanted, maxLag } = this.#limits

    // Counting from the back stops early on a fast feed, where one batch holds more than is wanted.
    let offset = batch.length
    let found = 0
    for (; offset > 0 && found < wanted; found++) {
      offset = offset > 1 ? batch.lastIndexOf(delimiter, offset - 2) + 1 : 0
    }
    if (found === wanted) this.start = position + offset
    this.#lines = found === wanted ? wanted : this.#lines + found

    // A newcomer starts this far behind, so it needs the other half of the limit to catch up in.
    for (; this.#lines > wanted || this.#backlog.end - this.start > maxLag / 2; this.#lines--) {
      const lines = this.#backlog.read(this.start)
      this.start += lines.indexOf(delimiter) + 1 || lines.length
    }
  }
}
