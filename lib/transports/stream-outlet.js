/**
 * @import { Writable } from 'node:stream'
 * @import { Outlet, Progress } from '../core/outlet.js'
 */

// Only a very long line is over this. It goes in parts, so that a slow reader of it still shows progress.
export const LONGEST_WRITE = 1024 * 1024

/** @typedef {Buffer | Iterable<Buffer>} Payload bytes, or parts that are each made when the one before has gone */

/**
 * @typedef {object} WireParts
 * @property {(lines: Buffer, position?: number) => Payload} [encode] for a protocol that does not carry bare lines
 * @property {(bytes: Buffer) => number} [writeNow] is tried first, and says how many bytes it took, or -1
 * @property {() => boolean} [isOpen] false once the protocol allows no more data, though the stream would
 */

/** @typedef {Pick<Outlet, 'end' | 'close' | 'copies' | 'portion' | 'work'> & WireParts} Wire */

/**
 * An outlet on a Node stream.
 * @implements {Outlet}
 */
export class StreamOutlet {
  #stream
  #encode
  #writeNow
  #isOpen
  /** @type {Progress | undefined} */
  #progress
  #unconfirmed = 0
  /** @type {{ next: Buffer, others: Iterator<Buffer> } | null} what is left of a write that goes in parts */
  #rest = null

  /** @param {Writable} stream @param {Wire} wire */
  constructor (stream, { end, close, copies, portion, work, encode, writeNow, isOpen }) {
    this.end = end
    this.close = close
    this.copies = copies
    this.portion = portion
    this.work = work
    this.isByteStream = !encode && !work
    this.#stream = stream
    this.#encode = encode
    this.#writeNow = writeNow
    this.#isOpen = isOpen
  }

  /** Whether the stream still holds part of an earlier write. */
  get isBusy () {
    return this.#rest !== null || (this.#unconfirmed > 0 && this.#stream.writableLength > 0)
  }

  /** @param {Buffer} lines @param {number | undefined} position @param {Progress} progress */
  write (lines, position, progress) {
    if (this.#isOpen?.() === false) return false
    let payload = this.#encode ? this.#encode(lines, position) : lines
    if (this.#writeNow && !this.#rest && Buffer.isBuffer(payload)) {
      const taken = this.#writeNow(payload)
      if (taken === payload.length) return true
      if (taken > 0) payload = payload.subarray(taken)
    }
    this.#progress = progress
    if (Buffer.isBuffer(payload) && payload.length <= LONGEST_WRITE && !this.#rest) this.#writePart(payload)
    else this.#writeInParts(Buffer.isBuffer(payload) ? slicesOf(payload, LONGEST_WRITE) : payload)
    // A socket with room takes a write at once, though its callback comes later.
    return this.#stream.writableLength === 0 && this.#rest === null && this.#isSound()
  }

  /** @param {Iterable<Buffer>} parts */
  #writeInParts (parts) {
    if (this.#rest) {
      this.#rest.others = chain(this.#rest.others, parts)
    } else {
      const others = parts[Symbol.iterator]()
      this.#rest = { next: others.next().value, others }
      this.#writeNextPart()
    }
  }

  #writeNextPart = () => {
    if (!this.#rest || !this.#isSound()) return
    const { next: part, others } = this.#rest
    const { value: next, done } = others.next()
    this.#rest = done ? null : { next, others }
    this.#writePart(part)
  }

  /** @param {Buffer} part */
  #writePart (part) {
    this.#unconfirmed++
    this.#stream.write(part, this.#confirm)
  }

  /** @param {Error | null} [error] */
  #confirm = (error) => {
    if (--this.#unconfirmed > 0 || error || !this.#isSound()) return
    if (!this.#rest) return this.#progress?.written()
    this.#progress?.progressed()
    // In a later turn, since making a part can be work.
    setImmediate(this.#writeNextPart)
  }

  #isSound () {
    return !this.#stream.destroyed && !this.#stream.errored && this.#isOpen?.() !== false
  }
}

/** @param {Buffer} bytes @param {number} size */
export function * slicesOf (bytes, size) {
  for (let start = 0; start < bytes.length; start += size) yield bytes.subarray(start, start + size)
}

/** @param {Iterator<Buffer>} first @param {Iterable<Buffer>} second */
function * chain (first, second) {
  yield * { [Symbol.iterator]: () => first }
  yield * second
}
