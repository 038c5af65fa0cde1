/**
 * @import { CloseReason, Subscription as PublicSubscription } from '../public.js'
 * @import { View } from '../core/view.js'
 * @import { Loops } from './loops.js'
 */
import { addAbortListener } from 'node:events'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { TURN } from '../core/turns.js'
import { PubsubError } from '../errors.js'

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
  #takesEverything = false
  #isClosed = false
  #hasLeft = false
  /** @type {Error | undefined} */
  #failure
  #wake = () => {}
  #subscriber
  #reading
  #loops
  #pieces
  #abortListener

  /**
   * @param {View} view
   * @param {Reading} reading
   * @param {{ signal?: AbortSignal, loops: Loops, onClose: () => void }} context
   */
  constructor (view, reading, { signal, loops, onClose }) {
    this.#loops = loops
    this.#reading = reading
    this.#pieces = this.#read()
    this.#abortListener = signal && addAbortListener(signal, () => this.#abort(signal.reason))
    this.#subscriber = view.join('in-process')
    this.#subscriber.attach({
      write: (lines) => {
        this.#batches.push(lines)
        this.#wake()
        return this.#takesEverything
      },
      end: () => this.#subscriber.close('shutdown'),
      close: (reason) => {
        this.#isClosed = true
        this.#wake()
        // Later, since this may be the middle of a flush.
        queueMicrotask(onClose)
        if (reason !== 'ended' && reason !== 'shutdown') this.#fail(cutError(reason))
      }
    })
  }

  /** At shutdown: keeps its whole backlog, so that `close` need not wait for the loop. */
  takeEverything () {
    this.#takesEverything = true
    this.#subscriber.written()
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
    this.#subscriber.close('ended')
  }

  /** @param {unknown} cause */
  #abort (cause) {
    // The same as the error of Node's own APIs, whose class is not exported.
    this.#fail(Object.assign(new Error('The operation was aborted', { cause }), { name: 'AbortError', code: 'ABORT_ERR' }))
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
          this.#subscriber.progressed(piece.length)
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
        this.#subscriber.written()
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
