/**
 * @import { CloseReason } from '../public.js'
 * @import { Publisher } from './publisher.js'
 * @import { Subscriber } from './subscriber.js'
 * @import { TapSettings } from './view.js'
 */
import { setTimeout as delay } from 'node:timers/promises'
import { Feed } from './feed.js'
import { Ledger } from './counters.js'
import { Pacer } from './pacer.js'
import { Tap } from './view.js'

/**
 * @typedef {object} HubSettings sizes in bytes, times in milliseconds
 * @property {number} delimiter
 * @property {'turn' | 'each'} flush
 * @property {number} maxLine
 * @property {number} maxLag
 * @property {number} stallTimeout
 * @property {number} replay
 * @property {number} minSubscribers
 * @property {boolean} [isLinked] whether the lines published here also go to other servers
 */

/** @typedef {HubSettings & { behindAt: number }} Limits */

// Past this share of the limit a subscriber is behind. One more batch and one more line still fit below half.
const BEHIND_SHARE = 1 / 16
const DRAIN_CHECK_INTERVAL = 20

/** The core in one object: the feed, who is on it, and what they share. Transports know nothing else. */
export class Hub {
  ledger = new Ledger()
  /** @type {Set<Publisher>} */
  publishers = new Set()
  /** @type {Set<Subscriber>} */
  subscribers = new Set()
  connectedPublishers = 0
  /** @type {Set<Publisher>} those whose connection is gone while their last blocks wait for room */
  departed = new Set()
  unfinishedBytes = 0
  /** Set once the feed holds its last line. */
  isFinished = false

  /** @type {Tap[]} */
  #taps = []
  /** The position up to which lines have been either heard or counted as unheard. */
  #accountedFor = 0
  #onLastSubscriberGone = () => {}

  /** @param {HubSettings} settings */
  constructor (settings) {
    const { delimiter, flush, maxLine, maxLag, stallTimeout, replay, minSubscribers } = settings
    const behindAt = Math.ceil(maxLag * BEHIND_SHARE)
    /** @type {Limits} */
    this.limits = { delimiter, flush, maxLine, maxLag, stallTimeout, replay, minSubscribers, behindAt }
    this.pacer = new Pacer(this.limits)
    this.feed = new Feed(this.limits)
    this.feed.watchers.push(() => this.#countUnheard(this.feed.entry))

    /** The lines published on this server. Unless other servers add theirs, that is the feed. */
    this.intake = this.feed
    if (settings.isLinked) {
      this.intake = new Feed({ ...this.limits, replay: 0 })
      this.intake.watchers.push((batch) => pour(batch, this.feed))
    }
    /** Each comes after the one that it draws on. */
    this.feeds = [...new Set([this.intake, this.feed])]
  }

  /**
   * @param {TapSettings} settings
   * @param {(batch: Buffer) => Buffer} [select] picks the lines for this tap, once for all its subscribers
   */
  tap (settings, select) {
    const whole = settings.kind === 'link' ? this.intake : this.feed
    const tap = new Tap(this, select ? this.#branch(select) : whole, settings)
    this.#taps.push(tap)
    return tap
  }

  /** @param {Publisher} publisher */
  addPublisher (publisher) {
    this.publishers.add(publisher)
    if (!publisher.isConnection) return
    this.connectedPublishers++
    this.ledger.open('publisher', publisher.peer)
  }

  /**
   * @param {Publisher} publisher
   * @param {CloseReason} reason
   * @param {string} [cause]
   */
  removePublisher (publisher, reason, cause) {
    this.publishers.delete(publisher)
    this.departed.delete(publisher)
    this.pacer.paused.delete(publisher)
    if (publisher.isConnection) this.connectedPublishers--
    if (publisher.isConnection || reason === 'splitter-error') {
      this.ledger.close(reason, { role: 'publisher', peer: publisher.peer, cause })
    }
  }

  /** @param {Subscriber} subscriber */
  addSubscriber (subscriber) {
    this.subscribers.add(subscriber)
    this.pacer.count(subscriber, 1)
    this.#countUnheard(this.feed.entry)
  }

  /** @param {Subscriber} subscriber */
  removeSubscriber (subscriber) {
    this.subscribers.delete(subscriber)
    this.pacer.count(subscriber, -1)
    if (this.subscribers.size === 0) this.#onLastSubscriberGone()
  }

  /** Drops the longest unfinished lines until all of them together fit in `maxLag`. */
  keepUnfinishedInBudget () {
    while (this.unfinishedBytes > this.limits.maxLag) {
      [...this.publishers].reduce((longest, other) => other.unfinished > longest.unfinished ? other : longest).shed()
    }
  }

  /** Sends now what would be sent at the end of this turn. */
  flush () {
    for (const feed of this.feeds) feed.flush()
  }

  /** Waits until every subscriber has everything, for as long as those that lag make progress. */
  async drain () {
    this.flush()
    for (const subscriber of this.subscribers) {
      while (this.subscribers.has(subscriber) && subscriber.lag > 0) {
        subscriber.cutIfStalled()
        await delay(DRAIN_CHECK_INTERVAL)
      }
    }
  }

  /**
   * Delivers every whole line that was read, and ends the subscribers.
   * @param {number} timeout milliseconds, after which the rest are cut off
   */
  async close (timeout) {
    for (const publisher of this.publishers) publisher.close('shutdown')
    this.pacer.close()
    this.flush()
    this.#countUnheard(this.feed.backlog.end)
    this.isFinished = true
    for (const subscriber of this.subscribers) subscriber.catchUp()

    if (this.subscribers.size > 0) {
      const deadline = setTimeout(() => this.subscribers.forEach((late) => late.close('shutdown-timeout')), timeout)
      await new Promise((resolve) => { this.#onLastSubscriberGone = () => resolve(undefined) })
      clearTimeout(deadline)
    }
    for (const tap of this.#taps) tap.close()
  }

  /** @param {(batch: Buffer) => Buffer} select */
  #branch (select) {
    const branch = new Feed(this.limits)
    this.feeds.push(branch)
    this.feed.watchers.push((batch) => {
      if (branch.subscribers.size > 0 || branch.replay) pour(select(batch), branch)
    })
    return branch
  }

  /** @param {number} position before which no newcomer will get a line */
  #countUnheard (position) {
    if (this.pacer.audience > 0) {
      this.#accountedFor = this.feed.backlog.end
    } else if (position > this.#accountedFor) {
      this.ledger.drop('no-subscriber', { role: 'subscriber', peer: 'none', bytes: position - this.#accountedFor })
      this.#accountedFor = position
    }
  }
}

/**
 * @param {Buffer} lines
 * @param {Feed} feed
 */
function pour (lines, feed) {
  if (lines.length === 0) return
  feed.push([lines], lines.length)
  feed.flush()
}
