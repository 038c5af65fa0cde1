import { StringDecoder } from 'node:string_decoder'
import { linesOf, withoutEnding } from '../core/lines.js'

/** About as much as one sample holds. */
export const MOST_BYTES = 32 * 1024

const INTERVAL = 250
const MOST_LINES = 200
const LONGEST_LINE = 2000

/**
 * @typedef {object} Sample
 * @property {string[]} lines
 * @property {number[]} sizes what each line takes up in the feed
 * @property {number} skippedBytes of the lines before them
 * @property {number} unsearchedBytes of lines that were too long for a filter, or came too fast
 * @property {number} end the position in the feed that it was taken at
 */

/** Keeps the newest of the lines that it is given, and hands them on a moment later. Its cost is the same at any rate. */
export class Sampler {
  /** @type {Buffer[]} */
  #recent = []
  #recentBytes = 0
  #seenBytes = 0
  #unsearchedBytes = 0
  #end = 0
  /** @type {NodeJS.Timeout | undefined} */
  #timer
  #delimiter
  #onSample

  /** @param {number} delimiter @param {(sample: Sample) => void} onSample */
  constructor (delimiter, onSample) {
    this.#delimiter = delimiter
    this.#onSample = onSample
  }

  /** @param {Buffer} lines are borrowed @param {number} end the position after them */
  add (lines, end) {
    this.#end = end
    if (lines.length === 0) return
    this.#flushSoon()
    this.#seenBytes += lines.length
    const start = lines.length > MOST_BYTES ? lines.lastIndexOf(this.#delimiter, lines.length - MOST_BYTES - 1) + 1 : 0
    this.#recentBytes += lines.length - start
    const recent = this.#recent
    recent.push(Buffer.from(lines.subarray(start)))
    while (recent.length > MOST_LINES || this.#recentBytes - recent[0].length >= MOST_BYTES) {
      this.#recentBytes -= /** @type {Buffer} */ (recent.shift()).length
    }
  }

  /** @param {number} bytes that were not searched @param {number} end the position after them */
  skip (bytes, end) {
    this.#end = end
    this.#unsearchedBytes += bytes
    this.#flushSoon()
  }

  /** Hands on what it has, if anything. */
  flush () {
    if (!this.#timer) return
    clearTimeout(this.#timer)
    const sample = sampleOf(Buffer.concat(this.#recent), this.#delimiter, this.#seenBytes - this.#recentBytes, this.#end)
    sample.unsearchedBytes = this.#unsearchedBytes
    this.#timer = undefined
    this.#recent = []
    this.#recentBytes = this.#seenBytes = this.#unsearchedBytes = 0
    this.#onSample(sample)
  }

  #flushSoon () {
    this.#timer ??= setTimeout(() => this.flush(), INTERVAL).unref()
  }
}

/**
 * @param {Buffer} batch
 * @param {number} delimiter
 * @param {number} skippedBytes before the batch
 * @param {number} end
 * @returns {Sample} of the newest lines of a batch
 */
export function sampleOf (batch, delimiter, skippedBytes, end) {
  const newest = newestLines(batch, delimiter)
  const lines = [...linesOf(newest, delimiter)]
  return {
    lines: lines.map((line) => shorten(withoutEnding(line, delimiter))),
    sizes: lines.map(({ length }) => length),
    skippedBytes: skippedBytes + batch.length - newest.length,
    unsearchedBytes: 0,
    end
  }
}

/** @param {Buffer} lines @param {number} delimiter */
function newestLines (lines, delimiter) {
  let start = lines.length
  for (let count = 0; count < MOST_LINES && start > 0 && lines.length - start < MOST_BYTES; count++) {
    start = lines.subarray(0, start - 1).lastIndexOf(delimiter) + 1
  }
  return lines.subarray(start)
}

/** @param {Buffer} text */
function shorten (text) {
  // A decoder holds back the part of a character that the cut leaves.
  return text.length > LONGEST_LINE ? `${new StringDecoder().write(text.subarray(0, LONGEST_LINE))}…` : text.toString()
}
