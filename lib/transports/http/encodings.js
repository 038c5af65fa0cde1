/** @import { Payload } from '../stream-outlet.js' */
import { isUtf8 } from 'node:buffer'
import { StringDecoder } from 'node:string_decoder'
import { linesOf, textOf, withoutEnding } from '../../core/lines.js'
import { slicesOf } from '../stream-outlet.js'

/** @typedef {(lines: Buffer, position?: number) => Payload} Encoder a heartbeat has no position */

// Encoding can make bytes many times larger, and a client that stops reading keeps its last write. So a line
// that is longer than this is encoded a slice at a time.
const SLICE = 32 * 1024

const EMPTY_EVENT = Buffer.from('data: \n\n')

/**
 * Clients that keep up are all given the same lines, one after another, so those are encoded once.
 * @param {Encoder} encode
 * @returns {Encoder}
 */
export function shared (encode) {
  /** @type {{ position?: number, length: number, encoded: Payload }} */
  let last = { length: -1, encoded: [] }
  return (lines, position) => {
    if (position !== last.position || lines.length !== last.length) last = { position, length: lines.length, encoded: encode(lines, position) }
    return last.encoded
  }
}

/**
 * A browser closes a WebSocket on a text message that is not valid UTF-8.
 * @type {Encoder}
 */
export function asText (lines) {
  if (isUtf8(lines)) return lines
  return lines.length <= SLICE ? Buffer.from(lines.toString()) : inParts(() => decodeSlices(lines))
}

/**
 * Server-sent events, a line an event. The id is the position after the line, which is where to resume.
 * @param {number} delimiter
 * @param {string} run tells this server's positions from those of any other
 * @returns {Encoder}
 */
export function asEvents (delimiter, run) {
  /**
   * @param {Buffer} lines
   * @param {number} position
   */
  function * eventsOf (lines, position) {
    let events = ''
    for (const line of linesOf(lines, delimiter)) {
      position += line.length
      events += `id: ${run}-${position}\ndata: `
      if (line.length <= SLICE) {
        events += `${asData(textOf(line, delimiter))}\n\n`
        continue
      }
      let endedInCr = false
      for (const text of decodeSlices(withoutEnding(line, delimiter))) {
        yield events + asData(endedInCr ? text.replace(/^\n/, '') : text)
        endedInCr = text.endsWith('\r')
        events = ''
      }
      events = '\n\n'
    }
    yield events
  }

  return (lines, position) => {
    // A heartbeat has no place to resume from, and so no id.
    if (position === undefined) return EMPTY_EVENT
    return lines.length <= 2 * SLICE ? Buffer.from([...eventsOf(lines, position)].join('')) : inParts(() => eventsOf(lines, position))
  }
}

/**
 * A CR or LF inside a line would start a field of its own.
 * @param {string} text
 */
function asData (text) {
  return text.replace(/\r\n?|\n/g, '\ndata: ')
}

/** @param {Buffer} bytes */
function * decodeSlices (bytes) {
  const decoder = new StringDecoder()
  for (const slice of slicesOf(bytes, SLICE)) yield decoder.write(slice)
  const last = decoder.end()
  if (last) yield last
}

/**
 * @param {() => Iterable<string>} texts
 * @returns {Iterable<Buffer>} which each client goes through at its own pace
 */
function inParts (texts) {
  return { * [Symbol.iterator] () { for (const text of texts()) yield Buffer.from(text) } }
}
