/** @import { Part } from './messages.js' */
import { Deadline } from '../../core/deadline.js'
import { MOST_BYTES, MOST_LINES, partsOf } from './messages.js'

const PART_TIMEOUT = 1000

/**
 * @typedef {object} Held
 * @property {string} line
 * @property {boolean} isTied a multi-part message spans this line and the next, so the two must be emitted together
 * @property {Message[]} begins
 */

/** @typedef {{ id: string, next: number, first: Held, since: number }} Message */

/** Holds a source's lines back, in their order, while a message among them lacks a part. */
export class Reassembler {
  bytes = 0

  /** @type {Held[]} */
  #held = []
  /** @type {Map<string, Message>} those that lack a part, oldest first */
  #incomplete = new Map()
  /** @type {Deadline | undefined} */
  #deadline
  #pass
  #onLate
  #isPaused

  /**
   * @param {(lines: string) => void} pass takes lines between which no others may come
   * @param {() => void} onLate some were passed because their time was up
   * @param {() => boolean} isPaused the missing part may be waiting to be read
   */
  constructor (pass, onLate, isPaused) {
    this.#pass = pass
    this.#onLate = onLate
    this.#isPaused = isPaused
  }

  /** @param {string} line */
  add (line) {
    const parts = partsOf(line)
    if (parts.length === 0 && this.#held.length === 0) return this.#pass(line)

    const held = { line, isTied: false, begins: [] }
    for (const part of parts) this.#addPart(part, held)
    this.#held.push(held)
    this.bytes += line.length
    this.#release()
    while (this.#held.length > MOST_LINES || this.bytes > MOST_BYTES) this.#giveUpOldest()
  }

  /** Starts the clock for what is still held. Most messages are complete within one chunk, and need no timer. */
  watch () {
    const [oldest] = this.#incomplete.values()
    if (!oldest) return
    this.#deadline ??= new Deadline(Math.max(1, Math.ceil(oldest.since + PART_TIMEOUT - performance.now())), () => {
      this.#deadline = undefined
      for (const message of this.#incomplete.values()) {
        if (this.#isPaused()) message.since = performance.now()
        else if (performance.now() - message.since >= PART_TIMEOUT) this.#giveUpOldest()
      }
      this.#onLate()
    })
  }

  /** Passes all that is held. */
  end () {
    this.#deadline?.clear()
    this.#incomplete.clear()
    this.#release()
  }

  /** @param {Part} part @param {Held} held */
  #addPart ({ id, number, isLast }, held) {
    const message = this.#incomplete.get(id)
    if (number === 1) {
      // An id that is used again ends the wait for the older message.
      this.#incomplete.delete(id)
      const begun = { id, next: 2, first: held, since: performance.now() }
      this.#incomplete.set(id, begun)
      held.begins.push(begun)
    } else if (message?.next === number) {
      for (let at = this.#held.lastIndexOf(message.first); at < this.#held.length; at++) this.#held[at].isTied = true
      message.next++
      if (isLast) this.#incomplete.delete(id)
    }
  }

  #giveUpOldest () {
    const [id] = this.#incomplete.keys()
    this.#incomplete.delete(id)
    this.#release()
  }

  /** Passes what comes before the oldest incomplete message, unless it is tied to that. */
  #release () {
    let lines = ''
    let passed = 0
    for (let at = 0; at < this.#held.length; at++) {
      const { line, isTied, begins } = this.#held[at]
      if (begins.some((message) => this.#incomplete.get(message.id) === message)) break
      lines += line
      if (isTied) continue
      this.bytes -= lines.length
      this.#pass(lines)
      lines = ''
      passed = at + 1
    }
    if (passed > 0) this.#held.splice(0, passed)
  }
}
