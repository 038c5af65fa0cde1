/** @import { Framing, FramingOutput } from '../framing.js' */
import { TAG_BLOCKS } from './messages.js'
import { Carry } from '../carry.js'
import { Reassembler } from './reassembler.js'
import { SilenceTimer } from '../silence-timer.js'
import { endsInChecksum, lengthWithFields, REACH, sentenceBefore } from './sentences.js'
import { BOM, bytesOf } from '../latin1.js'

const SENTENCE = new RegExp(`^(?:${BOM})?${TAG_BLOCKS}[$!]`)
// Nearly every line is like this, and has no place at which it could be cut.
const LONE_SENTENCE = /^[$!][^$!*]*\*[\dA-F]{2}$/
const CHECKSUM = /\*[\da-f]{2}/gi
const INDENT = /^[ \t]*$/
const STARTS = '$!\\'
const STAR = 0x2a
// Begins each datagram of IEC 61162-450, with a NUL after it.
const DATAGRAM_HEADER = 'UdPbC'
// How long a sentence with no line end waits for any fields after its checksum.
const FIELDS_TIMEOUT = 500

/**
 * NMEA 0183. Each sentence goes out with CRLF, and so does whatever lies between two. The sentences of one message go
 * out in one emit.
 * @param {FramingOutput} output
 * @param {{ maxLine: number }} limits
 * @returns {Framing}
 */
export function createFraming (output, { maxLine }) {
  const reassembler = new Reassembler((lines) => { ready += lines }, emit, output.isPaused)
  const silence = new SilenceTimer(FIELDS_TIMEOUT, output.isPaused, () => {
    endLine()
    emit()
  })
  /** The current line is `older` and then `recent`, in which a sentence may yet be found to start. */
  const older = new Carry()
  let olderHasSentence = false
  let recent = ''
  /**
   * If the line starts with a sentence whose checksum is right, and extra fields may still follow: the offset after
   * that checksum. Otherwise 0.
   */
  let confirmed = 0
  let ready = ''
  /** Whether a datagram has ended, or padding has come, since the last byte of the line. */
  let isAtGap = false
  let isSkipping = false

  function emit () {
    reassembler.watch()
    const lines = bytesOf(ready)
    ready = ''
    output.emit(lines)
    output.hold(older.length + recent.length + reassembler.bytes)
  }

  /** @param {number} length */
  function takeRecent (length) {
    const text = recent.slice(0, length)
    recent = recent.slice(length)
    return text
  }

  /**
   * @param {string} text what follows `older`
   * @returns {boolean} whether the line, with the CR that it will get, is within the limit
   */
  function fits (text) {
    if (isSkipping) output.dropMore('line-too-long', text.length)
    else if (older.length + text.length < maxLine) return true
    else output.drop('line-too-long', older.take().length + text.length)
    isSkipping = true
    return false
  }

  /** @param {string} text the rest of a line */
  function addLine (text) {
    let line = fits(text) ? older.take() + text : ''
    isSkipping = false
    confirmed = 0
    if (line.startsWith(BOM)) line = line.slice(BOM.length)
    if (line) reassembler.add(`${line}\r\n`)
  }

  /**
   * Lets a confirmed sentence go, if something that is not its own follows it.
   * @param {number} length of the line
   * @returns {number} the bytes that went
   */
  function endSentence (length) {
    const own = confirmed > 0 ? lengthWithFields(recent.slice(0, length), confirmed) : length
    if (own === length) return 0
    addLine(takeRecent(own))
    return own
  }

  function endLine (length = recent.length) {
    addLine(takeRecent(length - endSentence(length)))
  }

  /** @param {string} text more of the line */
  function extendLine (text) {
    // A checksum may have begun in the text before.
    let from = Math.max(0, recent.length - 2)
    recent += text
    for (CHECKSUM.lastIndex = from; CHECKSUM.test(recent); CHECKSUM.lastIndex = from) {
      from = CHECKSUM.lastIndex
      const sentence = sentenceBefore(recent, from - 3)
      if (!sentence) continue
      const isIndented = older.length === 0 && !isSkipping && sentence.start < REACH && INDENT.test(recent.slice(0, sentence.start))
      if (isIndented) takeRecent(sentence.start)
      else endLine(sentence.start)
      from -= sentence.start
      if (sentence.isConfirmed) confirmed = from
    }
  }

  /** Keeps `recent` short, so that a long line costs no more for each byte than a short one. */
  function carryOver () {
    endSentence(recent.length)
    if (recent.length <= 2 * REACH) return
    confirmed = 0
    const text = takeRecent(recent.length - REACH - 3)
    if (older.length === 0) olderHasSentence = SENTENCE.test(text.slice(0, REACH))
    if (fits(text)) older.add(text)
  }

  function hasSentence () {
    return older.length > 0 ? olderHasSentence : SENTENCE.test(recent.slice(0, REACH))
  }

  /** @param {string} text with no padding in it */
  function read (text) {
    if (!text) return
    if (isAtGap && STARTS.includes(text[0])) {
      if (recent.endsWith(DATAGRAM_HEADER)) recent = recent.slice(0, -DATAGRAM_HEADER.length)
      if (isSkipping || older.length + recent.length >= maxLine || hasSentence()) endLine()
    }
    isAtGap = false
    const lines = text.replaceAll('\r\n', '\n').replaceAll('\r', '\n').split('\n')
    const rest = /** @type {string} */ (lines.pop())
    for (const line of lines) {
      if (!recent && LONE_SENTENCE.test(line)) {
        addLine(line)
      } else {
        extendLine(line)
        endLine()
      }
    }
    extendLine(rest)
    carryOver()
  }

  /** A gap may be in mid-sentence. It ends one only after a checksum, or if a new sentence follows. */
  function readGap () {
    isAtGap = true
    if (endsInChecksum(recent) && !isSkipping && older.length + recent.length < maxLine && hasSentence()) endLine()
  }

  /**
   * Leaves out NULs. Half of UTF-16 is NULs, so only those next to a checksum or a sentence's start are made gaps.
   * @param {Buffer} chunk
   */
  function readPadded (chunk) {
    const kept = Buffer.allocUnsafe(chunk.length)
    let length = 0
    for (let at = 0; at < chunk.length;) {
      if (chunk[at] !== 0) {
        kept[length++] = chunk[at++]
        continue
      }
      while (at < chunk.length && chunk[at] === 0) at++
      const mayFollowChecksum = length < 3 ? recent.includes('*', recent.length - 3 + length) : kept[length - 3] === STAR
      if (!mayFollowChecksum && at < chunk.length && !STARTS.includes(String.fromCharCode(chunk[at]))) continue
      read(kept.toString('latin1', 0, length))
      length = 0
      readGap()
    }
    read(kept.toString('latin1', 0, length))
  }

  const isWhole = () => confirmed > 0 && confirmed === recent.length

  return {
    write (chunk, endsMessage) {
      if (chunk.includes(0)) readPadded(chunk)
      else read(chunk.toString('latin1'))
      if (endsMessage) readGap()
      silence.stop()
      if (isWhole()) silence.wait()
      emit()
    },

    end (keepsFragment) {
      silence.stop()
      if (keepsFragment || isWhole()) endLine()
      else if (isSkipping) fits(takeRecent(recent.length))
      else if (recent) output.drop('unfinished-line', older.take().length + takeRecent(recent.length).length)
      reassembler.end()
      emit()
    }
  }
}
