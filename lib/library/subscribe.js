/**
 * @import { CloseReason } from '../public.js'
 * @import { Tap } from '../core/view.js'
 */
import { PubsubError } from '../errors.js'
import { linesOf, withoutDelimiter } from '../core/lines.js'

/**
 * A subscriber that a `for await` loop reads. Its write is in flight until the loop has had every line of it.
 * @implements {AsyncIterableIterator<Buffer>}
 */
export class Subscription {
  /** @type {Buffer[]} */
  #batches = []
  #takesEverything = false
  /** @type {CloseReason | null} */
  #closedBy = null
  #wake = () => {}
  #subscriber
  #lines

  /**
   * @param {Tap} tap
   * @param {() => void} onClose
   */
  constructor (tap, onClose) {
    this.#lines = this.#read(tap.hub.limits.delimiter)
    this.#subscriber = tap.join('in-process')
    this.#subscriber.attach({
      write: (lines) => {
        this.#batches.push(this.#takesEverything ? Buffer.from(lines) : lines)
        this.#wake()
        return this.#takesEverything
      },
      end: () => this.#subscriber.close('shutdown'),
      close: (reason) => {
        this.#closedBy = reason
        this.#wake()
        onClose()
      }
    })
  }

  /** At shutdown: keeps its whole backlog, so that `close` need not wait for the loop. */
  takeEverything () {
    this.#takesEverything = true
    this.#subscriber.written()
  }

  next () {
    return this.#lines.next()
  }

  return () {
    this.#subscriber.close('ended')
    return this.#lines.return(undefined)
  }

  [Symbol.asyncIterator] () {
    return this
  }

  /** @param {number} delimiter */
  async * #read (delimiter) {
    while (this.#batches.length > 0 || !this.#closedBy) {
      if (this.#batches.length === 0) await new Promise((resolve) => { this.#wake = () => resolve(undefined) })
      for (const batch of this.#batches.splice(0)) {
        // Copies, since the batch is shared with other subscribers and a kept line would keep all of it.
        for (const line of linesOf(batch, delimiter)) yield Buffer.from(withoutDelimiter(line, delimiter))
        this.#subscriber.written()
      }
    }
    if (this.#closedBy === 'ended' || this.#closedBy === 'shutdown') return
    throw new PubsubError('ERR_PUBSUB_CUT', `the subscription was cut off (${this.#closedBy}); read faster, or choose another slowSubscriber`)
  }
}
