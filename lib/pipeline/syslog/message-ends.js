// Where a syslog message ends, when its own bytes leave that open. Each function gives undefined if only more text can
// tell. With `isFinal` no more is expected, and it must decide.

const PRIORITY = String.raw`<\d{1,3}>`
const COUNT = String.raw`[1-9]\d{0,8} `
const START = `(?:${COUNT})?${PRIORITY}`

/** The length of the longest count and priority. */
export const LONGEST_START = 15
export const LINE_END = /[\n\0]/
export const LINE_END_OR_COUNT = new RegExp(String.raw`[\n\0]|${COUNT}${PRIORITY}`)
export const HAS_PRIORITY = new RegExp(`^${PRIORITY}`)

const HAS_COUNT = new RegExp(`^${COUNT}`)
const HAS_START = new RegExp(`^${START}`)
const PART_OF_START = /^(?:\d{0,9}|(?:\d{1,9} )?(?:<\d{0,3})?)$/
const NEXT_START = new RegExp(String.raw`[\n\0]${START}`)

/** For a sender whose messages have ended in LF, in NUL, or not yet at all: what shows how the next one ends. */
export const SURE_END = {
  '\n': new RegExp(String.raw`\n|\0${START}`),
  '\0': new RegExp(String.raw`\0|\n${START}`),
  '': NEXT_START
}

/** @typedef {keyof typeof SURE_END} Trailer */

/**
 * Whether digits are an octet count, though they could be the text of a sender that does not count.
 * @param {string} message as the count would have it, or as much as has come
 * @param {string} after the text that follows it
 * @param {boolean} isFinal
 */
export function isCounted (message, after, isFinal) {
  const next = after.slice(0, LONGEST_START)
  // Digits in plain text can point at a line end by chance. Take them for a count only if no other message starts inside that span.
  if (LINE_END.test(message.slice(-1) + next.slice(0, 1)) || next[0] === '\r') return !NEXT_START.test(message)
  if (HAS_START.test(next)) return true
  if (!PART_OF_START.test(next)) return false
  return isFinal ? next === '' : undefined
}

/**
 * The same where no priority follows the digits, as in `503 Service Unavailable`. Only another count bears them out.
 * @param {string} after the text that follows the message, which has no line end
 * @param {boolean} isFinal
 */
export function isCountedWithoutPriority (after, isFinal) {
  if (HAS_COUNT.test(after)) return true
  if (!/^\d{0,9}$/.test(after)) return false
  return isFinal ? after === '' : undefined
}

/**
 * Python's messages end in NUL and may hold LFs, and others end in LF and may hold NULs. The trailer is whichever
 * comes before the next message, or last of all.
 * @param {string} text from the start of a message, with an LF or a NUL in it
 * @param {Trailer} usual
 * @param {boolean} isFinal
 * @returns {Trailer | undefined}
 */
export function trailerOf (text, usual, isFinal) {
  const sure = SURE_END[usual].exec(text)
  if (sure) return /** @type {Trailer} */ (sure[0][0])
  if (isFinal) return text.lastIndexOf('\0') > text.lastIndexOf('\n') ? '\0' : '\n'
}
