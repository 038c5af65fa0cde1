/**
 * @import { Counters } from '../../core/counters.js'
 * @import { Framing, FramingOutput } from './framing.js'
 */
import { Holder, TAG_BLOCKS } from './ais.js'
import { Carry } from './carry.js'
import { BOM, bytesOf } from './text.js'

const PADDING = /\0+/
const CHECKSUM = /^\*[\da-f]{2}$/i
const SENTENCE = new RegExp(`^(?:${BOM})?${TAG_BLOCKS}[$!]`)
// How far into a line to look for the start of its sentence.
const LONGEST_TAGS = 512

/**
 * NMEA 0183. Each sentence goes out with CRLF, and the parts of an AIS message go out in one emit.
 * @param {FramingOutput} output
 * @param {{ maxLine: number }} limits
 * @param {Counters} counters
 * @returns {Framing}
 */
export function createFraming (output, { maxLine }, counters) {
  const carry = new Carry()
  const holder = new Holder(pass, emit, output.isPaused)
  let ready = ''
  /** Whether a datagram has ended, or padding has come, since the last byte of the carry. */
  let isAtGap = false
  let isSkipping = false

  /** @param {string} lines */
  function pass (lines) {
    ready += lines
  }

  function emit () {
    holder.watch()
    const lines = bytesOf(ready)
    ready = ''
    output.emit(lines)
    output.hold(carry.length + holder.bytes)
  }

  /**
   * @param {string} text more of the current line
   * @returns {boolean} whether the line, with the CR that it will get, is within the limit
   */
  function fits (text) {
    if (isSkipping) counters.add('line-too-long', 0, text.length)
    else if (carry.length + text.length < maxLine) return true
    else output.drop('line-too-long', carry.take().length + text.length)
    isSkipping = true
    return false
  }

  /** @param {string} text the rest of the current line */
  function endLine (text) {
    let line = fits(text) ? carry.take() + text : ''
    isSkipping = false
    if (line.startsWith(BOM)) line = line.slice(BOM.length)
    if (line) holder.add(`${line}\r\n`)
  }

  function hasSentence () {
    return SENTENCE.test(carry.peek(0, LONGEST_TAGS))
  }

  /** @param {string} text with no padding in it */
  function read (text) {
    if (!text) return
    if (isAtGap && '$!\\'.includes(text[0]) && (isSkipping || hasSentence())) endLine('')
    isAtGap = false
    const lines = text.replaceAll('\r\n', '\n').replaceAll('\r', '\n').split('\n')
    const rest = /** @type {string} */ (lines.pop())
    for (const line of lines) endLine(line)
    if (rest && fits(rest)) carry.add(rest)
  }

  /** A gap may be in mid-sentence. It ends one only after a checksum, or if a new sentence follows. */
  function readGap () {
    isAtGap = true
    if (carry.length > 3 && CHECKSUM.test(carry.peek(carry.length - 3, carry.length)) && hasSentence()) endLine('')
  }

  return {
    write (chunk, endsMessage) {
      for (const [index, text] of chunk.toString('latin1').split(PADDING).entries()) {
        if (index > 0) readGap()
        read(text)
      }
      if (endsMessage) readGap()
      emit()
    },

    end (keepsFragment) {
      if (keepsFragment) endLine('')
      else if (carry.length > 0) output.drop('unfinished-line', carry.take().length)
      holder.end()
      emit()
    }
  }
}
