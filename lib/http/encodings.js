/** @import { Payload } from '../transports/stream-outlet.js' */
import { isUtf8 } from 'node:buffer'
import { StringDecoder } from 'node:string_decoder'
import { placesOf, withoutEnding } from '../core/lines.js'
import { slicesOf } from '../transports/stream-outlet.js'

/** @typedef {(lines: Buffer, position?: number) => Payload} Encoder a heartbeat has no position */

// Encoding can make bytes many times larger, and a client that stops reading keeps its last write. So a line
// that is longer than this is encoded a slice at a time.
export const SLICE = 32 * 1024

// How much encoded text is kept for the clients that come after the first, and for how many milliseconds.
const SHARED_BYTES = 4 * 1024 * 1024
const SHARED_ENTRIES = 256
const SHARED_TIME = 1000

const EMPTY_EVENT = Buffer.from('data: \n\n')

/**
 * Clients that keep up are all given the same portions of a batch, so each is encoded once. A portion is known by
 * its position and length, so this is not for lines that a client has filtered.
 * @param {Encoder} encode
 * @returns {Encoder}
 */
export function shared (encode) {
  /** @type {Map<number | undefined, { lines: Buffer, encoded: Payload }>} */
  const recent = new Map()
  let size = 0
  /** @type {NodeJS.Timeout | undefined} */
  let expiry

  function forget () {
    recent.clear()
    size = 0
    clearTimeout(expiry)
    expiry = undefined
  }

  return (lines, position) => {
    const known = recent.get(position)
    if (known?.lines.length === lines.length && known.lines.buffer === lines.buffer) return known.encoded
    const encoded = encode(lines, position)
    if (size > SHARED_BYTES || recent.size >= SHARED_ENTRIES) forget()
    expiry ??= setTimeout(forget, SHARED_TIME).unref()
    size += Buffer.isBuffer(encoded) ? encoded.length : lines.length
    recent.set(position, { lines, encoded })
    return encoded
  }
}

/**
 * Server-sent events, a line an event. The id is the position after the line, which is where to resume.
 * @param {number} delimiter
 * @param {() => string} feedId tells this feed's positions from those of any other
 * @returns {Encoder}
 */
export function asEvents (delimiter, feedId) {
  const lineEnd = String.fromCharCode(delimiter)
  const innerBreak = lineEnd === '\n' ? /\r(?!\n)/ : lineEnd === '\r' ? /\n/ : /[\r\n]/

  /**
   * As Latin-1 a byte is a character, so one string serves all the lines, and its offsets are positions.
   * @param {Buffer} lines
   * @param {number} position
   */
  function shortEvents (lines, position) {
    const text = lines.toString('latin1')
    const hasBreaks = innerBreak.test(text)
    const run = feedId()
    let events = ''
    for (let start = 0, end; (end = text.indexOf(lineEnd, start)) !== -1; start = end + 1) {
      const data = text.slice(start, text[end - 1] === '\r' ? end - 1 : end)
      events += `id: ${run}-${position + end + 1}\ndata: ${hasBreaks ? asData(data) : data}\n\n`
    }
    const bytes = Buffer.from(events, 'latin1')
    return isUtf8(lines) ? bytes : Buffer.from(bytes.toString())
  }

  /** @param {Buffer} lines a portion, so only the last can be long @param {number} position */
  function * longEvents (lines, position) {
    const lastStart = lines.lastIndexOf(delimiter, -2) + 1
    let start = `${shortEvents(lines.subarray(0, lastStart), position)}id: ${feedId()}-${position + lines.length}\ndata: `
    let endedInCr = false
    for (const text of decodeSlices(withoutEnding(lines.subarray(lastStart), delimiter))) {
      yield start + asData(endedInCr ? text.replace(/^\n/, '') : text)
      endedInCr = text.endsWith('\r')
      start = ''
    }
    yield `${start}\n\n`
  }

  return (lines, position) => {
    // A heartbeat has no place to resume from, and so no id.
    if (position === undefined) return EMPTY_EVENT
    return lines.length <= 2 * SLICE ? shortEvents(lines, position) : inParts(() => longEvents(lines, position))
  }
}

/**
 * Encodes each line that a filter has kept at the position that it has in the feed.
 * @param {Encoder} encode
 * @param {{ kept: Buffer, all: Buffer, position: number, delimiter: number }} lines
 */
export function encodeInPlace (encode, { kept, all, position, delimiter }) {
  const parts = Array.from(placesOf(all, kept, delimiter), ({ line, offset }) => encode(line, position + offset))
  // Only the last line of a portion can be so long that it comes in parts.
  const last = /** @type {Payload} */ (parts.pop())
  const others = /** @type {Buffer[]} */ (parts)
  return Buffer.isBuffer(last) ? Buffer.concat([...others, last]) : { * [Symbol.iterator] () { yield * others; yield * last } }
}

/**
 * A CR or LF inside a line would start a field of its own.
 * @param {string} text
 */
function asData (text) {
  return text.replace(/\r\n?|\n/g, '\ndata: ')
}

/** @param {Buffer} bytes */
export function * decodeSlices (bytes) {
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
