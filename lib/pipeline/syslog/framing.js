/**
 * @import { Framing, FramingOutput } from '../framing.js'
 * @import { Trailer } from './message-ends.js'
 */
import { Carry } from '../carry.js'
import { SilenceTimer } from '../silence-timer.js'
import { HAS_PRIORITY, isCounted, isCountedWithoutPriority, LINE_END, LINE_END_OR_COUNT, LONGEST_START, SURE_END, trailerOf } from './message-ends.js'
import { BOM, bytesOf, escaped } from '../latin1.js'

// What may lie between messages, and then what may be an octet count, and a priority.
const HEAD = new RegExp(String.raw`(?:[\0\r\n]|${BOM})*(?=([1-9]\d{0,8} )?(<\d{1,3}>)?)`, 'y')
const PART_OF_HEAD = /^(?:\xef\xbb?|\d{1,9}|\d{1,9} (?:<\d{0,3})?)$/
// An LF and a NUL at the end of a message are no part of its line.
const TRAILER = 2
// A larger count is believed only of a sender that counts, which bounds what must be read ahead.
const LARGEST_DOUBTED = 64 * 1024
// A sender's first line may be a row of numbers, so this much after a count with no priority must have no line end.
const FIRST_LINE = 1024
const DECISION_TIMEOUT = 250

/**
 * Syslog as RFC 6587 frames it: a message is `LENGTH SP MESSAGE`, or ends in LF or NUL. A datagram is one message.
 * Each message becomes one line. The first message shows whether the sender uses octet counts. A later message in the
 * other form is accepted only if the bytes after it confirm that.
 * @param {FramingOutput} output
 * @param {{ delimiter: number, maxLine: number }} limits
 * @returns {Framing}
 */
export function createFraming (output, { delimiter, maxLine }) {
  const ending = String.fromCharCode(delimiter)
  const longest = maxLine + TRAILER
  const carry = new Carry()
  const silence = new SilenceTimer(DECISION_TIMEOUT, output.isPaused, () => read('', true))
  /** @type {{ length: number, sign?: RegExp, isInDoubt?: boolean }} the carry is read again at this length, or this sign */
  let awaited = { length: 0 }
  /** @type {number | RegExp} what is left of a message that is too long: so many bytes, or up to this */
  let skipping = 0
  /** @type {'count' | 'count alone' | 'no count' | undefined} how its first message began, which no later text can change */
  let habit
  let wasCounted = true
  /** @type {Trailer} */
  let trailer = ''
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
    output.hold(carry.length)
  }

  /**
   * Judges digits that this sender's habit does not show to be a count.
   * @param {string} text @param {string} count with its space @param {boolean} hasPriority @param {boolean} isFinal
   * @returns {boolean | typeof awaited} whether they are one, or what will tell
   */
  function weighCount (text, count, hasPriority, isFinal) {
    const length = parseInt(count)
    const end = count.length + length
    const reach = habit ? end : end + FIRST_LINE
    if (length > Math.min(longest, LARGEST_DOUBTED)) return false
    if (!hasPriority && (habit === 'no count' || LINE_END.test(text.slice(0, reach)))) return false
    if (text.length < reach && !isFinal) return { length: reach, sign: hasPriority ? undefined : LINE_END, isInDoubt: true }

    const [message, after] = [text.slice(count.length, end), text.slice(end)]
    // Waiting on costs nothing as long as it holds up no other message.
    if (text.length < end) return !LINE_END_OR_COUNT.test(message) && { length: 0 }
    if (hasPriority && habit !== 'no count' && !LINE_END_OR_COUNT.test(message)) return true
    return (hasPriority ? isCounted(message, after, isFinal) : isCountedWithoutPriority(after, isFinal)) ?? { length: 0, isInDoubt: true }
  }

  // The functions below get the text from the start of a record on, and say how much of it they have used.

  /** @param {string} text @param {typeof skipping} rest */
  function skip (text, rest) {
    const end = typeof rest === 'number' ? rest : text.search(rest) + 1 || Infinity
    const bytes = Math.min(end, text.length)
    if (skipping) output.dropMore('line-too-long', bytes)
    else output.drop('line-too-long', bytes)
    skipping = typeof rest === 'number' ? rest - bytes : end > bytes ? rest : 0
    return bytes
  }

  /** @param {string} text @param {typeof awaited} what */
  function keep (text, what) {
    carry.add(text)
    awaited = what
    return text.length
  }

  /** @param {string} text @param {string} count with its space @param {boolean} hasPriority @param {boolean} isFinal */
  function readCounted (text, count, hasPriority, isFinal) {
    const length = parseInt(count)
    const end = count.length + length
    const isTrusted = wasCounted && (hasPriority ? habit !== 'no count' : habit === 'count alone')
    const verdict = isTrusted || weighCount(text, count, hasPriority, isFinal)
    if (!verdict) return readUncounted(text, isFinal)
    if (verdict !== true) return keep(text, verdict)

    habit ??= hasPriority ? 'count' : 'count alone'
    wasCounted = true
    if (length > longest) return skip(text, end)
    if (end > text.length) return keep(text, { length: end })
    add(text.slice(count.length, end))
    return end
  }

  /** @param {string} text @param {boolean} isFinal */
  function readUncounted (text, isFinal) {
    const window = text.slice(0, longest + 1)
    const isFull = window.length > longest
    // After a count that was wrong, there may be no line end to wait for.
    const sign = habit && habit !== 'no count' && !HAS_PRIORITY.test(text) ? LINE_END_OR_COUNT : LINE_END
    // Its own first digits have been found to be no count.
    const from = sign === LINE_END ? 0 : /^\d*/.exec(window)?.[0].length ?? 0
    let end = window.slice(from).search(sign)
    if (end !== -1) end += from
    if (end === -1 && !isFull) return keep(text, { length: longest + 1, sign })

    const isLineEnd = text[end] === '\n' || text[end] === '\0'
    if (isLineEnd && text[end] !== trailer) {
      const found = trailer || HAS_PRIORITY.test(text) ? trailerOf(window, trailer, isFinal || isFull) : /** @type {Trailer} */ (text[end])
      if (!found) return keep(text, { length: longest + 1, sign: SURE_END[trailer], isInDoubt: true })
      end = text.indexOf(trailer = found)
    }
    habit ??= 'no count'
    wasCounted = false
    if (end === -1) return skip(text, trailer === '\n' ? /\n/ : LINE_END)
    if (isLineEnd) add(text.slice(0, end))
    else output.drop('bad-frame', end, 'a syslog message did not end where its octet count said')
    return isLineEnd ? end + 1 : end
  }

  /**
   * The fast path, for a message that ends as the one before it did.
   * @param {string} text
   * @param {number} at
   * @returns {number} 0 for any other
   */
  function readUsual (text, at) {
    const length = text.indexOf(trailer, at) - at
    if (length <= 0 || length > longest) return 0
    const message = text.slice(at, at + length)
    if (message.includes(trailer === '\n' ? '\0' : '\n')) return 0
    add(message)
    wasCounted = false
    return length + 1
  }

  /** @param {string} chunk @param {boolean} isFinal whatever is in doubt must be decided now */
  function read (chunk, isFinal) {
    const text = carry.take() + chunk
    const carried = text.length
    for (let at = skipping ? skip(text, skipping) : 0; at < text.length;) {
      const usual = habit === 'no count' && text[at] === '<' ? readUsual(text, at) : 0
      if (usual > 0) {
        at += usual
        continue
      }
      HEAD.lastIndex = at
      const [, count, priority] = /** @type {RegExpExecArray} */ (HEAD.exec(text))
      const rest = text.slice(at = HEAD.lastIndex)
      if (!rest) break
      if (rest.length < LONGEST_START && !isFinal && PART_OF_HEAD.test(rest)) at += keep(rest, { length: 0, isInDoubt: Boolean(count) })
      else at += count ? readCounted(rest, count, Boolean(priority), isFinal) : readUncounted(rest, isFinal)
    }
    if (carry.length < carried) silence.stop()
    emit()
  }

  /** Looks at the new text alone, so that a message which comes in many pieces is not read again for each. @param {string} text */
  function isStillAwaited (text) {
    if (carry.length === 0 || carry.length + text.length >= awaited.length) return false
    return !awaited.sign?.test(carry.peek(Math.max(0, carry.length - LONGEST_START), carry.length) + text)
  }

  return {
    needsWholeMessages: true,

    write (chunk, endsMessage) {
      const text = chunk.toString('latin1')
      if (endsMessage) {
        add(withoutCount(text))
        emit()
      } else if (isStillAwaited(text)) {
        carry.add(text)
        emit()
      } else {
        read(text, false)
      }
      if (carry.length > 0 && awaited.isInDoubt) silence.wait()
      else silence.stop()
    },

    end (keepsFragment) {
      silence.stop()
      if (carry.length > 0) read('', true)
      const text = carry.take()
      if (!text) return
      if (!keepsFragment) return output.drop('unfinished-line', text.length)
      if (habit && habit !== 'no count' && /^\d/.test(text)) return output.drop('bad-frame', text.length, 'a syslog message was shorter than its octet count')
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
