import { isUtf8 } from 'node:buffer'
import { linesOf, textOf } from '../../core/lines.js'

/** @typedef {(lines: Buffer, position: number) => Buffer} Encoder */

const EMPTY_EVENT = Buffer.from('data: \n\n')

/**
 * Clients that keep up are all given the same lines, one after another, so those are encoded once.
 * @param {Encoder} encode
 * @returns {Encoder}
 */
export function shared (encode) {
  /** @type {{ lines?: Buffer, position?: number, encoded: Buffer }} */
  let last = { encoded: Buffer.alloc(0) }
  return (lines, position) => {
    // A heartbeat has the position of the next line, but other memory.
    const isSame = position === last.position && lines.buffer === last.lines?.buffer &&
      lines.byteOffset === last.lines.byteOffset && lines.length === last.lines.length
    if (!isSame) last = { lines, position, encoded: encode(lines, position) }
    return last.encoded
  }
}

/**
 * A browser closes a WebSocket on a text message that is not valid UTF-8.
 * @param {Buffer} lines
 */
export function asText (lines) {
  return isUtf8(lines) ? lines : Buffer.from(lines.toString())
}

/**
 * Server-sent events, a line an event. The id is the position after the line, which is where to resume.
 * @param {import('../../core/view.js').Tap} tap
 * @param {string} run tells this server's positions from those of any other
 * @returns {Encoder}
 */
export function asEvents ({ hub, feed }, run) {
  const { delimiter } = hub.limits
  return (lines, position) => {
    // Only a heartbeat lies beyond the feed. It has no place to resume from, and so no id.
    if (position === feed.backlog.end) return EMPTY_EVENT

    let events = ''
    for (const line of linesOf(lines, delimiter)) {
      position += line.length
      // A CR or LF inside a line would start a field of its own.
      events += `id: ${run}-${position}\ndata: ${textOf(line, delimiter).replace(/\r\n?|\n/g, '\ndata: ')}\n\n`
    }
    return Buffer.from(events)
  }
}
