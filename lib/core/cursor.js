/**
 * @import { Feed } from './feed.js'
 * @import { Shares } from './turns.js'
 */
import { ArchiveReader } from './archive.js'
import { clock } from './clock.js'
import { firstKeptRun, messagesOf } from './lines.js'

/**
 * @typedef {object} Reader whoever a cursor reads for
 * @property {() => void} catchUp there may be more to read, so it calls `read`
 * @property {boolean} isReady it can take lines now
 * @property {(lines: Buffer, position: number) => number} take is offered whole lines, and says how many bytes it took
 * @property {(position: number) => void} [missUpTo] the archive lacks the lines before this. It moves the cursor on, or closes it.
 */

/** @typedef {{ end: number, select: (lines: Buffer) => Buffer }} Screen lines before `end` are read only if `select` keeps them */

// The most bytes that a `Screen` filters in one step, since it tests each line separately.
const SCREEN_PORTION = 16 * 1024

/** A position in a feed. It reads on in portions, as time allows, and the feed keeps what it has yet to read. */
export class Cursor {
  /** It reads nothing past this position. */
  stopAt = Infinity
  /** The feed also keeps the lines from here on, up to `maxLag` of them, so that they can be read again. */
  keptFrom = Infinity
  /** A read ends at the first line end past this many bytes. */
  portion = Infinity
  /**
   * @type {keyof Shares | undefined} the time budget that every read is charged to. If unset, only reads of a backlog
   *   are charged, to `server`.
   */
  work
  /** @type {boolean | undefined} set by `Turns`: whether the last read took longer than a whole time slice */
  isSlow

  #shares
  #reader
  #gather = 0
  #wentBackFrom = 0
  /** @type {Screen | undefined} */
  #screen
  /** @type {ArchiveReader | undefined} while it is further back than memory holds */
  #stored
  #wasLagging = false

  /** @param {Feed} feed @param {number} position @param {Shares} shares @param {Reader} reader */
  constructor (feed, position, shares, reader) {
    this.feed = feed
    this.position = position
    this.#shares = shares
    this.#reader = reader
    feed.cursors.add(this)
  }

  /** The position after the last byte that it can read now. */
  get end () {
    return Math.min(this.feed.backlog.end, this.stopAt)
  }

  get unread () {
    return this.end - this.position
  }

  /** The furthest position that it has ever reached. */
  get furthest () {
    return Math.max(this.position, this.#wentBackFrom)
  }

  catchUp () {
    this.#reader.catchUp()
  }

  /** Offers lines to its reader, until there are none left, the reader is busy, or this turn's time is up. */
  read () {
    while (this.#reader.isReady && this.position < this.end && this.#readPortion());

    // Only a flush releases the backlog, and no more lines may come to cause one.
    const isLagging = this.position < this.end
    if (this.#wasLagging && !isLagging) this.feed.flushSoon()
    this.#wasLagging = isLagging
  }

  /** The oldest position that the feed must keep in memory for it. */
  oldest () {
    const { archive, backlog, limits: { maxLag } } = this.feed
    if (archive) {
      const floor = Math.max(backlog.start, backlog.end - maxLag)
      const needed = this.position < floor ? this.feed.firstUnwritten(this.position) : this.position
      return needed < floor || needed >= this.stopAt ? Infinity : needed
    }
    if (backlog.end - this.keptFrom > maxLag) this.keptFrom = this.feed.startOfNewest(maxLag)
    return this.position < this.stopAt ? Math.min(this.position, this.keptFrom) : this.keptFrom
  }

  /**
   * Makes the feed retain lines that were already read, for resending. Lines before the one at `position` are released.
   * @param {number} position
   */
  keepFrom (position) {
    const { archive, backlog } = this.feed
    if (this.keptFrom === Infinity) this.keptFrom = archive ? this.position : Math.max(this.position, backlog.start)
    if (position > this.keptFrom) this.keptFrom = Math.max(this.keptFrom, this.feed.startOfLine(position))
  }

  keepNothing () {
    this.keptFrom = Infinity
  }

  /** Skips ahead, or goes back to a line that was kept. @param {number} position the start of a line */
  moveTo (position) {
    // What lies before a gap is not read again.
    if (position > this.position && this.keptFrom < position) this.keptFrom = position
    this.#wentBackFrom = this.furthest
    this.position = position
  }

  /** @param {number} bytes that its next reads may copy together, within an eighth of `maxLag` */
  gatherUpTo (bytes) {
    this.#gather = Math.min(bytes, Math.floor(this.feed.limits.maxLag / 8))
  }

  /** @param {Screen | undefined} screen */
  screenWith (screen) {
    this.#screen = screen
  }

  /** @param {Feed} feed a fork of its present one */
  switchTo (feed) {
    if (this.feed.cursors.delete(this)) feed.cursors.add(this)
    this.feed = feed
  }

  close () {
    if (this.feed.cursors.delete(this) && this.oldest() < this.feed.backlog.end) this.feed.flushSoon()
    // `Turns` may still call this cursor later. This makes that call read nothing.
    this.stopAt = this.position
  }

  /** @returns {boolean} whether it got any further */
  #readPortion () {
    const { position, end } = this
    const lines = position < this.feed.backlog.start ? this.#peekStored(position, end) : this.#peek(position, end)
    if (lines === undefined) return false

    if (this.#screen && position >= this.#screen.end) this.#screen = undefined
    // The read that brings a cheap reader up to date is never put off.
    const isFree = this.work === undefined && this.#screen === undefined && position + lines.length === end
    const taken = isFree ? this.#reader.take(lines, position) : this.#takeInTurn(lines, position)
    this.position += taken
    return taken > 0
  }

  /** @param {Buffer} lines @param {number} position */
  #takeInTurn (lines, position) {
    const turns = this.#shares[this.work ?? 'server']
    if (!turns.allows(this)) return 0
    const since = performance.now()
    const taken = this.#screen ? this.#takeScreened(lines, position, this.#screen) : this.#reader.take(lines, position)
    turns.charge(this, since)
    return taken
  }

  /** @param {Buffer} lines @param {number} position @param {Screen} screen */
  #takeScreened (lines, position, screen) {
    const { limits } = this.feed
    const { start, end } = firstKeptRun(messagesOf(lines.subarray(0, screen.end - position), SCREEN_PORTION, limits), screen.select, limits)
    return start + (end > start ? this.#reader.take(lines.subarray(start, end), position + start) : 0)
  }

  /** @param {number} position @param {number} end */
  #peekStored (position, end) {
    const { archive, backlog, limits } = this.feed
    this.#stored ??= new ArchiveReader(/** @type {NonNullable<typeof archive>} */ (archive), (asked, start) => this.#onLoaded(asked, start))
    const lines = this.#stored.read(position, backlog.start)
    return lines && messagesOf(lines.subarray(0, end - position), this.portion, limits)
  }

  /** @param {number} asked @param {number} start of the block that has come */
  #onLoaded (asked, start) {
    if (asked === this.position && asked < this.stopAt) {
      if (start <= asked) this.position = start
      else this.#reader.missUpTo?.(Math.min(start, this.feed.backlog.start, this.end))
    }
    clock.read()
    this.catchUp()
  }

  /** @param {number} position @param {number} end */
  #peek (position, end) {
    this.#stored = undefined
    const { backlog, limits } = this.feed
    const lines = backlog.read(position)
    if (position + lines.length > end) return messagesOf(lines.subarray(0, end - position), this.portion, limits)
    if (position + lines.length === end || lines.length >= this.#gather) return messagesOf(lines, this.portion, limits)
    return backlog.copy(position, Math.max(position + lines.length, backlog.startOfLine(Math.min(position + this.#gather, end), limits.delimiter)))
  }
}
