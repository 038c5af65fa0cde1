/**
 * @import { Limits } from './hub.js'
 * @import { Outlet } from './subscriber.js'
 */
import assert from 'node:assert'
import { Backlog } from './backlog.js'
import { Replay } from './replay.js'

// One turn can bring hundreds of megabytes, so a batch is sent early when its page is full. Fewer, larger writes
// are faster, but a write is also the step in which a subscriber's lag goes down. A full MiB
// measures a quarter slower than this.
const SMALLEST_PAGE = 128 * 1024
const LARGEST_PAGE = 896 * 1024

/**
 * @typedef {object} Reader
 * @property {number} position the backlog is kept from here on
 * @property {() => void} catchUp called at each flush
 */

/** @typedef {(batch: Buffer, position: number) => void} Watcher sees each batch before it is sent, and copies what it keeps */

/** Gathers the lines of one turn of the event loop into one buffer, and hands it to every reader. */
export class Feed {
  /** @type {Set<Reader>} */
  readers = new Set()

  /** @type {Set<Watcher>} */
  #watchers = new Set()
  #fullBatch
  #onTurnEnd
  #isFlushDue = false
  #isFlushing = false

  /**
   * @param {Limits} limits
   * @param {() => void} [onTurnEnd]
   */
  constructor (limits, onTurnEnd) {
    this.#onTurnEnd = onTurnEnd
    this.#fullBatch = limits.behindAt
    this.backlog = new Backlog(Math.min(Math.max(limits.behindAt, SMALLEST_PAGE), LARGEST_PAGE))
    this.replay = limits.replay > 0 ? new Replay(this, limits) : null
  }

  /** Where a new subscriber starts. */
  get entry () {
    return this.replay?.start ?? this.backlog.end
  }

  /**
   * @param {Buffer[]} pieces that join to whole lines. They are copied at once.
   * @param {number} length their sum
   */
  push (pieces, length) {
    if (!this.backlog.fits(length)) this.flush()
    this.backlog.add(pieces, length)
    if (this.backlog.gathered >= this.#fullBatch) this.flush()
    else this.flushSoon()
  }

  /** Sends what has gathered. */
  flush () {
    assert(!this.#isFlushing, 'nothing calls back into a flush')
    this.#isFlushing = true
    if (this.backlog.gathered > 0) {
      const position = this.backlog.end
      const batch = this.backlog.seal()
      for (const watch of this.#watchers) watch(batch, position)
    }

    let oldest = this.entry
    for (const reader of this.readers) {
      reader.catchUp()
      if (reader.position < oldest) oldest = reader.position
    }
    this.backlog.release(oldest)
    this.#isFlushing = false
  }

  /** Flushes once all the reads of this turn are done. */
  flushSoon () {
    if (this.#isFlushDue) return
    this.#isFlushDue = true
    setImmediate(this.#endTurn)
  }

  /**
   * @param {Watcher} watcher
   * @returns {() => void} stops it
   */
  watch (watcher) {
    this.#watchers.add(watcher)
    return () => { this.#watchers.delete(watcher) }
  }

  /** @param {Outlet} outlet as its subscriber is to use it */
  adapt (outlet) {
    return outlet
  }

  #endTurn = () => {
    this.#isFlushDue = false
    this.flush()
    this.#onTurnEnd?.()
  }
}

/** The classic design, kept for comparison: each piece that a splitter delivers is written at once, by itself. */
export class UnbatchedFeed extends Feed {
  /** @type {Buffer[]} of the push in progress */
  #pieces = []
  #position = -1

  /**
   * @param {Buffer[]} pieces
   * @param {number} length
   */
  push (pieces, length) {
    this.#pieces = pieces
    this.#position = this.backlog.end
    super.push(pieces, length)
    this.flush()
    this.#pieces = []
    this.#position = -1
  }

  /** @param {Outlet} outlet */
  adapt (outlet) {
    if (!outlet.isByteStream) return outlet
    return {
      copies: outlet.copies,
      end: () => outlet.end(),
      close: (/** @type {import('../public.js').CloseReason} */ reason) => outlet.close(reason),
      write: (/** @type {Buffer} */ lines, /** @type {number | undefined} */ position) => {
        if (position !== this.#position) return outlet.write(lines, position)
        // Cut from the batch, since the pieces are the splitter's again when the push returns.
        let offset = 0
        for (const { length } of this.#pieces) {
          if (outlet.write(lines.subarray(offset, offset += length))) continue
          if (offset < lines.length) outlet.write(lines.subarray(offset))
          return false
        }
        return true
      }
    }
  }
}
