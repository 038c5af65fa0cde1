/**
 * @import { CloseReason, DropReason } from '../public.js'
 * @import { Page } from './backlog.js'
 * @import { Counters } from './counters.js'
 * @import { Reader } from './cursor.js'
 * @import { Feed } from './feed.js'
 * @import { Outlet, Progress } from './outlet.js'
 * @import { Pacer } from './pacer.js'
 * @import { ReaderPolicy } from './policy.js'
 * @import { Shares } from './turns.js'
 */
import { causeOf } from '../errors.js'
import { clock } from './clock.js'
import { Cursor } from './cursor.js'

/**
 * What a subscriber needs of the view that it has joined.
 * @typedef {object} JoinedView
 * @property {string | undefined} name
 * @property {Feed} feed
 * @property {ReaderPolicy} policy
 * @property {((lines: Buffer, position: number) => Buffer) | undefined} select if its filter is applied as each subscriber reads
 * @property {number} unfiltered bytes that its filter has yet to look at
 * @property {boolean} isComplete it has its last line
 * @property {(bytes: number) => void} countSent
 * @property {(subscriber: Subscriber) => void} leave
 */

/** @typedef {(reason: DropReason, bytes: number, cause?: string) => void} OnDrop */

// Filtered at a time, where that is done as the subscriber reads.
const SELECT_PORTION = 64 * 1024

/** Writes what a cursor reads to an outlet, one write at a time, and applies its policy when it falls behind. */
export class Subscriber {
  /** When it joined, and when it was last sent lines, by the clock. */
  since = clock.read()
  lastData = this.since
  /** Bytes that were sent, and those of the write that is not yet done. */
  bytes = 0
  inFlight = 0
  /** Its outlet can take a write now. */
  isReady = false
  isClosed = false
  /** The far end has closed its sending side, and so may be gone. */
  isHalfClosed = false

  /** @type {Outlet | null} */
  #outlet = null
  /** @type {Pick<Outlet, 'write'> | null} */
  #writer = null
  #isWriting = false
  #isEnded = false
  #isBehind = false
  /** It has asked for lines of the past, and has yet to reach the present. Nobody waits for it meanwhile. */
  #isInPast
  #joinedAt
  /** Its place is saved, so what it has not had when it closes is not lost. */
  #isSaved = false
  /** Lines before this position have arrived once, and are only being repeated. They are no lag, and no loss. */
  #repeatsEnd = 0
  #lastProgress = 0
  #lastHeartbeat = 0
  /** @type {Page | null} of the write in flight */
  #page = null
  #pacer
  #counters
  #onDrop

  /**
   * @param {JoinedView} view
   * @param {{ peer: string, position: number, isInPast: boolean, onDrop?: OnDrop }} joining
   * @param {{ pacer: Pacer, counters: Counters, shares: Shares }} parts
   */
  constructor (view, { peer, position, isInPast, onDrop }, { pacer, counters, shares }) {
    this.view = view
    this.peer = peer
    /** @type {Reader['take']} */
    this.take = this.#takeAll
    /** @type {Cursor} */
    this.cursor = new Cursor(view.feed, position, shares, this)
    this.#pacer = pacer
    this.#counters = counters
    this.#onDrop = onDrop
    this.#isInPast = isInPast
    this.#joinedAt = view.feed.backlog.end
    pacer.add(this)
  }

  get policy () {
    return this.view.policy
  }

  /** Bytes that it is owed. */
  get lag () {
    return this.#unsent(this.cursor.end) + this.view.unfiltered
  }

  get outlet () {
    return this.#outlet
  }

  get isConnected () {
    return this.#outlet !== null
  }

  /** Whether publishers are paused for its sake. */
  get holdsUpPublishers () {
    return this.#pacer.isWaitingFor(this)
  }

  /** When it was last sent anything, by the clock. */
  get lastWrite () {
    return Math.max(this.lastData, this.#lastHeartbeat)
  }

  /**
   * @param {Outlet} outlet
   * @param {Reader['take']} [take] chooses which of the lines to `send`, if not all
   */
  attach (outlet, take = this.#takeAll) {
    if (this.isClosed) return outlet.close('shutdown')
    this.#counters.open({ role: 'subscriber', peer: this.peer, endpoint: this.view.name })
    this.#outlet = outlet
    this.#writer = this.view.feed.writerFor(outlet)
    this.take = take
    this.#sizeReads()
    this.#lastHeartbeat = clock.read()
    this.#resume()
  }

  /**
   * It has lost its connection, and waits for the next. The caller accounts for the write in flight.
   * @param {CloseReason} reason
   * @param {{ cause?: string, resumeAt: number, repeatsEnd: number }} next where the next connection starts
   */
  detach (reason, { cause, resumeAt, repeatsEnd }) {
    if (this.isClosed) return
    const wasEnded = this.#isEnded
    this.cursor.moveTo(resumeAt)
    this.#repeatsEnd = repeatsEnd
    this.#outlet = this.#writer = this.#page = null
    this.isReady = this.#isWriting = this.#isEnded = false
    this.inFlight = 0
    if (wasEnded && this.cursor.unread === 0) return this.close('shutdown')
    this.#counters.close(reason, { role: 'subscriber', peer: this.peer, endpoint: this.view.name, cause })
    this.applyPolicy()
  }

  catchUp () {
    try {
      this.cursor.read()
    } catch (error) {
      this.close('write-error', causeOf(error))
    }
    const isUpToDate = this.isReady && !this.#isBehind && !this.#isInPast && this.cursor.unread + this.view.unfiltered === 0
    if (!isUpToDate || this.view.isComplete) this.applyPolicy()
  }

  /**
   * Applies the view's filter, if it runs as subscribers read. Every `take` function must call this before `send`.
   * @param {Buffer} lines
   * @param {number} position
   * @returns {Buffer} those that are for it
   */
  select (lines, position) {
    return this.view.select === undefined ? lines : this.view.select(lines, position)
  }

  /**
   * Writes to the outlet. If that may keep the buffer, the page is pinned for good, so it is garbage-collected and
   * never reused.
   * @param {Buffer} lines
   * @param {number} position of the read that they came from
   * @param {Progress} [progress]
   */
  send (lines, position, progress = this) {
    const { backlog } = this.cursor.feed
    const isOnPage = position >= backlog.start
    if (isOnPage && !this.#outlet?.copies) backlog.pin(position)
    if (this.#writer?.write(lines, position, progress)) return this.#countSent(lines.length)
    if (isOnPage) this.#page = backlog.pin(position)
    this.#awaitWrite(lines.length)
  }

  /** The write in flight is done. */
  written () {
    if (!this.#isWriting) return
    this.progressed(this.inFlight)
    if (this.#page) this.cursor.feed.backlog.unpin(this.#page)
    this.#page = null
    this.#resume()
  }

  /** Part of the write in flight is done. @param {number} [bytes] of it that are known to have arrived */
  progressed (bytes = 0) {
    this.#lastProgress = clock.read()
    bytes = Math.min(bytes, this.inFlight)
    this.inFlight -= bytes
    if (bytes > 0) this.#countSent(bytes)
  }

  /** Part of the write in flight cannot be sent. @type {OnDrop} */
  dropInFlight (reason, bytes, cause) {
    this.inFlight -= bytes
    this.drop(reason, bytes, cause)
  }

  /** Counts a loss. @type {OnDrop} */
  drop (reason, bytes, cause) {
    this.#counters.drop(reason, { ...this.#identity(), bytes, cause })
    this.#onDrop?.(reason, bytes, cause)
  }

  /** Sends it nothing, as if a write were in flight. It must be ready. @returns {() => void} lets it go on */
  holdBack () {
    this.#awaitWrite(0)
    return () => this.written()
  }

  /** @param {string} peer */
  rename (peer) {
    this.peer = peer
  }

  noteSaved () {
    this.#isSaved = true
  }

  noteHalfClose () {
    this.isHalfClosed = true
  }

  /** @param {CloseReason} reason @param {string} [cause] @param {number} [unconfirmed] bytes that were sent and lost */
  close (reason, cause, unconfirmed) {
    if (this.isClosed) return
    const bytes = this.#isSaved ? 0 : this.lag + (unconfirmed ?? this.#outlet?.acknowledgements?.outstanding ?? 0)
    // One that has had everything has lost nothing, however its connection then ends.
    if ((this.#isEnded || this.#isSaved) && bytes === 0) reason = 'shutdown'
    this.isClosed = true
    this.isReady = this.#isWriting = false
    if (bytes > 0) this.drop('undelivered', bytes, cause)
    this.#counters.close(reason, { ...this.#identity(), bytes, cause })
    this.inFlight = 0
    this.cursor.close()
    this.#pacer.remove(this)
    this.view.leave(this)
    this.#outlet?.close(reason)
  }

  // The rest is called only by the core.

  /** Ends it if it has had everything, enforces `maxLag`, and tells the pacer whether it is behind. */
  applyPolicy () {
    if (this.isClosed || this.#isEnded) return
    if (this.view.isComplete && this.cursor.unread === 0) return this.#end()
    if (this.#pacer.isClosed) return
    this.#pacer.noteLag()

    if (this.#isOverLimit()) this.#overflow()
    if (this.isClosed) return
    const { feed, position } = this.cursor
    const lag = this.#unsent(feed.backlog.end) + this.view.unfiltered
    const wasBehind = this.#isBehind
    this.#isInPast &&= lag > feed.limits.behindAt
    this.#isBehind = !this.#isInPast && feed.isBehind(position, lag, this.policy.backpressure === 'always')
    if (this.#isBehind !== wasBehind) this.#pacer.setBehind(this, this.#isBehind)
  }

  /** Its time at a shutdown is up. What has arrived by now is no loss. */
  async timeOut () {
    if (this.#outlet?.acknowledgements) await this.#outlet.acknowledgements.look()
    this.close('shutdown-timeout')
  }

  /**
   * The store lacks the lines before this position. Skips them, and applies the overflow policy unless the hole is only
   * in history from before the subscriber joined.
   * @param {number} position
   */
  missUpTo (position) {
    if (this.#isOverLimit() || (this.policy.onOverflow === 'close' && position > this.#joinedAt)) this.#overflow()
    this.#skipTo(position, 'skipped')
  }

  /** Its view has a new policy or filter. */
  changePolicy () {
    this.#sizeReads()
    this.#pacer.setBehind(this, this.#isBehind)
    this.skipStale()
  }

  /** Moves past the lines that are older than its policy allows. */
  skipStale () {
    const { maxAge } = this.policy
    if (maxAge) this.#skipTo(this.cursor.feed.freshFrom(maxAge), 'too-old')
    this.catchUp()
  }

  /** @param {Buffer} emptyLine is no part of the feed, and so is not counted */
  sendHeartbeat (emptyLine) {
    this.#lastHeartbeat = clock.now
    if (this.isReady && !this.#outlet?.isEnding && !this.#outlet?.write(emptyLine, undefined, this)) this.#awaitWrite(0)
  }

  cutIfStalled () {
    const { stallTimeout } = this.policy
    if (this.#isWriting && stallTimeout > 0 && clock.read() - this.#lastProgress >= stallTimeout) this.close('stalled')
  }

  /** It has paused publishers for some time. One that is not connected has a warning of its own. */
  reportBackpressure () {
    if (this.isConnected) this.#counters.notice('backpressure', { ...this.#identity(), bytes: this.lag })
  }

  /** @param {Buffer} lines @param {number} position */
  #takeAll (lines, position) {
    const kept = this.select(lines, position)
    if (kept.length > 0) this.send(kept, position)
    return lines.length
  }

  #sizeReads () {
    const hasFilter = this.view.select !== undefined
    this.cursor.portion = Math.min(this.#outlet?.portion ?? Infinity, hasFilter ? SELECT_PORTION : Infinity)
    this.cursor.work = this.#outlet?.work ?? (hasFilter ? 'server' : undefined)
  }

  /** @param {number} bytes */
  #countSent (bytes) {
    this.bytes += bytes
    this.lastData = clock.now
    this.view.countSent(bytes)
  }

  /** @param {number} bytes */
  #awaitWrite (bytes) {
    if (!this.isReady) return
    this.isReady = false
    this.#isWriting = true
    this.inFlight = bytes
    this.#lastProgress = clock.read()
  }

  #resume () {
    this.isReady = true
    this.#isWriting = false
    this.skipStale()
  }

  /** @param {number} end @returns {number} bytes before that position that have never been sent */
  #unsent (end) {
    return Math.max(0, end - Math.max(this.cursor.position - this.inFlight, this.#repeatsEnd))
  }

  #isOverLimit () {
    const { position, feed: { archive, backlog, limits } } = this.cursor
    if (archive) return position < Math.min(archive.start, backlog.start)
    return backlog.end - position + this.inFlight > limits.maxLag && (this.policy.backpressure !== 'always' || this.#isInPast)
  }

  #overflow () {
    const { feed } = this.cursor
    const { onOverflow } = this.policy
    if (onOverflow === 'close') this.close('max-lag')
    else if (onOverflow === 'skip-to-end') this.#skipTo(feed.backlog.end, 'skipped')
    else this.#skipTo(feed.archive ? Math.min(feed.archive.start, feed.backlog.start) : feed.startOfNewest(feed.limits.maxLag - this.inFlight), 'skipped')
  }

  /** @param {number} position the start of a line @param {DropReason} reason */
  #skipTo (position, reason) {
    position = Math.min(position, this.cursor.end)
    if (position <= this.cursor.position) return
    const lost = position - Math.max(this.cursor.position, this.#repeatsEnd)
    if (lost > 0) this.drop(reason, lost)
    this.cursor.moveTo(position)
  }

  #end () {
    this.#pacer.remove(this)
    if (this.#isWriting) return
    this.isReady = false
    this.#isEnded = true
    if (this.#outlet) this.#outlet.end()
    else this.close('shutdown')
  }

  #identity () {
    return { role: /** @type {const} */ ('subscriber'), peer: this.peer, endpoint: this.view.name, policy: this.policy.name }
  }
}
