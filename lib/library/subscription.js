/**
 * @import { CloseReason, Subscription as PublicSubscription } from '../public.js'
 * @import { Subscriber } from '../core/subscriber.js'
 * @import { Loops } from './subscription-loops.js'
 */
import { addAbortListener } from 'node:events'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { TURN } from '../core/turns.js'
import { PubsubError } from '../errors.js'
import { abortError } from './arguments.js'

/**
 * @typedef {object} Reading how a subscription hands the feed over
 * @property {(batch: Buffer) => Iterable<Buffer>} cut into the pieces that it yields
 * @property {(piece: Buffer) => Buffer} trim
 * @property {number} piecesPerTimeCheck
 * @property {(error: Error) => void} [onFailure] it was cut off or aborted
 */

/**
 * A subscriber that a `for await` loop reads. Its write is in flight until the loop has had every piece of it.
 * @implements {PublicSubscription}
 */
export class Subscription {
  /** @type {Buffer[]} */
  #batches = []
  /** Bytes that it may still take at once, at a shutdown. */
  #allowance = 0
  #isClosed = false
  #hasLeft = false
  /** @type {Error | undefined} */
  #failure
  #wake = () => {}
  /** @type {Subscriber | undefined} */
  #subscriber
  #onClose
  #reading
  #loops
  #pieces
  #abortListener

  /**
   * @param {Reading} reading
   * @param {{ signal?: AbortSignal, loops: Loops, onClose: () => void }} context
   */
  constructor (reading, { signal, loops, onClose }) {
    this.#loops = loops
    this.#reading = reading
    this.#pieces = this.#read()
    this.#abortListener = signal && addAbortListener(signal, () => this.#abort(signal.reason))
    this.#onClose = onClose
  }

  /** @param {Subscriber} subscriber */
  start (subscriber) {
    this.#subscriber = subscriber
    subscriber.attach({
      write: (lines) => {
        this.#batches.push(lines)
        this.#wake()
        return this.#allowance > 0 && (this.#allowance -= lines.length) > 0
      },
      end: () => subscriber.close('shutdown'),
      close: (reason) => this.close(reason === 'ended' || reason === 'shutdown' ? undefined : cutError(reason))
    })
    if (this.#hasLeft) subscriber.close('ended')
  }

  /** @param {Error} [failure] */
  close (failure) {
    this.#isClosed = true
    this.#wake()
    // Later, since this may be the middle of a flush.
    queueMicrotask(this.#onClose)
    if (failure) this.#fail(failure)
  }

  /** At shutdown: keeps its backlog, so that `close` need not wait for the loop. @param {number} most bytes */
  takeBacklog (most) {
    this.#allowance = most
    this.#subscriber?.written()
  }

  next () {
    return this.#pieces.next()
  }

  return () {
    this.#leave()
    return this.#pieces.return(undefined)
  }

  [Symbol.asyncIterator] () {
    return this
  }

  async [Symbol.asyncDispose] () {
    await this.return()
  }

  #leave () {
    this.#hasLeft = true
    this.#abortListener?.[Symbol.dispose]()
    this.#subscriber?.close('ended')
  }

  /** @param {unknown} cause */
  #abort (cause) {
    this.#fail(abortError(cause))
    this.#leave()
  }

  /** @param {Error} error */
  #fail (error) {
    this.#failure ??= error
    queueMicrotask(() => this.#reading.onFailure?.(error))
  }

  async * #read () {
    const { cut, trim, piecesPerTimeCheck } = this.#reading
    let count = 0
    let lastTurn = performance.now()
    while (this.#batches.length > 0 || !this.#isClosed) {
      if (this.#batches.length === 0) await new Promise((resolve) => { this.#wake = () => resolve(undefined) })
      for (const batch of this.#batches.splice(0)) {
        for (const piece of cut(batch)) {
          if (this.#hasLeft) break
          this.#subscriber?.progressed(piece.length)
          this.#loops.enter()
          try {
            // A copy, since the batch is shared with other subscribers and a kept piece would keep all of it.
            yield Buffer.from(trim(piece))
          } finally {
            this.#loops.leave()
          }
          // Promises alone never let the event loop turn, so a loop with much to catch up on would starve the sockets.
          if (++count % piecesPerTimeCheck !== 0 || performance.now() - lastTurn < TURN) continue
          await nextTurn()
          lastTurn = performance.now()
        }
        this.#subscriber?.written()
      }
    }
    this.#leave()
    if (this.#failure) throw this.#failure
  }
}

/** @param {CloseReason} reason */
function cutError (reason) {
  return new PubsubError('ERR_PUBSUB_CUT', `the subscription was cut off (${reason}); read faster, or choose another slowSubscriber`)
}
