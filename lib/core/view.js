/**
 * @import { Audience } from './audience.js'
 * @import { Select } from './branch.js'
 * @import { Counters } from './counters.js'
 * @import { Screen } from './cursor.js'
 * @import { Feed, Watcher } from './feed.js'
 * @import { Pacer } from './pacer.js'
 * @import { ReaderPolicy } from './policy.js'
 * @import { Scanner } from './scan.js'
 * @import { From } from './start.js'
 * @import { OnDrop } from './subscriber.js'
 * @import { Shares } from './turns.js'
 */
import { Branch } from './branch.js'
import { clock } from './clock.js'
import { Deadline } from './deadline.js'
import { Scan } from './scan.js'
import { sharedSelect } from './shared-select.js'
import { findStart } from './start.js'
import { Subscriber } from './subscriber.js'
import { startTimers } from './view-timers.js'

/**
 * @typedef {{ name?: string, policy: ReaderPolicy, select?: Select, start?: number }} ViewSettings `select` runs once
 *   for all subscribers, from `start` or the replay
 */

/** What the subscribers of one address see of the feed: all of it, or what their filter keeps. */
export class View {
  /** @type {Set<Subscriber>} */
  subscribers = new Set()
  /** Bytes sent to them all, and when the last were, by the clock. */
  bytes = 0
  lastData = clock.read()
  /**
   * @type {ReturnType<typeof sharedSelect> | undefined} The filter, when it runs as each subscriber reads. Used with a
   *   store, since a `Branch` holds only what is in memory.
   */
  select

  #source
  /** @type {Branch | undefined} */
  #branch
  #parts
  #audience
  #onGone
  #stopKeeping = () => {}
  #stopTimers
  /** @type {Map<Watcher, () => void>} each with the function that stops it */
  #watchers = new Map()
  /** @type {Set<Scan>} */
  #scans = new Set()
  /** @type {Screen | undefined} keeps newcomers from lines in the replay that an edited filter rejects */
  #screen
  /** Set by `finish`: the position in the source after the last line that this view delivers. */
  #stopAt = Infinity
  /** @type {Promise<void> | undefined} */
  #finished
  /** @type {Promise<void> | undefined} */
  #closed
  #onEmpty = () => {}

  /**
   * @param {Feed} source
   * @param {ViewSettings} settings
   * @param {{ pacer: Pacer, counters: Counters, shares: Shares, audience?: Audience }} parts
   * @param {() => void} onGone it is closed, and its last subscriber has left
   */
  constructor (source, { name, policy, select, start = source.entry }, parts, onGone) {
    this.name = name
    this.policy = policy
    /** The source, or its filter's branch of that. */
    this.feed = this.#source = source
    this.#parts = parts
    this.#audience = parts.audience
    this.#onGone = onGone
    if (select && source.archive) this.select = sharedSelect(select)
    else if (select) this.#branchOff(start, select)
    this.#keepPast()
    this.#stopTimers = startTimers(this.subscribers, policy, source.limits.delimiter)
  }

  /** Bytes that its filter has yet to look at. */
  get unfiltered () {
    return this.#branch === undefined ? 0 : this.#branch.cursor.unread
  }

  /** Whether it has its last line. */
  get isComplete () {
    return this.#stopAt !== Infinity && this.unfiltered === 0
  }

  /** True if the filter is skipped while nobody is connected. Matching lines can then be missing between two consecutive positions. */
  get canMissLines () {
    return this.#branch !== undefined && this.feed.replay === null && !this.policy.keepsPast
  }

  /**
   * @param {string} peer
   * @param {{ position?: number, isInPast?: boolean, onDrop?: OnDrop }} [options] `position` is from `locate`. `isInPast`
   *   says that it has asked for that itself, so that publishers do not wait for it until it has caught up.
   * @returns {Subscriber} gets its lines once an outlet is attached
   */
  join (peer, { position = this.entry(), isInPast = false, onDrop } = {}) {
    const subscriber = new Subscriber(this, { peer, position, isInPast, onDrop }, this.#parts)
    this.subscribers.add(subscriber)
    this.#audience?.join(this.policy.maxAge)
    subscriber.cursor.screenWith(this.#screen)
    if (this.#stopAt === Infinity) subscriber.applyPolicy()
    else this.#applyStop()
    return subscriber
  }

  /** Finds where a reader can start, and counts any gap. @param {From} from @param {string} peer */
  locate (from, peer) {
    const { position, gap } = findStart(this.feed, from, this.policy.maxAge)
    if (gap !== 0) this.#parts.counters.drop('gap', { role: 'subscriber', peer, endpoint: this.name, bytes: gap === 'unknown' ? 0 : gap })
    return { position, gap, isInPast: true }
  }

  /** @returns {number} where a newcomer starts: at `resumeAt`, if that is still in the replay */
  entry (resumeAt = -1) {
    const { feed, policy: { maxAge } } = this
    return Math.max(feed.replay?.includes(resumeAt) ? resumeAt : feed.entry, maxAge ? feed.freshFrom(maxAge) : 0)
  }

  /**
   * @param {(lines: Buffer, end: number) => void} onLines is no subscriber: it has no backlog, and slows nobody
   * @returns {() => void} stops it
   */
  watch (onLines) {
    /** @type {Watcher} */
    const watcher = (batch, position) => onLines(this.select?.(batch, position) ?? batch, position + batch.length)
    this.#watchers.set(watcher, this.feed.watch(watcher))
    return () => {
      this.#watchers.get(watcher)?.()
      this.#watchers.delete(watcher)
    }
  }

  /** Like `watch`, for costly work. @param {number} position from `entry` @param {Scanner} scanner */
  scan (position, scanner) {
    /** @type {Scanner['read']} */
    const read = (lines, end) => scanner.read(this.select?.(lines, end - lines.length) ?? lines, end)
    const scan = new Scan(this.feed, position, this.#parts.shares, { ...scanner, read })
    scan.cursor.screenWith(this.#screen)
    this.#scans.add(scan)
    return () => {
      scan.close()
      this.#scans.delete(scan)
    }
  }

  /** Applies a new name and policy to the subscribers that are there too. @param {Omit<ViewSettings, 'select'>} settings */
  reconfigure ({ name, policy }) {
    this.name = name
    this.policy = policy
    this.#keepPast()
    this.#stopTimers()
    this.#stopTimers = startTimers(this.subscribers, policy, this.feed.limits.delimiter)
    for (const subscriber of this.subscribers) subscriber.changePolicy()
  }

  /**
   * Every subscriber keeps its place, and the filter applies to the lines not yet filtered.
   * @param {Select | undefined} select
   * @param {'backlog' | 'new-lines'} from where a view's first filter starts. Only a view that nobody else will join
   *   can start in its backlog, since a newcomer gets all that the filter has yet to look at.
   */
  changeFilter (select, from) {
    if (this.#source.archive) {
      this.select = select && sharedSelect(select)
      return
    }
    select ??= (lines) => lines
    this.#source.flush()
    // What a cursor has once read keeps its position, or a sink would lose track of what it has to send again.
    const furthest = this.#cursors().reduce((most, cursor) => Math.max(most, cursor.furthest), this.#source.backlog.start)
    const branch = this.#branch ?? this.#branchOff(from === 'backlog' ? furthest : Math.min(this.#source.backlog.end, this.#stopAt), select)
    branch.select = select
    this.#screen = { end: this.feed.backlog.end, select }
  }

  /** @param {number} start @returns {Buffer} a copy of the replay from there on */
  replayFrom (start) {
    const lines = this.feed.backlog.copy(start, this.feed.backlog.end)
    return this.select?.(lines, start) ?? this.#screen?.select(lines) ?? lines
  }

  /** Gives its subscribers the lines that are in the feed now, and ends them. Resolves when they have all gone. */
  finish () {
    this.#finished ??= this.#finish()
    return this.#finished
  }

  /** Finishes, and lets go of everything. @param {number} timeout milliseconds, after which the rest are cut off */
  close (timeout) {
    this.#closed ??= this.#close(timeout)
    return this.#closed
  }

  // The next two are called only by its subscribers.

  /** @param {number} bytes */
  countSent (bytes) {
    this.bytes += bytes
    this.lastData = clock.now
    this.#parts.counters.bytesOut += bytes
  }

  /** @param {Subscriber} subscriber */
  leave (subscriber) {
    this.subscribers.delete(subscriber)
    this.#audience?.leave(1)
    if (this.subscribers.size === 0) this.#onEmpty()
  }

  async #finish () {
    this.#source.flush()
    this.#stopAt = this.#source.backlog.end
    this.#audience?.leave(this.subscribers.size)
    this.#audience = undefined
    this.#applyStop()
    for (const subscriber of this.subscribers) subscriber.catchUp()
    if (this.subscribers.size > 0) await new Promise((resolve) => { this.#onEmpty = () => resolve(undefined) })
  }

  /** @param {number} timeout */
  async #close (timeout) {
    const deadline = new Deadline(timeout, () => this.subscribers.forEach((late) => late.timeOut()))
    await this.finish()
    deadline.clear()
    this.#stopKeeping()
    this.#stopTimers()
    this.#branch?.cursor.close()
    for (const stop of this.#watchers.values()) stop()
    for (const scan of this.#scans) scan.close()
    this.#onGone()
  }

  /** The stop is for the cursors that read the source: the filter's if there is one, and else the subscribers'. */
  #applyStop () {
    if (this.#branch) this.#branch.cursor.stopAt = this.#stopAt
    for (const { cursor } of this.subscribers) cursor.stopAt = this.#branch ? Infinity : this.#stopAt
  }

  /** The source keeps its past too, so that lines which are kept do not count as having had no subscriber. */
  #keepPast () {
    this.#stopKeeping()
    const stops = this.policy.keepsPast ? [this.feed.retain(), this.#source.retain()] : []
    this.#stopKeeping = () => stops.splice(0).forEach((stop) => stop())
  }

  #cursors () {
    return [...this.subscribers, ...this.#scans].map(({ cursor }) => cursor)
  }

  /** @param {number} position in the source, which no cursor is past @param {Select} select */
  #branchOff (position, select) {
    const branch = this.#branch = new Branch(this.#source, position, select, this.#parts.shares, {
      wantsLines: () => this.subscribers.size + this.#watchers.size + this.#scans.size > 0 || !this.canMissLines,
      afterReading: () => this.#afterFiltering(branch)
    })
    this.feed = branch.feed
    for (const cursor of this.#cursors()) cursor.switchTo(this.feed)
    for (const [watcher, stop] of this.#watchers) {
      stop()
      this.#watchers.set(watcher, this.feed.watch(watcher))
    }
    this.#applyStop()
    this.#keepPast()
    return branch
  }

  /** What a filter has yet to look at is lag of its subscribers, so `maxLag` holds for that too. @param {Branch} branch */
  #afterFiltering ({ cursor }) {
    const { backlog, limits } = this.#source
    const isAwaited = this.policy.backpressure === 'always' && this.subscribers.size > 0
    if (cursor.unread > 0 && backlog.end - cursor.position > limits.maxLag && !isAwaited && !this.#parts.pacer.isClosed) {
      const { onOverflow } = this.policy
      const next = Math.min(this.#source.startOfNewest(onOverflow === 'drop-oldest' ? limits.maxLag : 0), cursor.end)
      for (const subscriber of this.subscribers) {
        if (onOverflow === 'close') subscriber.close('max-lag')
        else subscriber.drop('skipped', next - cursor.position)
      }
      cursor.moveTo(next)
    }
    this.feed.flush()
  }
}
