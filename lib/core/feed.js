/**
 * @import { Limits } from './hub.js'
 * @import { Subscriber } from './subscriber.js'
 */
import { Backlog } from './backlog.js'
import { Replay } from './replay.js'

// One turn can bring hundreds of megabytes, so a batch this large is sent early. Fewer, larger writes are faster,
// and with one more read it still fits the cap of 1 MiB on a write.
const FULL_BATCH = 896 * 1024

/** Gathers the lines of one turn of the event loop into one buffer, and hands it to every subscriber. */
export class Feed {
  backlog = new Backlog()
  /** @type {Set<Subscriber>} */
  subscribers = new Set()
  /** @type {((batch: Buffer, position: number) => void)[]} told of each batch before it is sent; they copy what they keep */
  watchers = []

  /** @type {Buffer[]} */
  #gathered = []
  #gatheredLength = 0
  #fullBatch
  #flushIsDue = false

  /** @param {Limits} limits */
  constructor (limits) {
    this.#fullBatch = Math.min(FULL_BATCH, limits.behindAt)
    this.replay = limits.replay > 0 ? new Replay(this, limits) : null
    /** @type {(pieces: Buffer[], length: number) => void} takes pieces that join to whole lines */
    this.push = limits.flush === 'each' ? this.#sendEach : this.#gather
  }

  /** Where a new subscriber starts. */
  get entry () {
    return this.replay?.start ?? this.backlog.end
  }

  /** Sends what has gathered. */
  flush () {
    if (this.#gatheredLength > 0) this.#append(this.#gathered, this.#gatheredLength)
    this.#gathered = []
    this.#gatheredLength = 0

    let oldest = this.entry
    for (const subscriber of this.subscribers) {
      subscriber.catchUp()
      if (subscriber.position < oldest) oldest = subscriber.position
    }
    this.backlog.release(oldest)
  }

  /** Flushes once all the reads of this turn are done. */
  flushSoon () {
    if (this.#flushIsDue) return
    this.#flushIsDue = true
    setImmediate(this.#endTurn)
  }

  #endTurn = () => {
    this.#flushIsDue = false
    this.flush()
  }

  /**
   * @param {Buffer[]} pieces
   * @param {number} length
   */
  #gather (pieces, length) {
    for (const piece of pieces) {
      if (piece.length > 0) this.#gathered.push(piece)
    }
    this.#gatheredLength += length
    if (this.#gatheredLength >= this.#fullBatch) this.flush()
    else this.flushSoon()
  }

  /**
   * The classic design, kept for comparison: a write for each piece.
   * @param {Buffer[]} pieces
   * @param {number} length
   */
  #sendEach (pieces, length) {
    const position = this.backlog.end
    const batch = length > 0 ? this.#append(pieces, length) : pieces[0]
    // A watcher may have poured it into another feed, which hands its pieces out as they are.
    this.backlog.keep()
    for (const subscriber of this.subscribers) subscriber.sendEach(batch, position, pieces)
    this.flush()
  }

  /**
   * @param {Buffer[]} pieces
   * @param {number} length
   */
  #append (pieces, length) {
    const position = this.backlog.end
    const batch = this.backlog.append(pieces, length)
    for (const watch of this.watchers) watch(batch, position)
    return batch
  }
}
