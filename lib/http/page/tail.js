/** @import { Opening, Sample } from './server.js' */
import { formatSize } from './format.js'
import { readTail } from './server.js'

const KEPT_ENTRIES = 2000
// For how long after a skip that is still news, in milliseconds.
const SKIP_MEMORY = 3000
const AWAY = 'not watching for a while; lines may be missing here'

/** @typedef {{ text: string, isGap?: boolean, run?: string, end?: number }} Entry a line and where it ends, or why some are missing */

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
    const hasMissed = this.beginning ? !opening.resumed : this.#isLate
    if (hasMissed && !this.entries.at(-1)?.isGap) this.entries.push({ text: AWAY, isGap: true })
    this.beginning ??= opening
    this.#run = opening.run
    this.#position = opening.start
    this.isOpen = true
  }

  /** @param {Sample} sample */
  #take ({ skippedBytes, unsearchedBytes = 0, lines, sizes, end }) {
    if (unsearchedBytes > 0) this.entries.push({ text: `${formatSize(unsearchedBytes)} not searched: lines over 16 KiB, or too many at once`, isGap: true })
    if (skippedBytes > 0) this.entries.push({ text: `skipped ${formatSize(skippedBytes)} of lines`, isGap: true })
    if (skippedBytes > 0) this.#lastSkip = performance.now()

    let position = end - sizes.reduce((sum, size) => sum + size, 0)
    for (const [index, text] of lines.entries()) {
      position += sizes[index]
      this.entries.push({ text, run: this.#run, end: position })
    }
    this.#position = end
  }
}
