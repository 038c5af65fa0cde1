/** @import { CreateSplitter, DropReason, EndingSplitter } from '../public.js' */

// How long a first line may stay unfinished before the delimiter is thought to be the wrong one.
const DELIMITER_TIMEOUT = 2000
const LINE_ENDS = [0x0a, 0x0d, 0x00]

/**
 * @typedef {object} Output takes whole lines, and copies them
 * @property {(lines: Buffer) => void} push
 * @property {(pieces: Buffer[], length: number) => void} pushPieces
 */

/**
 * @typedef {object} Reports
 * @property {(reason: DropReason, bytes: number) => void} drop
 * @property {(reason: DropReason, bytes: number) => void} dropMore of a line whose drop has been reported
 * @property {(error: unknown, bytes: number) => void} fault the splitter broke its contract, which cost these bytes
 * @property {(bytes: number) => void} noDelimiter
 */

/**
 * Runs one publisher's splitter, and does for it what no splitter should have to: enforces the line limit, and drops
 * a fragment. It looks at one line end in each chunk, not at every line.
 */
export class LineSplitter {
  /** Bytes since the last delimiter, which the splitter is keeping. */
  unfinished = 0
  hasEndedLine = false

  #createSplitter
  #delimiter
  #peer
  #reports
  /** @type {EndingSplitter | null} */
  #split = null
  /** The deliveries of the call in progress. Most calls make one, which needs no array. */
  #isSplitting = false
  /** @type {Buffer | null} */
  #first = null
  /** @type {Buffer[] | null} */
  #pieces = null
  #length = 0
  /** @type {DropReason | null} why the rest of the current line is being thrown away */
  #discarding = null
  /** @type {NodeJS.Timeout | undefined} */
  #delimiterTimer
  /** Whether its first line holds what would end a line under another delimiter. */
  #hasOtherEnds = false
  #hasReported = false

  /**
   * @param {{ createSplitter: CreateSplitter, delimiter: number, peer: string, maxLine: number }} settings
   * @param {Output} output
   * @param {Reports} reports
   */
  constructor ({ createSplitter, delimiter, peer, maxLine }, output, reports) {
    this.maxLine = maxLine
    this.output = output
    this.#createSplitter = createSplitter
    this.#delimiter = delimiter
    this.#peer = peer
    this.#reports = reports
  }

  get isInMidLine () {
    return this.unfinished > 0 || this.#discarding !== null
  }

  /**
   * Takes as much of a chunk as can neither hold a line that is too long, nor leave too much unfinished.
   * @param {Buffer} chunk @param {number} room for more unfinished bytes
   * @returns {number} the bytes that it took
   */
  take (chunk, room) {
    if (this.#discarding) return this.#discard(chunk, this.#discarding)
    const allowance = Math.max(0, this.maxLine - this.unfinished)
    if (chunk.length <= allowance && chunk.length <= room) return this.#splitChunk(chunk)

    const end = chunk.lastIndexOf(this.#delimiter, allowance) + 1
    if (end > 0 && this.unfinished <= this.maxLine) return this.#splitChunk(chunk.subarray(0, end))
    if (chunk.length <= allowance) return 0
    // One byte past the limit shows that the line is too long.
    const excess = this.unfinished > this.maxLine ? 0 : 1
    this.dropLine('line-too-long', allowance + excess)
    return allowance + excess || this.take(chunk, room)
  }

  /**
   * Drops the current line: what has come of it, and what is still to come.
   * @param {DropReason} reason @param {number} extra bytes lost with it that the splitter has not seen
   */
  dropLine (reason, extra) {
    this.dropFragment(reason, extra)
    this.#discarding = reason
  }

  /**
   * Drops what has come of the current line. The next byte starts a new one.
   * @param {DropReason} reason @param {number} extra bytes lost with it that the splitter has not seen
   */
  dropFragment (reason, extra) {
    const bytes = this.unfinished + extra
    const wasInMidLine = this.unfinished > 0
    this.unfinished = 0
    this.#discarding = null
    clearTimeout(this.#delimiterTimer)
    if (wasInMidLine) this.endSplitter()
    if (bytes > 0) this.#reports.drop(reason, bytes)
  }

  /** A short input ends before the wait for its first delimiter does. */
  checkDelimiter () {
    if (!this.hasEndedLine && this.#hasOtherEnds) this.#reportNoDelimiter()
  }

  /** Lets the splitter deliver the whole lines that it is holding back. The next chunk gets a new one. */
  endSplitter () {
    const hasEnded = this.#split?.end && this.#call(null)
    this.#split = null
    if (!hasEnded) return
    const lines = Buffer.concat(this.#pieces ?? (this.#first ? [this.#first] : []))
    this.#first = this.#pieces = null
    // Its unfinished line is counted as dropped.
    const end = lines.lastIndexOf(this.#delimiter) + 1
    if (end > 0) this.output.push(lines.subarray(0, end))
  }

  /** @param {Buffer} chunk */
  #splitChunk (chunk) {
    const { length } = chunk
    if (!this.#call(chunk)) return length

    const end = chunk[length - 1] === this.#delimiter ? length : chunk.lastIndexOf(this.#delimiter) + 1
    this.unfinished = end > 0 ? length - end : this.unfinished + length
    if (!this.hasEndedLine) this.#awaitDelimiter(chunk, end > 0)

    if (this.#length > 0 && this.#pieces) this.output.pushPieces(this.#pieces, this.#length)
    else if (this.#length > 0 && this.#first) this.output.push(this.#first)
    this.#first = this.#pieces = null
    return length
  }

  /** @param {Buffer | null} chunk null for the end @returns {boolean} false if the splitter threw */
  #call (chunk) {
    this.#isSplitting = true
    this.#length = 0
    try {
      /** @type {EndingSplitter} */
      const split = this.#split ??= this.#createSplitter({ delimiter: this.#delimiter, peer: this.#peer })
      if (chunk) split(chunk, this.#deliver)
      else split.end?.(this.#deliver)
      this.#isSplitting = false
      return true
    } catch (error) {
      this.#isSplitting = false
      this.#split = this.#first = this.#pieces = null
      this.#reports.fault(error, chunk?.length ?? 0)
      return false
    }
  }

  /** @param {Buffer} piece */
  #deliver = (piece) => {
    // Nobody is there to catch an error now.
    if (!this.#isSplitting) return this.#reports.fault(new Error('deliver was called after split had returned'), 0)
    if (!(piece instanceof Uint8Array)) throw new TypeError(`deliver takes a Buffer, and got a ${typeof piece}`)
    if (this.#first === null) this.#first = piece
    else (this.#pieces ??= [this.#first]).push(piece)
    this.#length += piece.length
  }

  /** @param {Buffer} chunk @param {DropReason} reason */
  #discard (chunk, reason) {
    const end = chunk.indexOf(this.#delimiter) + 1
    if (end > 0) this.#discarding = null
    this.#reports.dropMore(reason, end || chunk.length)
    return end || chunk.length
  }

  /** @param {Buffer} chunk @param {boolean} hasCome */
  #awaitDelimiter (chunk, hasCome) {
    this.hasEndedLine = hasCome
    if (hasCome) return clearTimeout(this.#delimiterTimer)
    this.#hasOtherEnds ||= LINE_ENDS.some((byte) => chunk.includes(byte))
    this.#delimiterTimer ??= setTimeout(() => this.#reportNoDelimiter(), DELIMITER_TIMEOUT).unref()
  }

  #reportNoDelimiter () {
    if (!this.#hasReported && this.unfinished > 0) this.#reports.noDelimiter(this.unfinished)
    this.#hasReported = true
  }
}
