/** @import { Opening, Sample } from './server.js' */
import { formatSize } from './format.js'
import { readTail } from './server.js'

const KEPT_ENTRIES = 2000
// For how long after a skip that is still news, in milliseconds.
const SKIP_MEMORY = 3000
const MISSING = 'lines may be missing here'

/**
 * @typedef {{ run: string, start: number }} Place a position in the feed of one run of the server
 * @typedef {Place & { text: string, isGap?: boolean, inSearch?: Entry }} Entry a line, or why some are missing from there
 *   on. `inSearch` stands in for a mark whose figure would mislead under a filter.
 */

/** @type {Map<string, number>} The order of the server's runs. Those that go on with one stored feed share a number. */
const runs = new Map()

/** @param {Place} place @param {Place} other */
export function isBefore (place, other) {
  return (Number(runs.get(place.run)) - Number(runs.get(other.run)) || place.start - other.start) < 0
}

/** What has been read of `/tail`, over any number of connections. */
export class Tail {
  /** @type {Entry[]} */
  entries = []
  /** @type {Opening | null} of its first connection */
  beginning = null
  isOpen = false
  /** @type {Error | null} why the server will not take its filter */
  refusal = null

  /** @type {AbortController | null} */
  #reading = null
  #run = ''
  #position = 0
  #isLate = false
  #lastSkip = -Infinity
  /** @type {Record<string, string>} */
  #query
  #onChange

  /**
   * @param {string} wanted plain text that its lines contain, in any letter case
   * @param {() => void} onChange
   */
  constructor (wanted, onChange) {
    this.#query = wanted ? { match: `(?i)${wanted.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')}` } : {}
    this.#onChange = onChange
  }

  get isSkipping () {
    return performance.now() - this.#lastSkip < SKIP_MEMORY
  }

  /** @param {boolean} isWanted */
  follow (isWanted) {
    if (isWanted) return this.#reading || this.refusal || this.#read()
    this.#reading?.abort()
    this.#reading = null
    this.isOpen = false
  }

  /** Lines may pass before its first connection. */
  noteLateStart () {
    this.#isLate = true
  }

  async #read () {
    const reading = this.#reading = new AbortController()
    const query = { ...this.#query, after: this.#run && `${this.#run}-${this.#position}` }
    try {
      await readTail(query, reading.signal, (message) => {
        if ('run' in message) this.#open(message)
        else this.#take(message)
        this.entries = this.entries.slice(-KEPT_ENTRIES)
        this.#onChange()
      })
    } catch (error) {
      // Any other failure needs no word of its own: the next report says whether the server can be reached.
      if (error instanceof Error && error.cause === 400) this.refusal = error
    }
    if (this.#reading !== reading) return
    this.follow(false)
    this.#onChange()
  }

  /** @param {Opening} opening */
  #open (opening) {
    const { run, start, resumed } = opening
    if (!runs.has(run)) runs.set(run, runs.size)
    if (resumed) runs.set(run, Number(runs.get(this.#run)))

    const hasMissed = this.beginning ? !resumed : this.#isLate
    if (this.beginning && run !== this.#run) {
      this.#mark(resumed ? 'the server restarted' : `the server restarted; ${MISSING}`)
    } else if (hasMissed && !this.entries.at(-1)?.isGap) {
      // Behind an address's filter, lines can pass without moving the position.
      this.#mark(`not watching for a while; ${MISSING}`, { run, start: Math.min(this.#position, start - 1) })
    }
    this.beginning ??= opening
    this.#run = run
    this.#position = start
    this.isOpen = true
  }

  /** @param {Sample} sample */
  #take ({ skippedBytes, unsearchedBytes = 0, lines, sizes, end }) {
    if (unsearchedBytes > 0) this.#mark(`${formatSize(unsearchedBytes)} not searched: lines over 16 KiB, or too many at once`)
    if (skippedBytes > 0) {
      const mark = this.#mark(`skipped ${formatSize(skippedBytes)} of lines`)
      mark.inSearch = { ...mark, text: `skipped lines were not searched; ${MISSING}` }
      this.#lastSkip = performance.now()
    }

    let position = end - sizes.reduce((sum, size) => sum + size, 0)
    for (const [index, text] of lines.entries()) {
      this.entries.push({ text, run: this.#run, start: position })
      position += sizes[index]
    }
    this.#position = end
  }

  /** @param {string} text @param {Place} place */
  #mark (text, place = { run: this.#run, start: this.#position }) {
    /** @type {Entry} */
    const mark = { ...place, text, isGap: true }
    this.entries.push(mark)
    return mark
  }
}
