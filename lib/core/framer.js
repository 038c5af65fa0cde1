/**
 * @import { DropReason, EndingSplitter } from '../public.js'
 * @import { Shared } from './hub.js'
 * @import { Source } from './publisher.js'
 */
import { causeOf } from '../errors.js'
import { TURN } from './turns.js'

const EMPTY = Buffer.alloc(0)

// How long a first line may stay unfinished before the delimiter is thought to be the wrong one.
const DELIMITER_PATIENCE = 2000

/** @typedef {(lines: Buffer) => Buffer} Stage takes and gives whole lines of one source, and copies what it keeps */

/**
 * Runs one publisher's splitter and stages, and does for the splitter what none should have to: enforces the line
 * limit, and drops a fragment. It looks at one line end per block, not at every line.
 */
export class Framer {
  /** Bytes since the last delimiter, which the splitter is keeping. */
  #unfinished = { bytes: 0, shed: () => this.dropLine('unfinished-budget') }
  #shared
  #source
  #stage
  #onFault
  /** @type {EndingSplitter | null} */
  #split = null
  /** @type {Buffer[] | null} the deliveries of the call in progress */
  #pieces = null
  #piecesLength = 0
  /** @type {DropReason | null} why the rest of the current line is being thrown away */
  #discarding = null
  #hasEndedLine = false
  /** @type {NodeJS.Timeout | undefined} */
  #delimiterTimer

  /**
   * @param {Shared} shared
   * @param {Source} source
   * @param {(cause: string, bytes?: number) => void} onFault the splitter broke its contract, which cost these bytes
   */
  constructor (shared, source, onFault) {
    this.#shared = shared
    this.#source = source
    this.#stage = source.createStage?.(source.peer)
    this.#onFault = onFault
  }

  get isInMidLine () {
    return this.#unfinished.bytes > 0
  }

  /**
   * Takes as much of a block as cannot hold a line that is too long.
   * @param {Buffer} block
   * @returns {Buffer} the rest
   */
  take (block) {
    if (this.#discarding) return this.#discard(block, this.#discarding)

    const { delimiter, maxLine } = this.#shared.limits
    const allowance = maxLine - this.#unfinished.bytes
    if (block.length <= allowance || this.#source.isFramed) return this.#frame(block, EMPTY)

    const end = block.lastIndexOf(delimiter, allowance) + 1
    if (end > 0) return this.#frame(block.subarray(0, end), block.subarray(end))
    this.dropLine('line-too-long', allowance + 1)
    return block.subarray(allowance + 1)
  }

  /**
   * Drops the current line: what has come of it, and what is still to come.
   * @param {DropReason} reason
   * @param {number} [extra] bytes lost with it that the splitter has not seen
   */
  dropLine (reason, extra = 0) {
    this.dropFragment(reason, extra)
    this.#discarding = reason
  }

  /**
   * Drops what has come of the current line. The next byte starts a new one.
   * @param {DropReason} reason
   * @param {number} [extra] bytes lost with it that the splitter has not seen
   */
  dropFragment (reason, extra = 0) {
    const bytes = this.#unfinished.bytes + extra
    if (this.isInMidLine) this.endSplitter()
    this.#discarding = null
    this.#shared.budget.set(this.#unfinished, 0)
    this.#stopAwaitingDelimiter()
    if (bytes > 0) this.#shared.counters.drop(reason, { role: 'publisher', peer: this.#source.peer, endpoint: this.#source.name, bytes })
  }

  /** Lets the splitter deliver the whole lines that it is holding back. The next block gets a new one. */
  endSplitter () {
    const held = this.#split?.end && this.#collect(null, 0)
    this.#split = null
    if (!held) return
    // Its unfinished line has been counted as dropped.
    const lines = Buffer.concat(held)
    const end = lines.lastIndexOf(this.#shared.limits.delimiter) + 1
    this.#shared.pacer.spend(this.#push([lines.subarray(0, end)], end))
  }

  /**
   * @param {Buffer | null} block null for the end
   * @param {number} atStake bytes that are lost if the splitter throws
   * @returns {Buffer[] | undefined} the splitter's deliveries
   */
  #collect (block, atStake) {
    /** @type {Buffer[]} */
    const pieces = this.#pieces = []
    this.#piecesLength = 0
    try {
      /** @type {EndingSplitter} */
      const split = this.#split ??= this.#source.createSplitter({ delimiter: this.#shared.limits.delimiter, peer: this.#source.peer })
      if (block) split(block, this.#deliver)
      else split.end?.(this.#deliver)
      return pieces
    } catch (error) {
      this.#split = null
      this.#onFault(causeOf(error), atStake)
    } finally {
      this.#pieces = null
    }
  }

  /**
   * @param {Buffer} block
   * @param {Buffer} rest
   * @returns {Buffer} what is left to take
   */
  #frame (block, rest) {
    const { limits: { delimiter }, budget, pacer } = this.#shared
    const pieces = this.#collect(block, block.length + rest.length)
    if (!pieces) return EMPTY

    const end = block[block.length - 1] === delimiter ? block.length : block.lastIndexOf(delimiter) + 1
    if (!this.#hasEndedLine) this.#awaitDelimiter(end > 0)
    pacer.spend(Math.max(block.length, this.#push(pieces, this.#piecesLength)))
    budget.set(this.#unfinished, end > 0 ? block.length - end : this.#unfinished.bytes + block.length)
    return rest
  }

  /**
   * @param {Buffer[]} pieces
   * @param {number} length
   * @returns {number} what that counts for in a burst
   */
  #push (pieces, length) {
    if (length === 0) return 0
    if (!this.#stage) {
      this.#source.feed.push(pieces, length)
      return length
    }
    const since = performance.now()
    const lines = this.#stage(pieces.length === 1 ? pieces[0] : Buffer.concat(pieces))
    // Stages that have had a turn's time count as a full burst, after which publishers wait for the next turn.
    const cost = (performance.now() - since) / TURN * this.#shared.limits.behindAt
    if (lines.length > 0) this.#source.feed.push([lines], lines.length)
    return Math.max(lines.length, cost)
  }

  /** @param {Buffer} piece */
  #deliver = (piece) => {
    // Nobody is there to catch an error now.
    if (!this.#pieces) return this.#onFault('deliver was called after split had returned')
    if (!(piece instanceof Uint8Array)) throw new TypeError(`deliver takes a Buffer, and got a ${typeof piece}`)
    this.#pieces.push(piece)
    this.#piecesLength += piece.length
  }

  /**
   * @param {Buffer} block
   * @param {DropReason} reason
   */
  #discard (block, reason) {
    const end = block.indexOf(this.#shared.limits.delimiter) + 1
    if (end > 0) this.#discarding = null
    this.#shared.counters.add(reason, 0, end || block.length)
    return end > 0 ? block.subarray(end) : EMPTY
  }

  /** @param {boolean} hasCome */
  #awaitDelimiter (hasCome) {
    if (hasCome) return this.#stopAwaitingDelimiter()
    this.#delimiterTimer ??= setTimeout(() => {
      this.#shared.counters.emit('undelimited', { role: 'publisher', peer: this.#source.peer, endpoint: this.#source.name, bytes: this.#unfinished.bytes })
    }, DELIMITER_PATIENCE).unref()
  }

  #stopAwaitingDelimiter () {
    this.#hasEndedLine = true
    clearTimeout(this.#delimiterTimer)
  }
}
