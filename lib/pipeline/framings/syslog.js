/**
 * @import { Counters } from '../../core/counters.js'
 * @import { Framing, FramingOutput } from './framing.js'
 * @import { DropReason } from '../../public.js'
 */
import { Carry } from './carry.js'
import { BOM, bytesOf, escaped } from './text.js'

// What may lie between messages, and then the digits of an octet count, if there is one.
const HEAD = new RegExp(`(?:[\\0\\r\\n]|${BOM})*(\\d{0,10})`, 'y')
const LONGEST_COUNT = 9
// An LF and a NUL at the end of a message are no part of its line.
const TRAILER = 2

/** @typedef {{ reason: DropReason, rest: number | 'LF' }} Rejected a record to throw away: so many bytes, or up to an LF */

/**
 * Syslog as RFC 6587 frames it: a message that begins with a digit is `LENGTH SP MESSAGE`, and any other ends in LF.
 * A datagram is one message. Each message becomes one line.
 * @param {FramingOutput} output
 * @param {{ delimiter: number, maxLine: number }} limits
 * @param {Counters} counters
 * @returns {Framing}
 */
export function createFraming (output, { delimiter, maxLine }, counters) {
  const ending = String.fromCharCode(delimiter)
  const longest = maxLine + TRAILER
  const carry = new Carry()
  /** @type {number | 'LF'} what the carried record waits for: to have this length, or its end */
  let awaited = 0
  /** @type {Rejected | null} */
  let skipping = null
  let lastEndedInLf = false
  let lines = ''

  /** @param {string} message */
  function add (message) {
    const text = withoutTrailer(message, ending)
    if (text) lines += escaped(escaped(text, '\n'), ending) + ending
  }

  function emit () {
    const bytes = bytesOf(lines)
    lines = ''
    if (bytes.length > 0) output.emit(bytes)
  }

  /**
   * Throws away what is here of a record, and notes what is still to come.
   * @param {string} text
   * @param {number} start
   * @param {Rejected} record
   * @param {string} [cause]
   * @returns {number} where the next record starts
   */
  function skip (text, start, record, cause) {
    const { reason, rest } = record
    const end = rest === 'LF' ? text.indexOf('\n', start) + 1 || Infinity : start + rest
    const bytes = Math.min(end, text.length) - start
    if (record === skipping) counters.add(reason, 0, bytes)
    else output.drop(reason, bytes, cause)
    skipping = end > text.length ? { reason, rest: rest === 'LF' ? rest : rest - bytes } : null
    return end
  }

  /** @param {string} text @param {number} start @param {typeof awaited} what */
  function keep (text, start, what) {
    carry.add(text.slice(start))
    awaited = what
    return text.length
  }

  /** @param {string} text @param {number} from @returns {number} where the next record starts */
  function readRecord (text, from) {
    HEAD.lastIndex = from
    const count = /** @type {RegExpExecArray} */ (HEAD.exec(text))[1]
    const afterCount = HEAD.lastIndex
    const start = afterCount - count.length
    if (!count) return readLine(text, start)
    if (afterCount === text.length) return keep(text, start, 0)
    if (text[afterCount] !== ' ' || count[0] === '0' || count.length > LONGEST_COUNT) return readBroken(text, start)

    lastEndedInLf = false
    const end = afterCount + 1 + Number(count)
    if (Number(count) > longest) return skip(text, start, { reason: 'line-too-long', rest: end - start })
    if (end > text.length) return keep(text, start, end - start)
    add(text.slice(afterCount + 1, end))
    return end
  }

  /** @param {string} text @param {number} start */
  function readLine (text, start) {
    const end = text.indexOf('\n', start)
    const length = (end === -1 ? text.length : end) - start
    // So short a start may yet turn out to be a BOM.
    if (end === -1 && length < BOM.length) return keep(text, start, 0)
    lastEndedInLf = true
    if (length > longest) return skip(text, start, { reason: 'line-too-long', rest: 'LF' })
    if (end === -1) return keep(text, start, 'LF')
    add(text.slice(start, end))
    return end + 1
  }

  /**
   * Only a sender that ends its messages in LF can be followed past a broken count.
   * @param {string} text
   * @param {number} start
   */
  function readBroken (text, start) {
    const cause = 'a syslog message began with a digit, but not with an octet count'
    const end = skip(text, start, { reason: 'bad-frame', rest: lastEndedInLf ? 'LF' : Infinity }, cause)
    if (lastEndedInLf) return end
    emit()
    output.fail('bad-frame', cause)
    return end
  }

  /** @param {string} text */
  function isStillUnfinished (text) {
    const length = carry.length + text.length
    return carry.length > 0 && (awaited === 'LF' ? length <= longest && !text.includes('\n') : length < awaited)
  }

  return {
    needsWholeMessages: true,

    write (chunk, endsMessage) {
      let text = chunk.toString('latin1')
      if (endsMessage) {
        add(withoutCount(text))
      } else if (isStillUnfinished(text)) {
        carry.add(text)
      } else {
        text = carry.take() + text
        for (let at = skipping ? skip(text, 0, skipping) : 0; at < text.length;) at = readRecord(text, at)
      }
      emit()
      output.hold(carry.length)
    },

    end (keepsFragment) {
      const text = carry.take()
      if (!text) return
      if (!keepsFragment) return output.drop('unfinished-line', text.length)
      if (/^\d/.test(text)) return output.drop('bad-frame', text.length, 'a syslog message was shorter than its octet count')
      add(text)
      emit()
    }
  }
}

/**
 * A datagram needs no octet count, but `logger --octet-count` sends one.
 * @param {string} datagram
 */
function withoutCount (datagram) {
  const [head, count] = /^(\d{1,9}) (?=<)/.exec(datagram) ?? []
  return head && head.length + Number(count) === datagram.length ? datagram.slice(head.length) : datagram
}

/** @param {string} message @param {string} ending the server's */
function withoutTrailer (message, ending) {
  let end = message.length
  while (message[end - 1] === '\0') end--
  if (message[end - 1] === '\n') end--
  while (message[end - 1] === '\0') end--
  if (ending === '\r' && message[end - 1] === '\r') end--
  return message.slice(0, end)
}
