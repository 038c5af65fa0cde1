/**
 * @import { Endpoint } from '../../options/endpoint.js'
 * @import { Counters } from '../../core/counters.js'
 */

const [NUL, LF, CR] = [0x00, 0x0a, 0x0d]
// NMEA reserves them for the start of a sentence.
const SENTENCE_STARTS = [...Buffer.from('$!')]

// Milliseconds after which the line end is thought to be the wrong one.
const LINE_END_TIMEOUT = 2000
const CAUSE = 'the device was talking when its port was opened'

/** Drops the rest of a line whose start came before anyone was listening. It would look like a whole one. */
export class TornLine {
  /** @type {'unknown' | 'torn' | 'after-cr' | 'over'} */
  #state = 'unknown'
  #bytes = 0
  #isReported = false
  /** @type {NodeJS.Timeout | undefined} */
  #timer
  #ends
  #starts
  #counters
  #identity

  /** @param {Endpoint} endpoint @param {string} peer @param {Counters} counters */
  constructor ({ name, framing, delimiter, sourceDelimiter = delimiter }, peer, counters) {
    this.#ends = framing === 'syslog' ? [LF, NUL] : [sourceDelimiter]
    this.#starts = framing === 'nmea' ? SENTENCE_STARTS : []
    this.#counters = counters
    this.#identity = { role: /** @type {const} */ ('publisher'), peer, endpoint: name }
  }

  /**
   * @param {Buffer} chunk
   * @param {number | 'silence' | 'unknown'} before the byte that the port read before it, if any
   * @returns {Buffer} what is left of it
   */
  cut (chunk, before) {
    if (this.#state === 'unknown') this.#begin(before)
    if (this.#state === 'torn') {
      const found = chunk.findIndex((byte) => this.#ends.includes(byte) || this.#starts.includes(byte))
      const end = found < 0 ? chunk.length : found + Number(this.#ends.includes(chunk[found]))
      this.#bytes += end
      if (found >= 0) {
        this.#state = chunk[found] === CR ? 'after-cr' : 'over'
        this.count()
      }
      chunk = chunk.subarray(end)
    }
    if (this.#state !== 'after-cr' || chunk.length === 0) return chunk
    this.#state = 'over'
    if (chunk[0] !== LF) return chunk
    this.#bytes++
    this.count()
    return chunk.subarray(1)
  }

  /** Counts what has been dropped so far. */
  count (cause = CAUSE) {
    clearTimeout(this.#timer)
    const bytes = this.#bytes
    if (bytes === 0) return
    if (this.#isReported) this.#counters.add('unfinished-line', 0, bytes, this.#identity.endpoint)
    else this.#counters.drop('unfinished-line', { ...this.#identity, bytes, cause })
    this.#isReported = true
    this.#bytes = 0
  }

  /** @param {number | 'silence' | 'unknown'} before */
  #begin (before) {
    const isWhole = before === 'silence' || this.#ends.some((end) => end === before)
    this.#state = isWhole ? 'over' : 'torn'
    if (isWhole) return
    this.#timer = setTimeout(() => this.count(`${CAUSE}, and no line end has come since; check its ?baud, or add ?delimiter=cr`), LINE_END_TIMEOUT).unref()
  }
}
