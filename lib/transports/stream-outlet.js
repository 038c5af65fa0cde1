/**
 * @import { CloseReason } from '../public.js'
 * @import { Outlet, Subscriber } from '../core/subscriber.js'
 */

// Only a very long line is over this. It goes in parts, so that a slow reader of it still shows progress.
const LONGEST_WRITE = 1024 * 1024

/** @typedef {(error?: Error | null) => void} Callback */

/**
 * @typedef {object} Wire
 * @property {() => void} end
 * @property {(reason: CloseReason) => void} close
 * @property {number} [portion] see `Outlet`
 * @property {(lines: Buffer, position: number) => Buffer} [encode] for a protocol that does not carry bare lines
 * @property {(bytes: Buffer, callback: Callback, isLast: boolean) => void} [send] if not with `stream.write`
 */

/**
 * A subscriber's outlet on a Node stream.
 * @implements {Outlet}
 */
export class StreamOutlet {
  #subscriber
  #stream
  #encode
  #send
  #unconfirmed = 0
  /** @type {Buffer | null} what is left of a write that goes in parts */
  #rest = null

  /**
   * @param {Subscriber} subscriber
   * @param {import('node:stream').Writable} stream
   * @param {Wire} wire
   */
  constructor (subscriber, stream, { end, close, portion, encode, send }) {
    this.end = end
    this.close = close
    this.portion = portion
    this.#subscriber = subscriber
    this.#stream = stream
    this.#encode = encode
    this.#send = send
  }

  /**
   * @param {Buffer} lines
   * @param {number} position
   * @param {Buffer[]} [pieces]
   */
  write (lines, position, pieces) {
    if (this.#encode) this.#writeCapped(this.#encode(lines, position))
    else if (pieces) this.#writeEach(lines, pieces)
    else this.#writeCapped(lines)
    // A socket with room takes a write at once, though its callback comes later.
    return this.#stream.writableLength === 0 && this.#rest === null && this.#isSound()
  }

  /**
   * @param {Buffer} lines
   * @param {Buffer[]} pieces
   */
  #writeEach (lines, pieces) {
    let offset = 0
    for (const piece of pieces) {
      if (this.#stream.writableLength > 0 || piece.length > LONGEST_WRITE) return this.#writeCapped(lines.subarray(offset))
      this.#writeCapped(piece)
      offset += piece.length
    }
  }

  /** @param {Buffer} bytes */
  #writeCapped (bytes) {
    this.#rest = bytes.length > LONGEST_WRITE ? bytes.subarray(LONGEST_WRITE) : null
    const part = this.#rest ? bytes.subarray(0, LONGEST_WRITE) : bytes
    this.#unconfirmed++
    if (this.#send) this.#send(part, this.#confirm, this.#rest === null)
    else this.#stream.write(part, this.#confirm)
  }

  /** @type {Callback} */
  #confirm = (error) => {
    if (--this.#unconfirmed > 0 || error || !this.#isSound()) return
    if (!this.#rest) return this.#subscriber.written()
    this.#subscriber.progressed()
    this.#writeCapped(this.#rest)
  }

  #isSound () {
    return !this.#stream.destroyed && !this.#stream.errored
  }
}
