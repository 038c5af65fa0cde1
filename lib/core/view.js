/**
 * @import { Policy } from '../public.js'
 * @import { Feed, Watcher } from './feed.js'
 * @import { Shared } from './hub.js'
 * @import { Standing } from './pacer.js'
 * @import { Scanner } from './scan.js'
 */
import { Ages } from './ages.js'
import { Branch } from './branch.js'
import { Scan } from './scan.js'
import { Subscriber } from './subscriber.js'
import { Deadline } from './turns.js'

/**
 * @typedef {object} ViewSettings times in milliseconds
 * @property {Policy} policy whether publishers wait for a subscriber that is behind
 * @property {Policy} [atLimit] what happens to one at `maxLag`, if not what the policy says
 * @property {number} [stallTimeout] if not the hub's; 0 is never
 * @property {boolean} [isAudience] false if its subscribers are not those that the lines are published for
 * @property {boolean} [isSink] its subscriber skips no more than it must, and is waited for at the end of the input
 * @property {Feed} [feed] if not the main one
 * @property {(lines: Buffer) => Buffer} [select] picks its lines, once for all its subscribers
 * @property {(lines: Buffer, subscriber: { catchUp: () => void }) => Buffer} [throttle] gives the first lines that
 *   may be sent now. If none may, it calls `catchUp` later.
 * @property {number} [maxAge] keeps older lines out of the replay, and out of a sink's backlog
 * @property {number} [heartbeat] an empty line is sent after this long a silence
 * @property {string} [name]
 */

/** What the subscribers of one address see of the feed. It owns its filter, timers and watchers, and can be closed. */
export class View {
  /** @type {Set<Subscriber>} */
  subscribers = new Set()
  /** Bytes handed over to them all, and when the last were. */
  bytes = 0
  lastData = Date.now()

  #shared
  #parent
  #branch
  /** @type {{ own: Ages, parent: Ages } | undefined} */
  #ages
  #watchers = 0
  #wasIdle = true
  #isClosing = false
  /** Whether new lines reach its subscribers, so that the pacer counts them. */
  #isCounted = true
  /** @type {Promise<void> | undefined} */
  #closing
  /** @type {Promise<void> | undefined} */
  #finishing
  /** Where it stops reading a feed that is not its own. */
  #limit = Infinity
  /** @type {(() => void)[]} */
  #cleanUps = []
  #onEmpty = () => {}

  /**
   * @param {Shared} shared
   * @param {ViewSettings & { feed: Feed }} settings
   */
  constructor (shared, settings) {
    const { feed, select, maxAge, heartbeat } = settings
    this.name = settings.name
    this.throttle = settings.throttle
    this.policy = settings.policy
    this.atLimit = settings.atLimit ?? settings.policy
    this.stallTimeout = settings.stallTimeout ?? shared.limits.stallTimeout
    this.isAudience = settings.isAudience ?? true
    this.isSink = settings.isSink ?? false
    this.#shared = shared
    this.#parent = feed
    // Nothing says how old the lines are that the replay already holds.
    this.#branch = select && new Branch(shared, feed, maxAge ? feed.backlog.end : feed.entry, select, {
      wantsLines: () => this.subscribers.size + this.#watchers > 0 || feed.replay !== null,
      afterReading: () => this.#afterFiltering()
    })
    /** @type {Feed} */
    this.feed = this.#branch?.feed ?? feed
    if (maxAge) this.#followAges(maxAge)
    if (heartbeat) this.#beatWhenSilent(heartbeat)
    shared.views.add(this)
  }

  /**
   * @param {string} peer
   * @param {object} [options]
   * @param {number} [options.resumeAt] where to start, if that is still in the replay
   * @param {boolean} [options.isBystander] publishers never wait for it, so at the limit it skips or is cut off
   * @returns {Subscriber} gets its lines once an outlet is attached
   */
  join (peer, { resumeAt = -1, isBystander = false } = {}) {
    const subscriber = new Subscriber(this.#shared, this, peer, this.entry(resumeAt), isBystander)
    if (this.isAudience && this.#isCounted) this.#shared.onAudience(this.#ages?.parent.start ?? 0)
    this.subscribers.add(subscriber)
    this.feed.readers.add(subscriber)
    if (this.#isCounted) this.#shared.pacer.count(1, this.isAudience)
    if (!this.#isClosing) subscriber.applyPolicy()
    return subscriber
  }

  /**
   * @param {number} resumeAt
   * @returns {number} where a newcomer starts: there, if that is still in the replay
   */
  entry (resumeAt) {
    const start = this.feed.replay?.includes(resumeAt) ? resumeAt : this.feed.entry
    return Math.min(Math.max(start, this.freshFrom), this.end)
  }

  /** Whether lines can pass without moving its positions, as they do when its filter has nobody to work for. */
  get canMissLines () {
    return this.#branch !== undefined && this.feed.replay === null
  }

  /**
   * @param {Watcher} watcher is no subscriber: it has no backlog, and slows nobody
   * @returns {() => void} stops it
   */
  watch (watcher) {
    const stop = this.feed.watch(watcher)
    this.#watchers++
    return () => {
      stop()
      this.#watchers--
    }
  }

  /**
   * Like `watch`, for work that must take turns.
   * @param {number} position from `entry`
   * @param {Scanner} scanner
   * @returns {() => void} stops it
   */
  scan (position, scanner) {
    const scan = new Scan(this.#shared, this.feed, position, scanner)
    this.#watchers++
    return () => {
      scan.close()
      this.#watchers--
    }
  }

  /**
   * @param {number} size
   * @returns {Buffer} a copy of the newest lines of the replay that fit in that many bytes
   */
  replayed (size) {
    const { backlog, entry } = this.feed
    const start = Math.max(entry, this.freshFrom)
    const from = Math.max(start, backlog.end - size - 1)
    const bytes = Buffer.allocUnsafe(backlog.end - from)
    for (let at = 0; at < bytes.length;) at += backlog.read(from + at).copy(bytes, at)
    return from === start ? bytes : bytes.subarray(bytes.indexOf(this.#shared.limits.delimiter) + 1)
  }

  /** The position before which lines are too old. */
  get freshFrom () {
    return this.#ages?.own.start ?? 0
  }

  /**
   * @param {number} size less than the backlog holds
   * @returns {number} where the newest lines that fit in that many bytes begin
   */
  startOfNewest (size) {
    if (size <= 0) return this.end
    const { backlog } = this.feed
    const before = backlog.end - size - 1
    const lines = backlog.read(before)
    return Math.min(before + (lines.indexOf(this.#shared.limits.delimiter) + 1 || lines.length), this.end)
  }

  /** Gives its subscribers the lines that are in the feed now, and ends them. Resolves when they have all gone. */
  finish () {
    this.#finishing ??= this.#finish()
    return this.#finishing
  }

  /**
   * Finishes, and lets go of everything.
   * @param {number} timeout milliseconds, after which the rest are cut off
   */
  close (timeout) {
    this.#closing ??= this.#close(timeout)
    return this.#closing
  }

  async #finish () {
    this.#parent.flush()
    this.#isClosing = true
    if (this.#branch) this.#branch.limit = this.#parent.backlog.end
    else this.#limit = this.#parent.backlog.end
    for (const subscriber of this.subscribers) subscriber.catchUp()
    if (this.subscribers.size > 0) await new Promise((resolve) => { this.#onEmpty = () => resolve(undefined) })
  }

  /** @param {number} timeout */
  async #close (timeout) {
    const deadline = new Deadline(timeout, () => this.subscribers.forEach((late) => late.close('shutdown-timeout')))
    const { pacer } = this.#shared
    const finished = this.finish()
    this.#isCounted = pacer.isClosing
    if (!this.#isCounted) pacer.count(-this.subscribers.size, this.isAudience)
    await finished
    deadline.clear()
    this.#branch?.close()
    for (const cleanUp of this.#cleanUps.splice(0)) cleanUp()
    this.#shared.views.delete(this)
  }

  // The rest is for the core.

  /** The position after the last byte for its subscribers. */
  get end () {
    return Math.min(this.feed.backlog.end, this.#limit)
  }

  /** Bytes that its filter has yet to look at. */
  get unfiltered () {
    return this.#branch?.unread ?? 0
  }

  /** Whether it holds its last line. */
  get isComplete () {
    return this.#isClosing && this.unfiltered === 0
  }

  /**
   * @param {boolean} isBehind
   * @returns {Standing} of one of its subscribers
   */
  standing (isBehind) {
    if (this.policy === 'skip') return 'neutral'
    if (isBehind) return this.policy === 'wait' ? 'awaited' : 'behind'
    return this.isAudience && !this.#branch?.isIdle ? 'keeping-up' : 'neutral'
  }

  /** @param {Subscriber} subscriber is moved past lines that are too old */
  expire (subscriber) {
    if (this.#ages && this.isSink) subscriber.jumpTo(Math.min(this.#ages.own.start, this.end), 'too-old')
  }

  /** @param {Subscriber} subscriber */
  leave (subscriber) {
    this.subscribers.delete(subscriber)
    this.feed.readers.delete(subscriber)
    if (this.#isCounted) this.#shared.pacer.count(-1, this.isAudience)
    if (subscriber.position < this.end) this.feed.flushSoon()
    if (this.subscribers.size === 0) this.#onEmpty()
  }

  #afterFiltering () {
    const branch = /** @type {Branch} */ (this.#branch)
    const { limits, pacer, counters } = this.#shared
    const isOver = branch.unread > 0 && this.#parent.backlog.end - branch.position > limits.maxLag && !pacer.isClosing
    if (isOver && !(this.atLimit === 'wait' && [...this.subscribers].some(({ isBystander }) => !isBystander))) {
      for (const subscriber of this.subscribers) {
        if (this.atLimit !== 'skip') subscriber.close('max-lag')
        else counters.drop('skipped', { role: 'subscriber', peer: subscriber.peer, endpoint: this.name, bytes: branch.unread, policy: this.policy })
      }
      branch.position += branch.unread
    }
    this.feed.flush()
    if (branch.isIdle !== this.#wasIdle) this.subscribers.forEach((subscriber) => subscriber.applyPolicy())
    this.#wasIdle = branch.isIdle
  }

  /** @param {number} maxAge */
  #followAges (maxAge) {
    const own = new Ages(this.feed, maxAge)
    this.#ages = { own, parent: this.#branch ? new Ages(this.#parent, maxAge) : own }
    this.#cleanUps.push(own.close, this.#ages.parent.close)
    if (!this.isSink) return
    // Otherwise one that is not connected could hold publishers up for lines that it no longer wants.
    this.#every(maxAge, (subscriber) => {
      this.expire(subscriber)
      subscriber.catchUp()
    })
  }

  /** @param {number} silence */
  #beatWhenSilent (silence) {
    const emptyLine = Buffer.of(this.#shared.limits.delimiter)
    const timer = this.#every(silence, (subscriber) => subscriber.beat(emptyLine))
    this.#cleanUps.push(this.feed.watch(() => timer.refresh()))
  }

  /**
   * @param {number} interval
   * @param {(subscriber: Subscriber) => void} visit
   */
  #every (interval, visit) {
    const timer = setInterval(() => this.subscribers.forEach(visit), interval).unref()
    this.#cleanUps.push(() => clearInterval(timer))
    return timer
  }
}
