/** @import { Encoder } from './encodings.js' */
import * as ws from 'ws'
import { linesOf, withoutDelimiter } from '../core/lines.js'
import { slicesOf } from '../transports/stream-outlet.js'
import { asText, SLICE } from './encodings.js'

// The package exports it, but its types do not.
/** @type {{ frame: (data: Buffer, options: { opcode: number, fin: boolean }) => Buffer[] }} */
const Sender = /** @type {any} */ (ws).Sender

const OPCODES = { continuation: 0, text: 1, binary: 2 }

/**
 * One WebSocket message, framed and ready for any client's socket.
 * @param {'text' | 'binary'} type
 * @returns {(lines: Buffer) => Buffer} for no more than a slice
 */
export function asMessage (type) {
  return (lines) => Buffer.concat(frame(lines, type))
}

/**
 * A message for each line, without its delimiter. Each buffer holds whole frames, so that a pong can go between two.
 * @param {'text' | 'binary'} type
 * @param {number} delimiter
 * @returns {Encoder}
 */
export function asLineMessages (type, delimiter) {
  /** @param {Buffer} lines */
  const shortMessages = (lines) => Buffer.concat([...linesOf(lines, delimiter)].flatMap((line) => frame(withoutDelimiter(line, delimiter), type)))

  /** @param {Buffer} lines a portion, so only the last can be long */
  function * longMessages (lines) {
    const lastStart = lines.lastIndexOf(delimiter, -2) + 1
    if (lastStart > 0) yield shortMessages(lines.subarray(0, lastStart))
    const line = withoutDelimiter(lines.subarray(lastStart), delimiter)
    const content = type === 'text' ? asText(line) : line
    let opcode = OPCODES[type]
    for (const part of Buffer.isBuffer(content) ? slicesOf(content, SLICE) : content) {
      yield Buffer.concat(Sender.frame(part, { opcode, fin: false }))
      opcode = OPCODES.continuation
    }
    yield Buffer.concat(Sender.frame(Buffer.alloc(0), { opcode, fin: true }))
  }

  return (lines) => lines.length <= SLICE ? shortMessages(lines) : { [Symbol.iterator]: () => longMessages(lines) }
}

/**
 * @param {Buffer} bytes no more than a slice
 * @param {'text' | 'binary'} type
 */
function frame (bytes, type) {
  return Sender.frame(type === 'text' ? /** @type {Buffer} */ (asText(bytes)) : bytes, { opcode: OPCODES[type], fin: true })
}
