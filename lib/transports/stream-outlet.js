/**
 * @import { CloseReason } from '../public.js'
 * @import { Outlet, Subscriber } from '../core/subscriber.js'
 */

// Only a very long line is over this. It goes in parts, so that a slow reader of it still shows progress.
const LONGEST_WRITE = 1024 * 1024

/** @typedef {(error?: Error | null) => void} Callback */

/** @typedef {Buffer | Iterable<Buffer>} Payload bytes, or parts that are each made when the one before has gone */

/**
 * @typedef {object} Wire
 * @property {() => void} end
 * @property {(reason: CloseReason) => void} close
 * @property {boolean} [copies] see `Outlet`, as for the next two
 * @property {number} [portion]
 * @property {Outlet['select']} [select]
 * @property {(lines: Buffer, position?: number) => Payload} [encode] for a protocol that does not carry bare lines
 * @property {(bytes: Buffer) => number} [writeNow] is tried first, and says how many bytes it took, or -1
 * @property {(bytes: Buffer, callback: Callback, isLast: boolean) => void} [send] if not with `stream.write`
 */

/**
 * A subscriber's outlet on a Node stream.
 * @implements {Outlet}
 */
export class StreamOutlet {
  #subscriber
  #stream
  #writeNow
  #send
  #unconfirmed = 0
  /** @type {{ next: Buffer, others: Iterator<Buffer> } | null} what is left of a write that goes in parts */
  #rest = null

  /**
   * @param {Pick<Subscriber, 'written' | 'progressed'>} subscriber
   * @param {import('node:stream').Writable} stream
   * @param {Wire} wire
   */
  constructor (subscriber, stream, { end, close, copies, portion, select, encode, writeNow, send }) {
    this.end = end
    this.close = close
    this.copies = copies
    this.portion = portion
    this.select = select
    this.encode = encode
    this.isByteStream = !encode && !send && !select
    this.#subscriber = subscriber
    this.#stream = stream
    this.#writeNow = writeNow
    this.#send = send
  }

  /** @param {Payload} payload */
  write (payload) {
    if (this.#writeNow && !this.#rest && Buffer.isBuffer(payload)) {
      const taken = this.#writeNow(payload)
      if (taken === payload.length) return true
      if (taken > 0) payload = payload.subarray(taken)
    }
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
    if (this.#send) this.#send(part, this.#confirm, this.#rest === null)
    else this.#stream.write(part, this.#confirm)
  }

  /** @type {Callback} */
  #confirm = (error) => {
    if (--this.#unconfirmed > 0 || error || !this.#isSound()) return
    if (!this.#rest) return this.#subscriber.written()
    this.#subscriber.progressed()
    // In a later turn, since making a part can be work.
    setImmediate(this.#writeNextPart)
  }

  #isSound () {
    return !this.#stream.destroyed && !this.#stream.errored
  }
}

/**
 * @param {Buffer} bytes
 * @param {number} size
 */
export function * slicesOf (bytes, size) {
  for (let start = 0; start < bytes.length; start += size) yield bytes.subarray(start, start + size)
}

/**
 * @param {Iterator<Buffer>} first
 * @param {Iterable<Buffer>} second
 */
function * chain (first, second) {
  yield * { [Symbol.iterator]: () => first }
  yield * second
}
