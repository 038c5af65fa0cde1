/**
 * @import { Counters } from './counters.js'
 * @import { InputSettings } from './input.js'
 * @import { ViewSettings } from './view.js'
 */
import { setTimeout as delay, setImmediate as nextTurn } from 'node:timers/promises'
import { Budget } from './budget.js'
import { Feed, UnbatchedFeed } from './feed.js'
import { Input } from './input.js'
import { Pacer } from './pacer.js'
import { Turns } from './turns.js'
import { View } from './view.js'

/**
 * @typedef {object} HubSettings sizes in bytes, times in milliseconds
 * @property {number} delimiter
 * @property {'turn' | 'each'} flush
 * @property {number} maxLine
 * @property {number} maxLag
 * @property {number} stallTimeout
 * @property {number} replay
 * @property {number} minSubscribers
 */

/** @typedef {Omit<HubSettings, 'flush'> & { behindAt: number }} Limits */

/**
 * What the parts of one hub have in common. It never leaves the core.
 * @typedef {object} Shared
 * @property {Limits} limits
 * @property {typeof Feed} Feed
 * @property {Counters} counters
 * @property {Pacer} pacer
 * @property {Budget} budget
 * @property {Turns} turns
 * @property {Set<Input>} inputs
 * @property {Set<View>} views
 * @property {(start: number) => void} onAudience someone is about to join, and wants nothing before that position
 */

// Past this share of the limit a subscriber is behind. One more batch and one more line still fit below half.
const BEHIND_SHARE = 1 / 16
const DRAIN_CHECK_INTERVAL = 20

/** The one door to the core. Lines come in through its inputs, and go out through its views. */
export class Hub {
  /** @type {Shared} */
  #shared
  #feed
  /** @type {Feed[]} */
  #upstreams = []
  /** The position up to which lines have been either heard or counted as unheard. */
  #accountedFor = 0
  #lastLine = performance.now()

  /**
   * @param {HubSettings} settings
   * @param {Counters} counters
   */
  constructor ({ delimiter, flush, maxLine, maxLag, stallTimeout, replay, minSubscribers }, counters) {
    const limits = { delimiter, maxLine, maxLag, stallTimeout, replay, minSubscribers, behindAt: Math.ceil(maxLag * BEHIND_SHARE) }
    this.#shared = {
      limits,
      Feed: flush === 'each' ? UnbatchedFeed : Feed,
      counters,
      pacer: new Pacer(limits),
      budget: new Budget(maxLag),
      turns: new Turns(),
      inputs: new Set(),
      views: new Set(),
      onAudience: (start) => {
        this.#countUnheard(start)
        this.#accountedFor = this.#feed.backlog.end
      }
    }
    this.#feed = new this.#shared.Feed(limits, () => this.#shared.pacer.endTurn())
    this.#feed.watch(() => {
      this.#lastLine = performance.now()
      this.#countUnheard(this.#feed.entry)
    })
  }

  /** @param {InputSettings} settings */
  input (settings) {
    return new Input(this.#shared, { ...settings, feed: settings.feed ?? this.#feed })
  }

  /** @param {ViewSettings} settings */
  view (settings) {
    return new View(this.#shared, { ...settings, feed: settings.feed ?? this.#feed })
  }

  /** A feed whose lines flow on into the main one. A view of it sees only the inputs that were given it. */
  upstream () {
    const feed = new this.#shared.Feed({ ...this.#shared.limits, replay: 0 })
    feed.watch((batch) => {
      this.#feed.push([batch], batch.length)
      this.#feed.flush()
    })
    this.#upstreams.push(feed)
    return feed
  }

  /** Sends now what would be sent at the end of this turn. */
  flush () {
    for (const feed of [...this.#upstreams, this.#feed]) feed.flush()
  }

  /** Ends the sinks, however long they take. Waits for other subscribers for as long as they make progress. */
  async drain () {
    this.flush()
    const sinks = [...this.#shared.views].filter(({ isSink }) => isSink).map((view) => view.finish())
    for (const { subscribers } of this.#shared.views) {
      for (const subscriber of subscribers) {
        while (subscribers.has(subscriber) && subscriber.lag > 0) {
          // A turn more, so that it is judged after its socket has been polled.
          await delay(DRAIN_CHECK_INTERVAL).then(() => nextTurn())
          subscriber.cutIfStalled()
        }
      }
    }
    await Promise.all(sinks)
  }

  /**
   * Delivers every whole line that was read, and ends the subscribers.
   * @param {number} timeout milliseconds, after which the rest are cut off
   */
  async close (timeout) {
    const { inputs, views, pacer } = this.#shared
    for (const input of inputs) input.close()
    pacer.close()
    this.flush()
    this.#countUnheard(this.#feed.backlog.end)
    await Promise.all([...views].map((view) => view.close(timeout)))
  }

  /** Milliseconds since a line last entered the feed, or else since the start. */
  silence () {
    return performance.now() - this.#lastLine
  }

  /** Who is connected now, for reports. */
  connections () {
    const { inputs, views } = this.#shared
    return {
      publishers: [...inputs].flatMap(({ publishers }) => [...publishers]).filter(({ isCounted }) => isCounted),
      subscribers: [...views].flatMap(({ subscribers, isAudience }) => isAudience ? [...subscribers] : [])
    }
  }

  /** A copy of the figures, which later traffic does not change. */
  stats () {
    const { counters, pacer, budget, views } = this.#shared
    const feeds = new Set([this.#feed, ...this.#upstreams, ...[...views].map(({ feed }) => feed)])
    return structuredClone({
      publishers: this.connections().publishers.length,
      subscribers: pacer.audience,
      pausedPublishers: pacer.paused.size,
      opened: counters.opened,
      bytesIn: counters.bytesIn,
      bytesPublished: this.#feed.backlog.end,
      bytesOut: counters.bytesOut,
      bytesResent: counters.bytesResent,
      backlogBytes: [...feeds].reduce((sum, { backlog }) => sum + backlog.size, 0),
      unfinishedBytes: budget.total,
      delimitersAdded: counters.delimitersAdded,
      drops: counters.drops,
      closes: counters.closes
    })
  }

  /** @param {number} position before which no newcomer will get a line */
  #countUnheard (position) {
    if (this.#shared.pacer.audience > 0) {
      this.#accountedFor = this.#feed.backlog.end
    } else if (position > this.#accountedFor) {
      this.#shared.counters.drop('no-subscriber', { role: 'subscriber', peer: 'none', bytes: position - this.#accountedFor })
      this.#accountedFor = position
    }
  }
}
