/**
 * @import { Input } from '../core/input.js'
 * @import { Publisher } from '../core/publisher.js'
 * @import { Loops } from './subscription-loops.js'
 */
import { setImmediate as nextTurn } from 'node:timers/promises'
import { withDelimiter } from '../core/lines.js'
import { PubsubError, usageError } from '../errors.js'
import { formatSize } from '../options/units.js'
import { CHUNK_SIZE, cutError, PublishingStream, writeInChunks, WRITES_PER_TURN } from './writable.js'

// About what a call that waits costs in promises and buffers, beyond its bytes.
const CALL_COST = 256

/**
 * @typedef {object} Call
 * @property {Buffer} bytes those that have yet to be written
 * @property {number | undefined} line that a subscription's loop was working on when it was made
 * @property {(value?: undefined) => void} resolve
 * @property {(error: unknown) => void} reject
 * @property {Call} [next]
 */

/** The library's `publish`, which is one publisher for all calls, and its `writable`. */
export class Publishing {
  #openInput
  #limits
  #loops
  /** @type {Promise<Input> | undefined} */
  #input
  /** @type {Publisher | undefined} */
  #publisher
  /** @type {Call | undefined} the queue of calls, of which the first is being written */
  #first
  /** @type {Call | undefined} */
  #last
  /** What the calls behind the first one cost. */
  #queued = 0
  /**
   * Bytes already written of a large call. They are subtracted from `#queued`, so that calls behind it do not get
   * ERR_PUBSUB_FULL too soon.
   */
  #credit = 0
  /** @type {Call[]} those that were made during the line that a loop is working on, and have not resolved */
  #ofLoop = []
  /** @type {Set<Call>} */
  #unresolved = new Set()
  #calls = 0
  #wake = () => {}

  /** @param {() => Promise<Input>} openInput @param {{ delimiter: number, maxLag: number }} limits @param {Loops} loops */
  constructor (openInput, limits, loops) {
    this.#openInput = openInput
    this.#limits = limits
    this.#loops = loops
  }

  /** @param {string | Uint8Array} lines @returns {Promise<void>} */
  publish (lines) {
    if (typeof lines !== 'string' && !(lines instanceof Uint8Array)) {
      throw usageError(`publish takes a string or a Buffer, and got ${typeof lines}`)
    }
    if (this.#queued - this.#credit > this.#limits.maxLag) {
      throw new PubsubError('ERR_PUBSUB_FULL', `calls of publish that are waiting for room hold over maxLag ${formatSize(this.#limits.maxLag)}; await each call, or raise that`)
    }
    // A copy, so that the caller may reuse its buffer.
    const bytes = withDelimiter(Buffer.from(lines), this.#limits.delimiter)
    return new Promise((resolve, reject) => this.#enqueue({ bytes, line: this.#loops.line, resolve, reject }))
  }

  writable () {
    return new PublishingStream(this.#input ??= this.#openInput())
  }

  /** At a shutdown, hands the publisher every call that is waiting, as a socket's publisher has all that was read. */
  async settle () {
    const input = await this.#input
    const calls = []
    for (; this.#first; this.#first = this.#first.next) calls.push(this.#first)
    if (!input || calls.length === 0) return
    writeInChunks(this.#publisher ?? this.#join(input), Buffer.concat(calls.map(({ bytes }) => bytes)))
    for (const call of calls) this.#resolve(call)
    this.#wake()
  }

  /** @param {Call} call */
  #enqueue (call) {
    const isIdle = !this.#first
    if (isIdle) this.#first = call
    else /** @type {Call} */ (this.#last).next = call
    if (!isIdle) this.#queued += call.bytes.length + CALL_COST
    this.#last = call
    this.#unresolved.add(call)

    if (call.line !== this.#ofLoop[0]?.line) this.#ofLoop = []
    if (call.line !== undefined) this.#ofLoop.push(call)
    if (isIdle) this.#writeCalls()
    else this.#unblockLoop()
  }

  async #writeCalls () {
    for (let call = this.#first; call; call = this.#first) {
      await this.#write(call).then(undefined, call.reject)
      if (call !== this.#first) return
      this.#first = call.next
      if (call.next) this.#queued -= call.next.bytes.length + CALL_COST
      this.#credit = Math.min(this.#credit, this.#queued)
      if (this.#ofLoop[0] === call) this.#ofLoop.shift()
      this.#resolve(call)
    }
  }

  /** @param {Call} call */
  async #write (call) {
    const input = await (this.#input ??= this.#openInput())
    if (++this.#calls % WRITES_PER_TURN === 0) await nextTurn()
    const publisher = this.#publisher ?? this.#join(input)
    // The loop may be waiting for this call, while publishers wait for the loop.
    const whenFull = call.line === undefined ? 'pause' : 'pause-late'
    if (publisher.policy.whenFull !== whenFull) publisher.overridePolicy({ whenFull })

    while (call === this.#first && call.bytes.length > 0 && !publisher.isAborted) {
      publisher.write(call.bytes.subarray(0, CHUNK_SIZE))
      call.bytes = call.bytes.subarray(CHUNK_SIZE)
      if (call.bytes.length > 0) this.#credit += CHUNK_SIZE
      if (!publisher.isPaused) continue
      this.#unblockLoop()
      await new Promise((resolve) => { this.#wake = () => resolve(undefined) })
    }
  }

  /**
   * A loop's call can be stuck behind one that needs the loop to read on, so it resolves while its bytes still wait.
   * An unrelated producer's call looks the same, so this is capped: at `maxLag / 64` of queued bytes while one call is
   * unresolved, as with a lone producer, and at 3/4 of `maxLag` with more, as when the loop is publishing too.
   */
  #unblockLoop () {
    const limit = this.#limits.maxLag * (this.#unresolved.size > 1 ? 3 / 4 : 1 / 64)
    if (!this.#publisher?.isPaused || this.#loops.line === undefined || this.#ofLoop[0]?.line !== this.#loops.line) return
    // Asks for room again, since the loop has read on.
    this.#publisher.overridePolicy({ whenFull: 'pause-late' })
    if (this.#queued - this.#credit < limit) for (const call of this.#ofLoop.splice(0)) this.#resolve(call)
  }

  /** @param {Call} call */
  #resolve (call) {
    this.#unresolved.delete(call)
    call.resolve()
  }

  /** @param {Input} input */
  #join (input) {
    this.#publisher = input.join('in-process', {
      resume: () => this.#wake(),
      close: (reason, cause, error) => {
        this.#publisher = undefined
        if (reason !== 'shutdown') this.#first?.reject(cutError(cause, error))
        this.#wake()
      }
    })
    return this.#publisher
  }
}
