/**
 * @import { Counters } from './counters.js'
 * @import { InputSettings } from './input.js'
 * @import { Limits } from './policy.js'
 * @import { ViewSettings } from './view.js'
 */
import { setTimeout as delay, setImmediate as nextTurn } from 'node:timers/promises'
import { AcceptWindow } from './accept-window.js'
import { Audience } from './audience.js'
import { Budget } from './budget.js'
import { clock } from './clock.js'
import { Feed } from './feed.js'
import { Input } from './input.js'
import { Pacer } from './pacer.js'
import { Turns } from './turns.js'
import { UnbatchedFeed } from './unbatched-feed.js'
import { View } from './view.js'

/** @typedef {Omit<Limits, 'behindAt'> & { flush: 'turn' | 'each', maxLine: number }} HubSettings */

// A subscriber is behind when its lag is over this fraction of `maxLag`. One more batch and one longest line then still
// leave it under `maxLag / 2`.
const BEHIND_SHARE = 1 / 16
const DRAIN_CHECK_INTERVAL = 20

/** Puts the core together. Lines come in through its inputs, and go out through its views. */
export class Hub {
  shares = { server: new Turns(), encoding: new Turns(), client: new Turns() }
  acceptWindow = new AcceptWindow((isHeld) => {
    for (const part of [...this.#feeds, this.#pacer]) part.setHeld(isHeld)
  })

  #Feed
  #feed
  /** @type {Feed[]} the upstream ones, and then the main one that they flow into */
  #feeds = []
  /** @type {Set<Input>} */
  #inputs = new Set()
  /** @type {Map<View, Feed>} each with the feed that it reads */
  #views = new Map()
  #pacer
  #budget
  #audience
  #counters
  #lastLine = clock.read()
  #published = 0

  /** @param {HubSettings} settings @param {Counters} counters */
  constructor ({ delimiter, flush, maxLine, maxLag, replay, endOfMessage }, counters) {
    const limits = this.limits = { delimiter, maxLag, replay, endOfMessage, behindAt: Math.ceil(maxLag * BEHIND_SHARE) }
    this.#counters = counters
    this.#pacer = new Pacer(limits)
    this.#budget = new Budget(maxLag, maxLine)
    this.#Feed = flush === 'each' ? UnbatchedFeed : Feed
    this.#feed = new this.#Feed(limits, () => this.#pacer.endTurn())
    this.#feeds.push(this.#feed)
    this.#audience = new Audience(this.#feed, this.#pacer, counters)
    this.#feed.watch((batch, position) => {
      this.#published += batch.length
      this.#lastLine = clock.now
      this.#feed.timeline.note(position, clock.now)
      this.#audience.countUnheard(this.#feed.keptFrom)
    })
  }

  /** @param {InputSettings} settings @param {Feed} [feed] from `upstream`, if not the main one */
  input (settings, feed = this.#feed) {
    const parts = { pacer: this.#pacer, budget: this.#budget, counters: this.#counters }
    /** @type {Input} */
    const input = new Input(feed, settings, parts, () => this.#inputs.delete(input))
    this.#inputs.add(input)
    return input
  }

  /** @param {ViewSettings} settings @param {Feed} [feed] from `upstream`, whose readers do not count as subscribers */
  view (settings, feed = this.#feed) {
    const parts = { pacer: this.#pacer, counters: this.#counters, shares: this.shares, audience: feed === this.#feed ? this.#audience : undefined }
    /** @type {View} */
    const view = new View(feed, settings, parts, () => this.#views.delete(view))
    this.#views.set(view, feed)
    return view
  }

  /** A feed whose lines flow on into the main one. A view of it sees only the inputs that were given it. */
  upstream () {
    const feed = new this.#Feed({ ...this.#feed.limits, replay: 0 })
    feed.watch((batch) => {
      this.#feed.push(batch)
      this.#feed.flush()
    })
    this.#feeds.unshift(feed)
    return feed
  }

  /** Changes the lag limit. Each subscriber is checked against it at the next flush. @param {number} maxLag */
  setMaxLag (maxLag) {
    for (const { limits } of this.#feeds) Object.assign(limits, { maxLag, behindAt: Math.ceil(maxLag * BEHIND_SHARE) })
    this.#budget.setLimit(maxLag)
    this.#feed.flushSoon()
  }

  /** What a store needs of the core. It must be opened before anyone joins. */
  forStore () {
    const flushGathered = () => this.#feeds.some(({ backlog }) => backlog.gathered > 0) && this.flush()
    return { feed: this.#feed, pacer: this.#pacer, flush: flushGathered }
  }

  /** Sends now what would be sent at the end of this turn. */
  flush () {
    for (const feed of this.#feeds) feed.flush()
  }

  /** Waits for subscribers to take their backlog, for as long as their stall timeouts allow. */
  async drain () {
    this.flush()
    for (const { subscribers } of this.#views.keys()) {
      for (const subscriber of subscribers) {
        while (!subscriber.isClosed && subscriber.lag > 0) {
          // A turn more, so that it is judged after its socket has been polled.
          await delay(DRAIN_CHECK_INTERVAL).then(() => nextTurn())
          subscriber.cutIfStalled()
        }
      }
    }
  }

  /** A shutdown has begun, and publishers are being read to their ends. */
  windDown () {
    this.#pacer.windDown()
  }

  /** Delivers every whole line that was read, and ends the subscribers. @param {number} timeout for their backlog */
  async close (timeout) {
    for (const input of this.#inputs) input.close()
    this.#budget.close()
    this.#pacer.close()
    this.flush()
    this.#audience.countUnheard(this.#feed.backlog.end)
    await Promise.all([...this.#views.keys()].map((view) => view.close(timeout)))
  }

  /** Milliseconds since a line last entered the feed, or else since the start. */
  silence () {
    return performance.now() - this.#lastLine
  }

  /** Who is connected now, for reports. */
  connections () {
    return {
      publishers: [...this.#inputs].flatMap(({ connections }) => [...connections]),
      subscribers: this.#mainViews().flatMap(({ subscribers }) => [...subscribers])
    }
  }

  /** A copy of the figures, which later traffic does not change. */
  stats () {
    const counters = this.#counters
    const feeds = new Set([...this.#feeds, ...[...this.#views.keys()].map(({ feed }) => feed)])
    return structuredClone({
      publishers: sum(this.#inputs, ({ connections }) => connections.size),
      subscribers: sum(this.#mainViews(), ({ subscribers }) => subscribers.size),
      pausedPublishers: this.#pacer.paused.size + this.#budget.waiting.size,
      opened: counters.opened,
      bytesIn: counters.bytesIn,
      bytesPublished: this.#published,
      bytesOut: counters.bytesOut,
      bytesResent: counters.bytesResent,
      backlogBytes: sum(feeds, ({ backlog }) => backlog.size),
      unfinishedBytes: this.#budget.total,
      delimitersAdded: counters.delimitersAdded,
      drops: counters.drops,
      closes: counters.closes
    })
  }

  #mainViews () {
    return [...this.#views].filter(([, feed]) => feed === this.#feed).map(([view]) => view)
  }
}

/** @template T @param {Iterable<T>} items @param {(item: T) => number} sizeOf */
function sum (items, sizeOf) {
  return [...items].reduce((total, item) => total + sizeOf(item), 0)
}
