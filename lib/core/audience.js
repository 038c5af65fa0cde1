/**
 * @import { Counters } from './counters.js'
 * @import { Feed } from './feed.js'
 * @import { Pacer } from './pacer.js'
 */

/** Follows whether the main feed has any subscriber, and counts the lines that had none. */
export class Audience {
  /** Bytes before this had a subscriber, or were counted as `no-subscriber`. */
  #accountedFor = 0
  #feed
  #pacer
  #counters

  /** @param {Feed} feed @param {Pacer} pacer @param {Counters} counters */
  constructor (feed, pacer, counters) {
    this.#feed = feed
    this.#pacer = pacer
    this.#counters = counters
  }

  /** @param {number} [maxAge] of the lines in the replay that the new subscriber wants */
  join (maxAge) {
    if (maxAge) this.countUnheard(this.#feed.freshFrom(maxAge))
    this.#accountedFor = this.#feed.backlog.end
    this.#pacer.changeAudience(1)
  }

  /** @param {number} count */
  leave (count) {
    this.#pacer.changeAudience(-count)
  }

  /**
   * Lines that a store has kept do not count, even once it deletes them.
   * @param {number} position before which no later subscriber will get a line
   */
  countUnheard (position) {
    if (this.#pacer.audience > 0 || this.#feed.archive) {
      this.#accountedFor = this.#feed.backlog.end
    } else if (position > this.#accountedFor) {
      this.#counters.drop('no-subscriber', { role: 'subscriber', peer: 'none', bytes: position - this.#accountedFor })
      this.#accountedFor = position
    }
  }
}
