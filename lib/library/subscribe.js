/**
 * @import { CloseReason, Policy } from '../public.js'
 * @import { Hub } from '../core/hub.js'
 * @import { View } from '../core/view.js'
 */
import { setImmediate as nextTurn } from 'node:timers/promises'
import { linesOf, withoutDelimiter } from '../core/lines.js'
import { TURN } from '../core/turns.js'
import { causeOf, PubsubError, usageError } from '../errors.js'
import { policy as parsePolicy } from '../options/values.js'

// Promises alone never let the event loop turn, so a loop that has much to catch up on would starve the sockets.
const LINES_PER_TIME_CHECK = 256

/** The library's `subscribe`. */
export class Subscriptions {
  #hub
  #delimiter
  /** @type {Map<Policy, View>} */
  #views = new Map()
  /** @type {Set<Subscription>} */
  #open = new Set()

  /**
   * @param {Hub} hub
   * @param {number} delimiter
   */
  constructor (hub, delimiter) {
    this.#hub = hub
    this.#delimiter = delimiter
  }

  /** @param {Policy} slowSubscriber */
  subscribe (slowSubscriber) {
    const policy = readPolicy(slowSubscriber)
    const view = this.#views.get(policy) ?? this.#hub.view({ policy })
    this.#views.set(policy, view)
    // What was published before this call is not for it.
    this.#hub.flush()
    const subscription = new Subscription(view, this.#delimiter, () => this.#open.delete(subscription))
    this.#open.add(subscription)
    return subscription
  }

  stop () {
    for (const subscription of this.#open) subscription.takeEverything()
  }
}

/**
 * A subscriber that a `for await` loop reads. Its write is in flight until the loop has had every line of it.
 * @implements {AsyncIterableIterator<Buffer>}
 */
class Subscription {
  /** @type {Buffer[]} */
  #batches = []
  #takesEverything = false
  /** @type {CloseReason | null} */
  #closedBy = null
  #wake = () => {}
  #subscriber
  #lines

  /**
   * @param {View} view
   * @param {number} delimiter
   * @param {() => void} onClose
   */
  constructor (view, delimiter, onClose) {
    this.#lines = this.#read(delimiter)
    this.#subscriber = view.join('in-process')
    this.#subscriber.attach({
      write: (lines) => {
        this.#batches.push(lines)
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
    let count = 0
    let lastTurn = performance.now()
    while (this.#batches.length > 0 || !this.#closedBy) {
      if (this.#batches.length === 0) await new Promise((resolve) => { this.#wake = () => resolve(undefined) })
      for (const batch of this.#batches.splice(0)) {
        for (const line of linesOf(batch, delimiter)) {
          this.#subscriber.progressed()
          // A copy, since the batch is shared with other subscribers and a kept line would keep all of it.
          yield Buffer.from(withoutDelimiter(line, delimiter))
          if (++count % LINES_PER_TIME_CHECK !== 0 || performance.now() - lastTurn < TURN) continue
          await nextTurn()
          lastTurn = performance.now()
        }
        this.#subscriber.written()
      }
    }
    if (this.#closedBy === 'ended' || this.#closedBy === 'shutdown') return
    throw new PubsubError('ERR_PUBSUB_CUT', `the subscription was cut off (${this.#closedBy}); read faster, or choose another slowSubscriber`)
  }
}

/** @param {unknown} value */
function readPolicy (value) {
  try {
    return parsePolicy(value, {})
  } catch (error) {
    throw usageError(`slowSubscriber: ${causeOf(error)}`)
  }
}
