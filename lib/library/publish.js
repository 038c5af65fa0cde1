/**
 * @import { Input } from '../core/input.js'
 * @import { Publisher } from '../core/publisher.js'
 */
import { setImmediate as nextTurn } from 'node:timers/promises'
import { withDelimiter } from '../core/lines.js'
import { usageError } from '../errors.js'
import { cutError, PublishingStream, writeInBlocks, WRITES_PER_TURN } from './writable.js'

/** The library's `publish`, which is one publisher for all calls, and its `writable`. */
export class Publishing {
  #openInput
  #delimiter
  /** @type {Promise<Input> | undefined} */
  #input
  /** @type {Publisher | null} */
  #publisher = null
  /** @type {{ resolve: (value?: unknown) => void, reject: (error: Error) => void }[]} calls that wait for room */
  #waiting = []
  #publishes = 0

  /**
   * @param {() => Promise<Input>} openInput
   * @param {number} delimiter
   */
  constructor (openInput, delimiter) {
    this.#openInput = openInput
    this.#delimiter = delimiter
  }

  /** @param {string | Uint8Array} lines */
  async publish (lines) {
    if (typeof lines !== 'string' && !(lines instanceof Uint8Array)) {
      throw usageError(`publish takes a string or a Buffer, and got ${typeof lines}`)
    }
    // A copy, so that the caller may reuse its buffer.
    const bytes = withDelimiter(Buffer.from(lines), this.#delimiter)
    this.#input ??= this.#openInput()
    // Later calls queue behind this turn, so it keeps their order, and also holds up a caller that never awaits.
    if (++this.#publishes % WRITES_PER_TURN === 0) this.#input = this.#input.then((input) => nextTurn(input))
    const input = await this.#input

    await new Promise((resolve, reject) => {
      const publisher = this.#publisher ??= this.#join(input)
      this.#waiting.push({ resolve, reject })
      writeInBlocks(publisher, bytes)
      if (!publisher.isPaused) this.#settle()
    })
  }

  writable () {
    return new PublishingStream(this.#input ??= this.#openInput())
  }

  /** Settles behind every call that is waiting for its turn, or for the splitter to load. */
  async settled () {
    await this.#input
  }

  /** @param {Input} input */
  #join (input) {
    return input.join('in-process', {
      resume: () => this.#settle(),
      close: (reason, cause) => {
        this.#publisher = null
        this.#settle(reason === 'shutdown' ? undefined : cutError(cause))
      }
    })
  }

  /** @param {Error} [error] */
  #settle (error) {
    for (const { resolve, reject } of this.#waiting.splice(0)) {
      if (error) reject(error)
      else resolve()
    }
  }
}
