/**
 * @import { Archive } from './archive.js'
 * @import { Outlet } from './outlet.js'
 * @import { Limits } from './policy.js'
 */
import assert from 'node:assert'
import { Backlog } from './backlog.js'
import { clock } from './clock.js'
import { Lineage } from './lineage.js'
import { Replay } from './replay.js'
import { Timeline } from './timeline.js'

// One turn can bring hundreds of megabytes, so a batch is sent early when its page is full. Fewer, larger writes
// are faster, but a write is also the step in which a subscriber's lag goes down. A full MiB
// measures a quarter slower than this.
const SMALLEST_PAGE = 128 * 1024
const LARGEST_PAGE = 896 * 1024

// A source counts as alone after this many reads with none from another.
const ALONE_AFTER = 8

/** @typedef {(batch: Buffer, position: number) => void} Watcher sees each batch before it is sent, and copies what it keeps */

/** A log of lines. It gathers those of one turn of the event loop into one batch, and then wakes every cursor. */
export class Feed {
  /** @type {Set<{ catchUp: () => void, oldest: () => number }>} */
  cursors = new Set()
  timeline = new Timeline()
  lineage = new Lineage()
  /** @type {Archive | undefined} */
  archive

  /** @type {Set<Watcher>} */
  #watchers = new Set()
  #onTurnEnd
  /** A flush will follow in this turn, and the clock has been read in it. */
  isFlushDue = false
  #isFlushing = false
  #isHeld = false
  #retainers = 0
  /** @type {unknown} the publisher that made the last read, and how many consecutive reads it has made */
  #lastSource
  #streak = 0

  /** @param {Limits} limits @param {() => void} [onTurnEnd] @param {Backlog} [backlog] */
  constructor (limits, onTurnEnd, backlog) {
    this.limits = limits
    this.#onTurnEnd = onTurnEnd
    this.backlog = backlog ?? new Backlog(Math.min(Math.max(limits.behindAt, SMALLEST_PAGE), LARGEST_PAGE))
    this.replay = limits.replay > 0 ? new Replay(this.backlog, limits) : null
  }

  /** Where a new subscriber starts. */
  get entry () {
    return this.replay?.start ?? this.backlog.end
  }

  /** Where the lines begin that are kept for readers who may ask for them. */
  get keptFrom () {
    return Math.min(this.#keptInMemory(), this.archive?.start ?? Infinity)
  }

  /** Whether it keeps any lines for readers who come later. */
  get hasPast () {
    return this.archive !== undefined || this.replay !== null || this.#retainers > 0
  }

  /** The position after the last line that was pushed, flushed or not. */
  get head () {
    return this.backlog.end + this.backlog.gathered
  }

  /** @param {Buffer} lines are whole, and are copied at once */
  push (lines) {
    this.#makeRoom(lines.length)
    this.backlog.add(lines)
    this.#flushInTime()
  }

  /** @param {Buffer[]} pieces that join to whole lines @param {number} length their sum */
  pushPieces (pieces, length) {
    this.#makeRoom(length)
    for (const piece of pieces) this.backlog.add(piece)
    this.#flushInTime()
  }

  /** Sends what has gathered, and releases what no cursor needs any more. */
  flush () {
    assert(!this.#isFlushing, 'nothing calls back into a flush')
    this.#isFlushing = true
    clock.read()
    if (this.backlog.gathered > 0) {
      const position = this.backlog.end
      const batch = this.backlog.seal()
      this.replay?.add(batch, position)
      for (const watch of this.#watchers) watch(batch, position)
    }

    let oldest = this.#keptInMemory()
    for (const cursor of this.cursors) {
      cursor.catchUp()
      oldest = Math.min(oldest, cursor.oldest())
    }
    this.backlog.release(oldest)
    this.timeline.release(this.archive === undefined ? oldest : Math.min(oldest, this.archive.start))
    this.#isFlushing = false
  }

  /** Flushes once all the reads of this turn are done. */
  flushSoon () {
    if (this.isFlushDue) return
    this.isFlushDue = true
    clock.read()
    setImmediate(this.endTurn)
  }

  /**
   * Batching gains nothing while one source has the feed to itself, so its lines need not wait for the end of the turn.
   * @param {unknown} source has been read for the last time in this turn
   * @returns {boolean} if true, the caller pushes the lines of that read and then calls `endTurn`
   */
  claimFlush (source) {
    this.#streak = source === this.#lastSource ? this.#streak + 1 : 0
    this.#lastSource = source
    if (this.#streak < ALONE_AFTER || this.isFlushDue) return false
    this.isFlushDue = true
    clock.read()
    return true
  }

  /** While it is held, lines gather across turns, and only a full batch is flushed. @param {boolean} isHeld */
  setHeld (isHeld) {
    this.#isHeld = isHeld
    if (this.isFlushDue) this.endTurn()
  }

  endTurn = () => {
    if (this.#isHeld) return
    this.isFlushDue = false
    this.flush()
    this.#onTurnEnd?.()
  }

  /** @param {Watcher} watcher @returns {() => void} stops it */
  watch (watcher) {
    this.#watchers.add(watcher)
    return () => { this.#watchers.delete(watcher) }
  }

  /** @param {number} position @returns {number} the first from there on that is in memory, and that the store failed to write */
  firstUnwritten (position) {
    return this.archive?.firstUnwritten(Math.max(position, this.backlog.start)) ?? Infinity
  }

  /**
   * A store lets a reader lag further, except by lines that it has failed to write. Once the disk works again, publishers
   * wait on account of those only for a reader that must get every line.
   * @param {number} position of the reader @param {number} lag @param {boolean} mustGetAll
   */
  isBehind (position, lag, mustGetAll) {
    const { archive, backlog, limits: { behindAt } } = this
    if (!archive || lag <= behindAt || lag > archive.reach) return lag > behindAt
    return (mustGetAll || archive.isFailing) && backlog.end - this.firstUnwritten(position) > behindAt
  }

  /** @param {number} maxAge milliseconds @returns {number} where the lines that are no older begin */
  freshFrom (maxAge) {
    return Math.min(this.timeline.firstSince(performance.now() - maxAge), this.backlog.end)
  }

  /** Like `freshFrom`, but errs towards more lines. @param {number} age milliseconds */
  coveringFrom (age) {
    return Math.min(this.timeline.firstCovering(performance.now() - age), this.backlog.end)
  }

  /** @param {number} position @returns {number} the start of its line. The archive finds that itself, when it is read. */
  startOfLine (position) {
    const { backlog } = this
    return position < backlog.start ? position : Math.max(backlog.start, backlog.startOfLine(position, this.limits.delimiter))
  }

  /**
   * Retains the newest `maxLag / 2` bytes for readers that resume. One that starts there is then only halfway to its
   * lag limit.
   * @returns {() => void} stops that
   */
  retain () {
    this.#retainers++
    return () => { this.#retainers-- }
  }

  /** Makes a feed that is still empty go on from an earlier run. @param {number} position @param {Buffer} lines for its replay */
  continueAt (position, lines) {
    this.backlog.start = this.backlog.end = position - lines.length
    this.backlog.turnPage(lines.length)
    this.backlog.add(lines)
    if (lines.length > 0) this.backlog.seal()
    this.replay?.startAt(this.backlog.start)
  }

  /** @param {number} size less than the backlog holds @returns {number} where the newest lines that fit in it begin */
  startOfNewest (size) {
    if (size <= 0) return this.backlog.end
    const before = this.backlog.end - size - 1
    const lines = this.backlog.read(before)
    return before + (lines.indexOf(this.limits.delimiter) + 1 || lines.length)
  }

  /**
   * @param {number} end
   * @returns {Feed} a new feed that shares this one's lines and replay up to `end`, and is independent after that
   */
  fork (end) {
    const fork = new /** @type {typeof Feed} */ (this.constructor)(this.limits, undefined, this.backlog.fork(end))
    fork.timeline = this.timeline.upTo(end)
    fork.lineage = this.lineage.childAt(end)
    fork.replay?.startAt(Math.min(this.entry, end))
    return fork
  }

  /** @param {Outlet} outlet @returns {Pick<Outlet, 'write'>} what a subscriber writes with */
  writerFor (outlet) {
    return outlet
  }

  #keptInMemory () {
    if (this.#retainers === 0 || this.archive) return this.entry
    const half = Math.floor(this.limits.maxLag / 2)
    return Math.min(this.entry, this.backlog.size > half ? this.startOfNewest(half) : this.backlog.start)
  }

  /** @param {number} length */
  #makeRoom (length) {
    if (this.backlog.fits(length)) return
    if (this.backlog.gathered > 0) this.flush()
    if (!this.backlog.fits(length)) this.backlog.turnPage(length)
  }

  #flushInTime () {
    if (this.backlog.gathered >= this.limits.behindAt) this.flush()
    else this.flushSoon()
  }
}
