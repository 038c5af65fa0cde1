/** @import { Entry } from './tail.js' */
import { element, find, say } from './dom.js'
import { isBefore, Tail } from './tail.js'

const SHOWN_ROWS = 300
// Milliseconds after the last key, so that a word is one search.
const TYPING_PAUSE = 200

/**
 * The tail of the feed. It reads only while someone is looking, since a browser has few connections to spare.
 * The plain tail goes on beside a search, so that clearing the filter leaves no hole.
 */
export class FeedView {
  #all = new Tail('', () => this.#show())
  /** @type {Tail | null} */
  #search = null
  #wanted = ''
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #typing
  /** @type {WeakMap<Entry, HTMLElement>} */
  #rows = new WeakMap()
  #isOffered = false
  #isAllowed = false
  #isPaused = false
  #lines = find('#lines')
  #filter = /** @type {HTMLInputElement} */ (find('#filter'))
  #pause = /** @type {HTMLButtonElement} */ (find('#pause'))

  constructor () {
    this.#filter.addEventListener('input', () => this.#changeFilter())
    this.#pause.addEventListener('click', () => this.#togglePause())
    document.addEventListener('visibilitychange', () => this.#follow())
  }

  /**
   * Called with each report, which also makes it the retry after a lost connection.
   * @param {boolean} isOffered
   */
  update (isOffered) {
    if (document.hidden) this.#all.noteLateStart()
    this.#isOffered = this.#isAllowed = isOffered
    this.#lines.hidden = this.#filter.disabled = this.#pause.disabled = !isOffered
    this.#follow()
  }

  /** Asks for nothing until the next report. */
  stop () {
    this.#isAllowed = false
    this.#follow()
  }

  /**
   * While it is paused, keeps the tail where it is on the screen, however the text above it grows.
   * @param {() => void} change
   */
  holdStill (change) {
    const before = this.#lines.getBoundingClientRect().top
    change()
    if (this.#isPaused && before < window.innerHeight) window.scrollBy(0, this.#lines.getBoundingClientRect().top - before)
  }

  #changeFilter () {
    const wanted = this.#filter.value.trim()
    if (wanted === this.#wanted) return
    this.#wanted = wanted
    this.#search?.follow(false)
    this.#search = null
    clearTimeout(this.#typing)
    this.#typing = setTimeout(() => {
      if (wanted) this.#search = new Tail(wanted, () => this.#show())
      this.#follow()
    }, TYPING_PAUSE)
    this.#show()
    this.#lines.scrollTop = this.#lines.scrollHeight
  }

  #togglePause () {
    this.#isPaused = !this.#isPaused
    this.#pause.textContent = this.#isPaused ? 'Resume' : 'Pause'
    // At the top of the page, no scrolling could make up for a shorter sentence.
    const summary = find('#summary')
    summary.style.minHeight = this.#isPaused ? `${summary.getBoundingClientRect().height}px` : ''
    if (!this.#isPaused) this.#lines.scrollTop = this.#lines.scrollHeight
    this.#follow()
  }

  #follow () {
    const isWanted = this.#isAllowed && !this.#isPaused && !document.hidden
    this.#all.follow(isWanted)
    this.#search?.follow(isWanted)
    this.#show()
  }

  /** @returns {Entry[]} under a filter, what the server finds, after what the page had from before that */
  #entries () {
    if (!this.#wanted) return this.#all.entries
    const wanted = this.#wanted.toLowerCase()
    const { beginning, entries: found = [] } = this.#search ?? {}
    const earlier = this.#all.entries
      .filter((entry) => (!beginning || isBefore(entry, beginning)) && (entry.isGap || entry.text.toLowerCase().includes(wanted)))
      .map((entry) => entry.inSearch ?? entry)
      // Marks that had only other lines between them say the same thing.
      .filter(({ isGap, text }, index, entries) => !isGap || text !== entries[index - 1]?.text)
    return [...earlier, ...found]
  }

  #show () {
    const box = this.#lines
    const isAtEnd = box.scrollHeight - box.scrollTop - box.clientHeight < 24
    const entries = this.#entries().slice(-SHOWN_ROWS)
    const rows = entries.map((entry) => this.#rowOf(entry))
    if (entries.every(({ isGap }) => isGap)) rows.push(element('div', 'nothing', this.#wanted ? `No line with “${this.#wanted}” yet.` : 'No lines yet.'))

    // Rows that stay are not touched, so a selection in them stays too.
    const kept = new Set(rows)
    for (const old of [...box.children]) if (!kept.has(/** @type {HTMLElement} */ (old))) old.remove()
    rows.forEach((row, index) => row.parentNode || box.insertBefore(row, box.children[index] ?? null))
    if (isAtEnd) box.scrollTop = box.scrollHeight
    this.#explain()
  }

  /** @param {Entry} entry */
  #rowOf (entry) {
    const row = this.#rows.get(entry) ?? (entry.isGap ? element('div', 'gap', `… ${entry.text}`) : element('div', 'line', entry.text))
    this.#rows.set(entry, row)
    return row
  }

  #explain () {
    const tail = this.#search ?? this.#all
    find('#tail-note').classList.toggle('warning', (tail.isOpen && tail.isSkipping) || tail.refusal !== null)
    say('#tail-note', this.#note(tail))
  }

  /** @param {Tail} tail */
  #note ({ isOpen, isSkipping, refusal }) {
    if (!this.#isOffered) return 'Start the server with --http-sub to see its lines here.'
    if (this.#isPaused) return 'Paused. The feed goes on without this page.'
    if (refusal) return `The server refused this filter: ${refusal.message}`
    if (!isOpen) return 'Not connected.'
    if (isSkipping) return `Lines are being skipped: too many come to show them all. ${this.#search ? 'Try a narrower filter' : 'A filter searches the whole feed'}. Subscribers are not affected.`
    if (this.#search) return 'The newest lines that contain this text, in any letter case. The server searches every line of up to 16 KiB.'
    return 'The newest lines, as they come. This page is not a subscriber, and never slows the feed.'
  }
}
