// The link between two servers. Each message is a line of words that ends in LF. A MARK is a position, written
// ID-OFFSET, where the id names one run of one feed.
//
//   a dialler  pubsub-resume/1 token TOKEN  Only with a `?greeting`. The far end's access control reads this.
//   a --pub    pubsub-resume/1 ready        It speaks first, so that a sender never writes to a port for plain lines.
//   a --to     pubsub-resume/1 sender KEY   The receiver keeps this sender's position under the key.
//   receiver   pubsub-resume/1 from START   A mark, now, oldest or a duration; or unknown, to a new --to. A --from begins here.
//   sender     pubsub-resume/1 feed BYTE    It accepts, and gives its delimiter in decimal. Otherwise it says `refused`.
//   sender     lines MARK LENGTH            That many bytes of whole lines follow. The mark is the position after them.
//   sender     at MARK                      Nothing before the mark is left to send.
//   sender     gap MARK BYTES               The same, but that many bytes, or `unknown`, are missing before it.
//   receiver   got MARK                     It has all before the mark, or says `got nothing`.
/** @import { Socket } from 'node:net' */
import { Deadline } from '../core/deadline.js'
import { causeOf } from '../errors.js'
import { formatDuration } from '../options/units.js'
import { Rejection } from '../transports/reconnect.js'

const NAME = 'pubsub-resume/'
export const PROTOCOL = `${NAME}1`

/** A batch is about this large, and then the rest of a line. */
export const BATCH_SIZE = 64 * 1024

/** Each end speaks at least this often, and gives the link up after a silence of `LINK_TIMEOUT`. */
export const KEEP_ALIVE = 2000
const LINK_TIMEOUT = 10_000

const LONGEST_LINE = 2048
const EMPTY = Buffer.alloc(0)

/** The far end has said something that is not this protocol. */
export class Mismatch extends Rejection {}

/** The far end has closed between two messages. */
export class Closed extends Error {}

/** @param {string} line the first that a client has sent */
export function isProtocol (line) {
  return line.startsWith(NAME)
}

/** @param {string} line @param {string} verb that is expected @returns {string[]} the words after it */
export function parseHandshake (line, verb) {
  const [protocol, found, ...words] = line.split(' ')
  if (protocol !== PROTOCOL) throw new Mismatch(`it speaks another version of ?resume than ${PROTOCOL}; upgrade the older server`)
  if (found === 'refused') throw new Mismatch('it refused the request; its log says why')
  if (found === 'token') throw new Mismatch('it sent a token, and this address takes none; leave out its ?greeting')
  if (found !== verb) throw new Mismatch('it is the wrong kind of address; --from dials a --sub, and --to dials a --pub')
  return words
}

/** One end of a link. It reads only when it is asked to, so a reader that waits applies backpressure. */
export class Wire {
  /** @type {Buffer} read from the socket, and not yet asked for */
  #rest = EMPTY
  #wake = () => {}

  /** @param {Socket} socket */
  constructor (socket) {
    this.socket = socket
    for (const event of ['readable', 'end', 'close']) socket.on(event, () => this.#wake())
  }

  /** @param {...(string | number)} words */
  send (...words) {
    if (this.socket.writable) this.socket.write(`${words.join(' ')}\n`)
  }

  /**
   * @param {string} verb that is expected @param {number} timeout
   * @param {string} remedy if the far end turns out not to have `?resume`
   * @returns {Promise<string[]>} the words after it
   */
  async handshake (verb, timeout, remedy) {
    const silence = () => new Rejection(`it did not answer as an address with ?resume does within ${formatDuration(timeout)}; ${remedy}`)
    while (this.#rest.length < NAME.length && NAME.startsWith(this.#rest.toString('latin1'))) await this.#readMore(timeout, silence)
    if (!isProtocol(this.#rest.toString('latin1', 0, NAME.length))) throw new Mismatch(`it sends plain lines, and so has no ?resume; ${remedy}`)
    return parseHandshake((await this.words()).join(' '), verb)
  }

  /** @returns {Promise<string[]>} of the next line */
  async words () {
    for (;;) {
      const end = this.#rest.subarray(0, LONGEST_LINE).indexOf(0x0a)
      if (end !== -1) return this.#take(end + 1).toString('latin1', 0, end).split(' ')
      if (this.#rest.length >= LONGEST_LINE) throw new Error('it broke the protocol of ?resume')
      await this.#readMore()
    }
  }

  /** @param {number} most @returns {Promise<Buffer>} at least one of the next bytes */
  async bytes (most) {
    if (this.#rest.length === 0) await this.#readMore().catch((error) => { throw error instanceof Closed ? new Error('it closed in the middle of a batch') : error })
    return this.#take(most)
  }

  /** Bytes that were read and not used. */
  get unused () {
    return this.#rest.length + this.socket.readableLength
  }

  /** @param {number} length */
  #take (length) {
    const bytes = this.#rest.subarray(0, length)
    this.#rest = this.#rest.subarray(length)
    return bytes
  }

  async #readMore (timeout = LINK_TIMEOUT, silence = () => new Error(`it was silent for ${formatDuration(timeout)}`)) {
    const { socket } = this
    let isLate = false
    const deadline = new Deadline(timeout, () => { isLate = true; this.#wake() })
    try {
      for (let chunk; ; await new Promise((resolve) => { this.#wake = () => resolve(undefined) })) {
        if ((chunk = socket.read()) !== null) return (this.#rest = this.#rest.length > 0 ? Buffer.concat([this.#rest, chunk]) : chunk)
        if (socket.errored) throw Object.assign(new Error(causeOf(socket.errored)), { code: /** @type {any} */ (socket.errored).code })
        if (socket.readableEnded || socket.destroyed) throw new Closed('the far end closed the connection')
        if (isLate) throw silence()
      }
    } finally {
      deadline.clear()
    }
  }
}
