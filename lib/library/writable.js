/**
 * @import { CloseReason } from '../public.js'
 * @import { Input } from '../core/input.js'
 * @import { Publisher } from '../core/publisher.js'
 */
import { Writable } from 'node:stream'
import { causeOf, PubsubError } from '../errors.js'

// Promises and callbacks alone never let the event loop turn, so a loop of writes would starve the sockets.
export const WRITES_PER_TURN = 256

// As much as a socket reads at once. A larger buffer is cut up, so that it is paced like any other.
export const CHUNK_SIZE = 64 * 1024

/** @typedef {(error?: Error | null) => void} Callback */

/** The library's `writable`: a publisher whose source is a stream's writes. */
export class PublishingStream extends Writable {
  /** @type {Publisher | undefined} */
  #publisher
  /** @type {(() => void) | undefined} goes on with the write or the end that is waiting */
  #waiting
  #writes = 0
  #isStopping = false
  #hasFinished = false

  /** @param {Promise<Input>} input */
  constructor (input) {
    super()
    // Not in `_construct`, after which writes wait for another tick, and would miss a shutdown that has begun.
    input.then((opened) => this.#join(opened), (error) => this.destroy(error))
  }

  /** @param {Buffer} chunk @param {BufferEncoding} encoding @param {Callback} callback */
  _write (chunk, encoding, callback) {
    if (!this.#publisher) {
      this.#waiting = () => this._write(chunk, encoding, callback)
      return
    }
    writeInChunks(this.#publisher, chunk)
    if (this.destroyed || this.#isStopping) return callback(this.errored)
    const { isPaused } = this.#publisher
    if (!isPaused && ++this.#writes % WRITES_PER_TURN !== 0) return callback()
    this.#waiting = () => callback(this.errored)
    if (!isPaused) setImmediate(() => this.#proceed())
  }

  /**
   * Lets it keep up with a writer that never waits, such as a logger.
   * @param {{ chunk: Buffer }[]} writes
   * @param {Callback} callback
   */
  _writev (writes, callback) {
    this._write(Buffer.concat(writes.map(({ chunk }) => chunk)), 'binary', callback)
  }

  /** @param {Callback} callback */
  _final (callback) {
    if (this.#hasFinished) return callback()
    this.#waiting = () => this._final(callback)
    this.#publisher?.close('ended')
  }

  /** @param {Error | null} error @param {Callback} callback */
  _destroy (error, callback) {
    this.#publisher?.close('reset', error ? causeOf(error) : undefined)
    if (this.#publisher) this.#proceed()
    callback(error)
  }

  /** @param {Input} input */
  #join (input) {
    this.#publisher = input.connect('in-process', {
      resume: () => this.#proceedLater(),
      stop: () => this.#stop(),
      close: (reason, cause, error) => this.#onClose(reason, cause, error)
    })
    this.#proceed()
    if (this.destroyed) this.#publisher.close('reset')
  }

  #proceed () {
    const waiting = this.#waiting
    this.#waiting = undefined
    waiting?.()
  }

  /** A write's callback is the user's code, which must not run inside the core. */
  #proceedLater () {
    const waiting = this.#waiting
    queueMicrotask(() => { if (this.#waiting === waiting) this.#proceed() })
  }

  /** At a shutdown, takes all that was written, as a socket's publisher takes all that was read. */
  #stop () {
    if (this.#isStopping || this.destroyed) return
    this.#isStopping = true
    while (this.writableCorked) this.uncork()
    this.#proceed()
    if (this.writableEnded) this.#publisher?.close('ended')
  }

  /** @param {CloseReason} reason @param {string} [cause] @param {unknown} [error] */
  #onClose (reason, cause, error) {
    if (reason === 'ended') {
      this.#hasFinished = true
      this.#proceedLater()
    } else if (reason === 'shutdown') {
      // A pipeline must hear of it, but closing the server must not crash a program that only holds the stream.
      this.on('error', () => {}).destroy(new PubsubError('ERR_PUBSUB_CLOSED', 'the server closed before the stream had ended'))
    } else {
      this.destroy(cutError(cause, error))
    }
  }
}

/** @param {Publisher} publisher @param {Buffer} bytes */
export function writeInChunks (publisher, bytes) {
  for (let start = 0; start < bytes.length; start += CHUNK_SIZE) publisher.write(bytes.subarray(start, start + CHUNK_SIZE))
}

/** @param {string} [cause] @param {unknown} [error] that the splitter threw */
export function cutError (cause, error) {
  return new PubsubError('ERR_PUBSUB_CUT', `the splitter threw: ${cause}`, error)
}
