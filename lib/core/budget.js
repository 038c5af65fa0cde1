import { Deadline } from './deadline.js'

/**
 * @typedef {object} Holder a publisher, as the budget knows it
 * @property {number} unfinished bytes that it holds, as last given to `set`
 * @property {number} silence milliseconds since it sent anything, which is 0 while it is paused
 * @property {number} activeTime milliseconds for which it has not been paused
 * @property {() => void} shed gives its bytes up
 * @property {() => void} proceed tries again to take what it was refused room for
 */

// A fragment is given up only after this many milliseconds of silence, and that is checked this often.
const LONGEST_SILENCE = 1000
const CHECK_INTERVAL = 100

// Bytes a millisecond. While others wait for room, the publisher that is using the reserve loses its fragment if it sends more slowly.
const SLOWEST = 16

// This share of the limit is only for fragments up to this size, so that long lines cannot hold short ones up.
const SHARE_FOR_SHORT = 1 / 16
const SHORT = 4096

/**
 * One limit on the bytes of all unfinished lines and messages together. When it is nearly used up, publishers wait
 * their turn. Room for one longest line is set aside, and one of them at a time may use that, so one can always finish.
 */
export class Budget {
  total = 0
  /** @type {Set<Holder>} in the order in which they were refused room */
  waiting = new Set()

  #maxLine
  #limit = 0
  #shared = 0
  #forShort = 0
  /** @type {Set<Holder>} */
  #holders = new Set()
  /**
   * @type {{ holder: Holder, held: number, since: number } | undefined} the one publisher that may use the reserve,
   *   with its `unfinished` and `activeTime` when it was chosen
   */
  #finisher
  /** @type {Deadline | undefined} */
  #check
  #isServingDue = false

  /** @param {number} limit @param {number} maxLine */
  constructor (limit, maxLine) {
    this.#maxLine = maxLine
    this.setLimit(limit)
  }

  /** @param {number} limit */
  setLimit (limit) {
    this.#limit = limit
    this.#shared = limit - this.#maxLine
    this.#forShort = Math.floor(limit * SHARE_FOR_SHORT)
    if (this.waiting.size > 0) this.#serveSoon()
  }

  /** Whether sources that cannot be paused, such as UDP, have pushed the total over the limit. */
  get isOverdrawn () {
    return this.total > this.#limit
  }

  /** @param {Holder} holder @returns {number} how many more bytes it may hold */
  roomFor (holder) {
    if (holder === this.#finisher?.holder) return Infinity
    const setAside = this.#finisher ? Math.max(0, this.#finisher.holder.unfinished - this.#finisher.held) : 0
    const free = this.#shared - this.total + setAside
    return Math.max(0, free - this.#forShort, Math.min(free, SHORT - holder.unfinished))
  }

  /** @param {Holder} holder whose `unfinished` has changed @param {number} before */
  set (holder, before) {
    const bytes = holder.unfinished
    this.total += bytes - before
    if (bytes > 0) this.#holders.add(holder)
    else this.#holders.delete(holder)

    if (bytes > before) return
    // It has finished its line, though it may have begun a short part of the next.
    if (bytes <= Math.max(this.#finisher?.held ?? 0, SHORT)) this.#endTurnOf(holder)
    if (this.waiting.size > 0) this.#serveSoon()
  }

  /** @param {Holder} holder proceeds when there may be room */
  wait (holder) {
    this.waiting.add(holder)
    this.#checkSoon()
    if (!this.#finisher) this.#serveSoon()
  }

  /** @param {Holder} holder holds nothing, and has closed */
  leave (holder) {
    this.waiting.delete(holder)
    this.#endTurnOf(holder)
  }

  /** At the end of a shutdown, lets in all that was read. */
  close () {
    this.#limit = this.#shared = Infinity
    this.#check?.clear()
    this.#serve()
  }

  /** @param {Holder} holder */
  #endTurnOf (holder) {
    if (holder !== this.#finisher?.holder) return
    this.#finisher = undefined
    if (this.waiting.size > 0) this.#serveSoon()
  }

  #serveSoon () {
    if (this.#isServingDue) return
    this.#isServingDue = true
    setImmediate(() => this.#serve())
  }

  #serve () {
    this.#isServingDue = false
    for (const holder of [...this.waiting]) {
      if (!this.waiting.delete(holder)) continue
      this.#finisher ??= { holder, held: holder.unfinished, since: holder.activeTime }
      holder.proceed()
      // It may have needed no room after all, or have been paused for another reason before it took any.
      if (holder.unfinished === 0) this.#endTurnOf(holder)
    }
  }

  #checkSoon () {
    this.#check ??= new Deadline(CHECK_INTERVAL, () => {
      this.#check = undefined
      if (this.waiting.size === 0) return
      this.#shedSilent()
      this.#serve()
    })
  }

  /** Makes room for a longest line, at the cost of the fragments that have been silent longest. */
  #shedSilent () {
    const silent = [...this.#holders].map((holder) => ({ holder, silence: holder.silence })).filter(({ silence }) => silence >= LONGEST_SILENCE)
    const target = this.#shared - this.#forShort - (this.#limit - this.#shared)
    for (const { holder } of silent.sort((a, b) => b.silence - a.silence)) {
      if (this.total <= target) return
      holder.shed()
    }
    if (!this.#finisher || this.total <= target) return
    const { holder, held, since } = this.#finisher
    if (holder.activeTime - since - (holder.unfinished - held) / SLOWEST >= LONGEST_SILENCE) holder.shed()
  }
}
