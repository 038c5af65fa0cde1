/**
 * @import { CreateSplitter, DropReason, Splitter } from '../public.js'
 * @import { Feed } from './feed.js'
 * @import { Hub } from './hub.js'
 */

const EMPTY = Buffer.alloc(0)

// How long a first line may stay unfinished before the delimiter is thought to be the wrong one.
const DELIMITER_PATIENCE = 2000

/**
 * Runs one publisher's splitter, and does for it what no splitter should have to: enforces the line limit,
 * and drops a fragment. It looks at one line end per block, not at every line.
 */
export class Framer {
  /** Bytes since the last delimiter, which the splitter is keeping. */
  unfinished = 0

  #hub
  #feed
  #peer
  #createSplitter
  #onLateDelivery
  /** @type {Splitter | null} */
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
   * @param {Hub} hub
   * @param {Feed} feed
   * @param {CreateSplitter} createSplitter
   * @param {string} peer
   * @param {() => void} onLateDelivery
   */
  constructor (hub, feed, createSplitter, peer, onLateDelivery) {
    this.#hub = hub
    this.#feed = feed
    this.#createSplitter = createSplitter
    this.#peer = peer
    this.#onLateDelivery = onLateDelivery
  }

  /**
   * Takes as much of a block as cannot hold a line that is too long. Throws what the splitter throws.
   * @param {Buffer} block
   * @returns {Buffer} the rest
   */
  take (block) {
    if (this.#discarding) return this.#discard(block, this.#discarding)

    const { delimiter, maxLine } = this.#hub.limits
    const allowance = maxLine - this.unfinished
    if (block.length <= allowance) {
      this.#frame(block)
      return EMPTY
    }

    const end = block.lastIndexOf(delimiter, allowance) + 1
    if (end === 0) {
      this.dropLine('line-too-long', allowance + 1)
      return block.subarray(allowance + 1)
    }
    this.#frame(block.subarray(0, end))
    return block.subarray(end)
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
    const bytes = this.unfinished + extra
    if (this.unfinished > 0) this.#split = null
    this.#discarding = null
    this.#setUnfinished(0)
    this.#stopAwaitingDelimiter()
    if (bytes > 0) this.#hub.ledger.drop(reason, { role: 'publisher', peer: this.#peer, bytes })
  }

  /** @param {Buffer} block */
  #frame (block) {
    const { delimiter } = this.#hub.limits
    /** @type {Buffer[]} */
    const pieces = this.#pieces = []
    this.#piecesLength = 0
    try {
      this.#split ??= this.#createSplitter({ delimiter })
      this.#split(block, this.#deliver)
    } finally {
      this.#pieces = null
    }

    const end = block[block.length - 1] === delimiter ? block.length : block.lastIndexOf(delimiter) + 1
    if (!this.#hasEndedLine) this.#awaitDelimiter(end > 0)
    if (pieces.length > 0) this.#feed.push(pieces, this.#piecesLength)
    this.#setUnfinished(end > 0 ? block.length - end : this.unfinished + block.length)
  }

  /** @param {Buffer} piece */
  #deliver = (piece) => {
    // Nobody is there to catch an error now.
    if (!this.#pieces) return this.#onLateDelivery()
    if (!(piece instanceof Uint8Array)) throw new TypeError(`deliver takes a Buffer, and got a ${typeof piece}`)
    this.#pieces.push(piece)
    this.#piecesLength += piece.length
  }

  /**
   * @param {Buffer} block
   * @param {DropReason} reason
   */
  #discard (block, reason) {
    const end = block.indexOf(this.#hub.limits.delimiter) + 1
    if (end > 0) this.#discarding = null
    this.#hub.ledger.drops[reason].bytes += end || block.length
    return end > 0 ? block.subarray(end) : EMPTY
  }

  /** @param {number} bytes */
  #setUnfinished (bytes) {
    this.#hub.unfinishedBytes += bytes - this.unfinished
    this.unfinished = bytes
  }

  /** @param {boolean} hasCome */
  #awaitDelimiter (hasCome) {
    if (hasCome) return this.#stopAwaitingDelimiter()
    this.#delimiterTimer ??= setTimeout(() => {
      this.#hub.ledger.emit('undelimited', { role: 'publisher', peer: this.#peer, bytes: this.unfinished })
    }, DELIMITER_PATIENCE).unref()
  }

  #stopAwaitingDelimiter () {
    this.#hasEndedLine = true
    clearTimeout(this.#delimiterTimer)
  }
}
