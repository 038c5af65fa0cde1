/** @typedef {{ id: string, offset: number }} Mark a position that can be given to others, and that they can come back with */

// Runs before these are forgotten, and their marks are then those of another feed.
const MOST_ANCESTORS = 1000

/**
 * Which marks name a place in a feed. Each run of a server has a new id, and so has each filter's feed. It shares its
 * past with its ancestors, each up to the position where it parted from that one.
 */
export class Lineage {
  /** @type {string | undefined} */
  #id

  /** @param {Mark[]} [ancestors] oldest first */
  constructor (ancestors = []) {
    this.ancestors = ancestors.slice(-MOST_ANCESTORS)
  }

  get id () {
    return (this.#id ??= randomId())
  }

  /** @param {number} offset */
  format (offset) {
    return `${this.id}-${offset}`
  }

  /** @param {number} end of what the two share @returns {Lineage} */
  childAt (end) {
    return new Lineage([...this.ancestors, { id: this.id, offset: end }].map(({ id, offset }) => ({ id, offset: Math.min(offset, end) })))
  }

  /** Invalidates every mark given out so far. Called when a filter skips input, since resuming from an old mark would hide that gap. */
  forget () {
    this.#id = undefined
    if (this.ancestors.length > 0) this.ancestors = []
  }

  /**
   * @param {Mark} mark @param {number} end of the feed
   * @returns {{ offset: number, isKnown: boolean }} if the mark is not known, where the lines that may be new to its holder begin
   */
  find ({ id, offset }, end) {
    const shared = id === this.id ? end : this.ancestors.findLast((ancestor) => ancestor.id === id)?.offset
    if (shared === undefined) return { offset: this.ancestors.at(-1)?.offset ?? 0, isKnown: false }
    return { offset: Math.min(offset, shared), isKnown: offset <= shared }
  }
}

export function randomId () {
  return Math.floor(Math.random() * 2 ** 48).toString(16).padStart(12, '0')
}

/** @param {string} text @returns {Mark | undefined} */
export function parseMark (text) {
  const [, id, offset] = /^([\da-f]{8,32})-(\d{1,15})$/.exec(text) ?? []
  return id ? { id, offset: Number(offset) } : undefined
}
