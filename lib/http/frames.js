/** @import { Encoder } from './encodings.js' */
import { isUtf8 } from 'node:buffer'
import * as ws from 'ws'
import { linesOf, withoutDelimiter } from '../core/lines.js'
import { LONGEST_WRITE, slicesOf } from '../transports/stream-outlet.js'
import { decodeSlices, SLICE } from './encodings.js'

// The package exports it, but its types do not.
/** @type {{ frame: (data: Buffer, options: { opcode: number, fin: boolean }) => Buffer[] }} */
const Sender = /** @type {any} */ (ws).Sender

const OPCODES = { continuation: 0, text: 1, binary: 2 }
const LONGEST_HEADER = 10

/** @typedef {'text' | 'binary'} Type */

// Frames are written straight to the socket, so that one encoding serves all clients. Each buffer holds whole frames,
// and is never cut, so that `ws` can put a pong or a close between two.

/** One message for all the lines. @param {Type} type @returns {Encoder} */
export function asMessage (type) {
  return (lines) => {
    const isOneFrame = lines.length <= SLICE || (lines.length <= LONGEST_WRITE - LONGEST_HEADER && !needsRepair(lines, type))
    return isOneFrame ? Buffer.concat(frame(lines, type)) : { [Symbol.iterator]: () => fragments(lines, type) }
  }
}

/** A message for each line, without its delimiter. @param {Type} type @param {number} delimiter @returns {Encoder} */
export function asLineMessages (type, delimiter) {
  /** @param {Buffer} lines */
  const shortMessages = (lines) => Buffer.concat([...linesOf(lines, delimiter)].flatMap((line) => frame(withoutDelimiter(line, delimiter), type)))

  /** @param {Buffer} lines a portion, so only the last can be long */
  function * longMessages (lines) {
    const lastStart = lines.lastIndexOf(delimiter, -2) + 1
    if (lastStart > 0) yield shortMessages(lines.subarray(0, lastStart))
    yield * fragments(withoutDelimiter(lines.subarray(lastStart), delimiter), type)
  }

  return (lines) => lines.length <= SLICE ? shortMessages(lines) : { [Symbol.iterator]: () => longMessages(lines) }
}

/** A browser closes a WebSocket on a text message that is not valid UTF-8. @param {Buffer} bytes @param {Type} type */
function needsRepair (bytes, type) {
  return type === 'text' && !isUtf8(bytes)
}

/** @param {Buffer} bytes @param {Type} type */
function frame (bytes, type) {
  return Sender.frame(needsRepair(bytes, type) ? Buffer.from(bytes.toString()) : bytes, { opcode: OPCODES[type], fin: true })
}

/** One long message, a slice at a time. @param {Buffer} bytes @param {Type} type */
function * fragments (bytes, type) {
  let opcode = OPCODES[type]
  for (const part of needsRepair(bytes, type) ? decodeSlices(bytes) : slicesOf(bytes, SLICE)) {
    yield Buffer.concat(Sender.frame(typeof part === 'string' ? Buffer.from(part) : part, { opcode, fin: false }))
    opcode = OPCODES.continuation
  }
  yield Buffer.concat(Sender.frame(Buffer.alloc(0), { opcode, fin: true }))
}
