/**
 * @import { Policy } from '../public.js'
 * @import { Feed } from './feed.js'
 * @import { Hub } from './hub.js'
 */
import { Freshness } from './ages.js'
import { Subscriber } from './subscriber.js'

/**
 * @typedef {object} TapSettings
 * @property {Policy} policy
 * @property {'client' | 'sink' | 'link'} [kind] a sink is never cut off; nor is a link, which carries lines to
 *   other servers
 * @property {number} [maxAge] milliseconds
 * @property {number} [heartbeat] milliseconds
 */

/** Where the subscribers of one address join a feed, and what they have in common. */
export class Tap {
  /** @type {Set<Subscriber>} */
  #subscribers = new Set()
  /** @type {NodeJS.Timeout[]} */
  #timers = []
  #freshness

  /**
   * @param {Hub} hub
   * @param {Feed} feed
   * @param {TapSettings} settings
   */
  constructor (hub, feed, { policy, kind = 'client', maxAge, heartbeat }) {
    this.hub = hub
    this.feed = feed
    this.policy = policy
    this.kind = kind
    this.#freshness = maxAge ? new Freshness(feed, maxAge) : null
    if (maxAge && kind === 'sink') this.#expireRegularly(maxAge)
    if (heartbeat) this.#beatWhenSilent(heartbeat)
  }

  /**
   * @param {string} peer
   * @param {number} [position] where to start, if not with the replay
   * @returns {Subscriber} gets its lines once an outlet is attached
   */
  join (peer, position = this.feed.entry) {
    const subscriber = new Subscriber(this, peer, Math.max(position, this.#freshness?.start ?? 0))
    this.#subscribers.add(subscriber)
    this.feed.subscribers.add(subscriber)
    this.hub.addSubscriber(subscriber)
    return subscriber
  }

  /** @param {Subscriber} subscriber */
  leave (subscriber) {
    this.#subscribers.delete(subscriber)
    this.feed.subscribers.delete(subscriber)
    this.hub.removeSubscriber(subscriber)
  }

  /**
   * Moves a sink past stale lines.
   * @param {Subscriber} subscriber
   */
  expire (subscriber) {
    if (this.#freshness && this.kind === 'sink') subscriber.jumpTo(this.#freshness.start, 'too-old')
  }

  close () {
    this.#timers.forEach(clearInterval)
  }

  /**
   * Otherwise a sink that is down could hold publishers up for lines that it no longer wants.
   * @param {number} maxAge
   */
  #expireRegularly (maxAge) {
    this.#every(maxAge, (subscriber) => {
      this.expire(subscriber)
      subscriber.catchUp()
    })
  }

  /** @param {number} silence */
  #beatWhenSilent (silence) {
    const emptyLine = Buffer.of(this.hub.limits.delimiter)
    const timer = this.#every(silence, (subscriber) => subscriber.beat(emptyLine))
    this.feed.watchers.push(() => timer.refresh())
  }

  /**
   * @param {number} interval
   * @param {(subscriber: Subscriber) => void} visit
   */
  #every (interval, visit) {
    const timer = setInterval(() => this.#subscribers.forEach(visit), interval).unref()
    this.#timers.push(timer)
    return timer
  }
}
