/**
 * What is known of one line. Its copies that entered the feed are numbered from 1, and each source works its way
 * through those numbers: its next copy either matches the next of them, or enters the feed and gets a new one.
 * @typedef {object} Entry
 * @property {string} key
 * @property {number} entered the last number given
 * @property {number} forgotten numbers up to this are too old to match
 * @property {symbol} leader the source of the last copy that entered
 * @property {Map<symbol, number> | null} others the number that each other source has reached
 */

/**
 * The lines of one batch, which are forgotten together.
 * @typedef {object} Batch
 * @property {symbol} source
 * @property {number} until
 * @property {Entry[]} entries
 * @property {number[]} numbers
 * @property {number} size
 * @property {Batch | null} next
 */

/** Bytes of memory for all of it. */
export const CAPACITY = 64 * 1024 * 1024

// About what V8 takes for a batch, and for a line beside its text.
const BATCH_SIZE = 400
const LINE_SIZE = 160
const OTHERS_SIZE = 200

/** Which lines have entered the feed lately, how often, and how many of those copies each source has sent. */
export class RecentLines {
  /** @type {Map<string, Entry>} */
  #entries = new Map()
  /** @type {Batch | null} */
  #oldest = null
  /** @type {Batch | null} */
  #newest = null
  #size = 0
  #onFull
  #capacity

  /**
   * @param {() => void} onFull lines were forgotten before their time
   * @param {number} [capacity]
   */
  constructor (onFull, capacity = CAPACITY) {
    this.#onFull = onFull
    this.#capacity = capacity
  }

  /**
   * @param {symbol} source
   * @param {string[]} keys one for each of its new lines
   * @param {number} duration milliseconds for which to remember them
   * @param {number} [now]
   * @returns {boolean[]} for each, whether it is to enter the feed
   */
  admit (source, keys, duration, now = performance.now()) {
    while (this.#oldest && this.#oldest.until <= now) this.#forget(this.#oldest)

    /** @type {Batch} */
    const batch = { source, until: now + duration, entries: [], numbers: [], size: BATCH_SIZE, next: null }
    const verdicts = keys.map((key) => this.#note(key, batch))
    if (this.#newest) this.#newest.next = batch
    this.#newest = batch
    this.#oldest ??= batch
    this.#size += batch.size

    if (this.#size > this.#capacity) this.#onFull()
    while (this.#oldest && this.#size > this.#capacity) this.#forget(this.#oldest)
    return verdicts
  }

  /**
   * @param {string} key
   * @param {Batch} batch
   */
  #note (key, batch) {
    const { source } = batch
    let entry = this.#entries.get(key)
    if (!entry) this.#entries.set(key, entry = { key, entered: 0, forgotten: 0, leader: source, others: null })
    let number = entry.entered + 1
    if (entry.leader !== source) {
      entry.others ??= new Map()
      number = Math.max(entry.others.get(source) ?? 0, entry.forgotten) + 1
      if (number > entry.entered) {
        entry.others.delete(source)
        entry.others.set(entry.leader, entry.entered)
        entry.leader = source
      } else {
        entry.others.set(source, number)
      }
      batch.size += OTHERS_SIZE
    }
    batch.entries.push(entry)
    batch.numbers.push(number)
    batch.size += LINE_SIZE + key.length

    if (number <= entry.entered) return false
    entry.entered = number
    return true
  }

  /** @param {Batch} batch the oldest */
  #forget ({ source, entries, numbers, size, next }) {
    for (let index = 0; index < entries.length; index++) {
      const entry = entries[index]
      const number = numbers[index]
      if (entry.others?.get(source) === number) entry.others.delete(source)
      if (number <= entry.forgotten) continue
      entry.forgotten = number
      if (number === entry.entered) this.#entries.delete(entry.key)
    }
    this.#size -= size
    this.#oldest = next
    if (!next) this.#newest = null
  }
}
