/** @import { Sample } from './server.js' */
import { element, find, say } from './dom.js'
import { formatSize } from './format.js'
import { readTail } from './server.js'

const KEPT_ENTRIES = 2000
const SHOWN_ROWS = 300
// For how long after a skip the note still speaks of it, in milliseconds.
const SKIP_MEMORY = 3000

/** @typedef {string | { gap: string }} Entry a line, or why some are missing */

/** The tail of the feed. It reads only while someone is looking, since a browser has few connections to spare. */
export class FeedView {
  /** @type {Entry[]} */
  #entries = []
  /** @type {AbortController | null} */
  #reading = null
  #isOffered = false
  #isOpen = false
  #isPaused = false
  #lastSkip = -Infinity
  #lines = find('#lines')
  #filter = /** @type {HTMLInputElement} */ (find('#filter'))
  #pause = /** @type {HTMLButtonElement} */ (find('#pause'))

  constructor () {
    this.#filter.addEventListener('input', () => {
      this.#lines.replaceChildren()
      this.#show(this.#entries)
    })
    this.#pause.addEventListener('click', () => {
      this.#isPaused = !this.#isPaused
      this.#pause.textContent = this.#isPaused ? 'Resume' : 'Pause'
      this.#follow()
    })
    document.addEventListener('visibilitychange', () => this.#follow())
  }

  /**
   * Called with each report, which also makes it the retry after a lost connection.
   * @param {boolean} isOffered
   */
  update (isOffered) {
    this.#isOffered = isOffered
    this.#lines.hidden = this.#filter.disabled = this.#pause.disabled = !isOffered
    this.#follow()
  }

  #follow () {
    const isWanted = this.#isOffered && !this.#isPaused && !document.hidden
    if (!isWanted) this.#reading?.abort()
    else if (!this.#reading) this.#read()
    this.#explain()
  }

  async #read () {
    this.#reading = new AbortController()
    const onOpen = () => {
      this.#isOpen = true
      if (this.#entries.length > 0) this.#add([{ gap: 'not watching for a while; lines may be missing here' }])
      this.#explain()
    }
    // The failure needs no word of its own: the next report says whether the server is gone.
    await readTail(this.#reading.signal, { onOpen, onSample: (sample) => this.#take(sample) }).catch(() => {})
    this.#reading = null
    this.#isOpen = false
    this.#explain()
  }

  /** @param {Sample} sample */
  #take ({ skippedBytes, lines }) {
    if (skippedBytes === 0) return this.#add(lines)
    this.#lastSkip = performance.now()
    this.#add([{ gap: `skipped ${formatSize(skippedBytes)} of lines` }, ...lines])
    this.#explain()
  }

  /** @param {Entry[]} entries */
  #add (entries) {
    this.#entries = [...this.#entries, ...entries].slice(-KEPT_ENTRIES)
    this.#show(entries)
  }

  /** @param {Entry[]} entries */
  #show (entries) {
    const box = this.#lines
    const isAtEnd = box.scrollHeight - box.scrollTop - box.clientHeight < 24
    const wanted = this.#filter.value.toLowerCase()
    // Under a filter the gaps would crowd out the matches, so the note alone tells of them.
    const matches = entries.filter((entry) => typeof entry === 'string' ? entry.toLowerCase().includes(wanted) : wanted === '')

    box.append(...matches.slice(-SHOWN_ROWS).map(rowOf))
    while (box.childElementCount > SHOWN_ROWS) box.firstElementChild?.remove()
    if (isAtEnd) box.scrollTop = box.scrollHeight
  }

  #explain () {
    const isSkipping = performance.now() - this.#lastSkip < SKIP_MEMORY
    find('#tail-note').classList.toggle('warning', isSkipping)
    say('#tail-note', this.#note(isSkipping))
  }

  /** @param {boolean} isSkipping */
  #note (isSkipping) {
    if (!this.#isOffered) return 'Start the server with --http-sub to see its lines here.'
    if (this.#isPaused) return 'Paused. The feed goes on, and what passes now will not be shown.'
    if (!this.#isOpen) return 'Not connected.'
    if (isSkipping) return 'Lines are being skipped: the feed is too fast to show, so this is a sample, and the filter sees only that. Subscribers are not affected.'
    return 'The newest lines, as they come. This page is not a subscriber, and never slows the feed.'
  }
}

/** @param {Entry} entry */
function rowOf (entry) {
  return typeof entry === 'string' ? element('div', 'line', entry) : element('div', 'gap', `… ${entry.gap}`)
}
