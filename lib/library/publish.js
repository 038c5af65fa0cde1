/**
 * @import { CreateSplitter, Policy } from '../public.js'
 * @import { Hub } from '../core/hub.js'
 * @import { Tap } from '../core/view.js'
 */
import { setImmediate as nextTurn } from 'node:timers/promises'
import { causeOf, PubsubError, usageError } from '../errors.js'
import { withDelimiter } from '../core/lines.js'
import { Publisher } from '../core/publisher.js'
import { policy as parsePolicy } from '../options/values.js'
import { Subscription } from './subscribe.js'

// Promises alone never let the event loop turn, so a loop of `publish` would starve the sockets.
const PUBLISHES_PER_TURN = 256

// As much as a socket reads at once. A larger buffer is cut up, so that it is paced like any other.
const BLOCK_SIZE = 64 * 1024

/** The library's `publish` and `subscribe`. */
export class InProcess {
  #hub
  #loadSplitter
  /** @type {Publisher | null} */
  #publisher = null
  /** @type {{ resolve: (value?: unknown) => void, reject: (error: Error) => void }[]} calls that wait for room */
  #waiting = []
  #publishes = 0
  /** @type {Map<Policy, Tap>} */
  #taps = new Map()
  /** @type {Set<Subscription>} */
  #subscriptions = new Set()

  /**
   * @param {Hub} hub
   * @param {() => Promise<CreateSplitter>} loadSplitter
   */
  constructor (hub, loadSplitter) {
    this.#hub = hub
    this.#loadSplitter = loadSplitter
  }

  /** @param {string | Uint8Array} lines */
  async publish (lines) {
    if (typeof lines !== 'string' && !(lines instanceof Uint8Array)) {
      throw usageError(`publish takes a string or a Buffer, and got ${typeof lines}`)
    }
    // A copy, so that the caller may reuse its buffer.
    const bytes = withDelimiter(Buffer.from(lines), this.#hub.limits.delimiter)
    const createSplitter = await this.#loadSplitter()

    await new Promise((resolve, reject) => {
      const publisher = this.#publisher ??= this.#createPublisher(createSplitter)
      this.#waiting.push({ resolve, reject })
      for (let start = 0; start < bytes.length; start += BLOCK_SIZE) publisher.write(bytes.subarray(start, start + BLOCK_SIZE))
      if (!publisher.isPaused) this.#settle()
    })
    if (++this.#publishes % PUBLISHES_PER_TURN === 0) await nextTurn()
  }

  /** @param {Policy} slowSubscriber */
  subscribe (slowSubscriber) {
    const policy = readPolicy(slowSubscriber)
    const tap = this.#taps.get(policy) ?? this.#hub.tap({ policy })
    this.#taps.set(policy, tap)
    // What was published before this call is not for it.
    this.#hub.flush()
    const subscription = new Subscription(tap, () => this.#subscriptions.delete(subscription))
    this.#subscriptions.add(subscription)
    return subscription
  }

  stop () {
    for (const subscription of this.#subscriptions) subscription.takeEverything()
  }

  /** @param {CreateSplitter} createSplitter */
  #createPublisher (createSplitter) {
    return new Publisher(this.#hub, {
      resume: () => this.#settle(),
      close: (reason, cause) => {
        this.#publisher = null
        this.#settle(reason === 'shutdown' ? undefined : new PubsubError('ERR_PUBSUB_CUT', `the splitter threw: ${cause}`))
      }
    }, { peer: 'in-process', origin: 'process', createSplitter })
  }

  /** @param {Error} [error] */
  #settle (error) {
    for (const { resolve, reject } of this.#waiting.splice(0)) {
      if (error) reject(error)
      else resolve()
    }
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
