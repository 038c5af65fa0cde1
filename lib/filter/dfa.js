/** @import { Nfa } from './nfa.js' */
import { EDGE, representative } from './nfa.js'
import { runeAt, widthAt } from './utf8.js'

const ASCII = 128
// A state's row of the table has a column for each ASCII character, and a last one for the end of the text.
const ROW = ASCII + 1
const RUNES = 0x110000

// A state is the offset of its row. The table's other values are below the first.
const UNKNOWN = 0
const MATCHED = -1
const FAILED = -2
const START = ROW

// Roughly what the cache holds, in bytes.
const STATE_SIZE = 4 * ROW + 128
const STEP_SIZE = 64
const THREAD_SIZE = 16

/**
 * Remembers the steps of an NFA as they are needed, so that a byte of ASCII costs one look-up. When the cache is
 * full, new steps are left to the NFA.
 */
export class Dfa {
  #table = new Int32Array(8 * ROW)
  /** @type {Map<number, number>} the steps on other characters */
  #wideSteps = new Map()
  /** @type {{ threads: number[], previous: number }[]} by row */
  #states = []
  /** @type {Map<string, number>} */
  #statesByKey = new Map()
  /** Bytes that the cache may still take. */
  #room = 0
  /** Bytes that the NFA has had to read since the cache was full. */
  #uncached = 0
  #nfa
  #cacheSize

  /** @param {Nfa} nfa @param {number} cacheSize */
  constructor (nfa, cacheSize) {
    this.#nfa = nfa
    this.#cacheSize = cacheSize
    this.#clear()
  }

  /** @param {Buffer} bytes UTF-8 @param {number} start @param {number} end */
  matches (bytes, start, end) {
    const table = this.#table
    let state = START
    for (let at = start; at < end; at++) {
      const byte = bytes[at]
      const next = byte < ASCII ? table[state + byte] : UNKNOWN
      if (next < START) return next === UNKNOWN ? this.#matchesRest(state, bytes, at, end) : next === MATCHED
      state = next
    }
    const last = table[state + ASCII]
    return last === UNKNOWN ? this.#matchesRest(state, bytes, end, end) : last === MATCHED
  }

  /**
   * Goes on from a step that is new, or not on ASCII.
   * @param {number} state
   * @param {Buffer} bytes
   * @param {number} at
   * @param {number} end
   */
  #matchesRest (state, bytes, at, end) {
    while (state >= START) {
      const width = widthAt(bytes, at, end)
      const rune = width > 0 ? runeAt(bytes, at, width) : EDGE
      const known = rune < ASCII ? this.#table[state + columnOf(rune)] : this.#wideSteps.get(wideKey(state, rune))
      if (!known && this.#room <= 0) return this.#simulate(state, bytes, at, end)
      state = known || this.#learn(state, rune)
      at += width
    }
    return state === MATCHED
  }

  /** @param {number} state @param {number} rune */
  #learn (state, rune) {
    const { threads, previous } = this.#states[state / ROW]
    const after = this.#nfa.step(threads, previous, rune)
    const isOver = rune === EDGE || (after?.length === 0 && this.#nfa.isAnchored)
    const next = !after ? MATCHED : isOver ? FAILED : this.#stateOf(after, representative(rune))
    if (rune < ASCII) this.#table[state + columnOf(rune)] = next
    else this.#wideSteps.set(wideKey(state, rune), next)
    this.#room -= STEP_SIZE
    return next
  }

  /** @param {number[]} threads @param {number} previous */
  #stateOf (threads, previous) {
    const key = `${previous} ${Int32Array.from(threads).sort()}`
    const known = this.#statesByKey.get(key)
    if (known) return known

    const state = ROW * (this.#states.push({ threads, previous }) - 1)
    if (state === this.#table.length) {
      const larger = new Int32Array(2 * state)
      larger.set(this.#table)
      this.#table = larger
    }
    this.#statesByKey.set(key, state)
    this.#room -= STATE_SIZE + THREAD_SIZE * threads.length
    return state
  }

  /** @param {number} state @param {Buffer} bytes @param {number} at @param {number} end */
  #simulate (state, bytes, at, end) {
    let { threads, previous } = this.#states[state / ROW]
    // The feed may have changed, so the cache starts afresh, but seldom enough that filling it adds little.
    this.#uncached += end - at + 1
    if (this.#uncached > this.#cacheSize / 4) this.#clear()
    while (true) {
      const width = widthAt(bytes, at, end)
      const rune = width > 0 ? runeAt(bytes, at, width) : EDGE
      const after = this.#nfa.step(threads, previous, rune)
      if (!after || rune === EDGE) return !after
      threads = after
      previous = rune
      at += width
    }
  }

  #clear () {
    this.#table.fill(UNKNOWN)
    this.#wideSteps.clear()
    this.#statesByKey.clear()
    this.#states = new Array(START / ROW)
    this.#room = this.#cacheSize
    this.#uncached = 0
    this.#stateOf([], EDGE)
  }
}

/** @param {number} state @param {number} rune */
function wideKey (state, rune) {
  return (state / ROW | 0) * RUNES + rune
}

/** @param {number} rune ASCII, or the edge */
function columnOf (rune) {
  return rune === EDGE ? ASCII : rune
}
