// Finds NMEA sentences in text that may hold anything else too.

/** A sentence is looked for this far back from its checksum, tag blocks included. The standard allows 82 bytes for each. */
export const REACH = 1024

const ADDRESS = /[$!][A-Z][A-Za-z\d]{2,15}[,*]/y
// eslint-disable-next-line no-control-regex
const TAG_BLOCK = /^\\\w+:[^\0-\x1f]*\\$/
// eslint-disable-next-line no-control-regex
const CONTROL = /[\0-\x08\x0a-\x1f]/
const ENDS_IN_CHECKSUM = /\*[\da-f]{2}$/i
const OPENS_JSON_STRING = /"[:,] ?\[?"$/
const [DOLLAR, BANG, STAR, BACKSLASH] = Buffer.from('$!*\\')

/** @param {string} text */
export function endsInChecksum (text) {
  return ENDS_IN_CHECKSUM.test(text.slice(-3))
}

/**
 * Goes back from a checksum to the `$` or `!` for which it is right. It stops at any other `*`, so no byte is read twice.
 * @param {string} text @param {number} star where the checksum is
 * @returns {{ start: number, isConfirmed: boolean } | undefined} one with a wrong checksum is found only right after another
 */
export function sentenceBefore (text, star) {
  const floor = Math.max(0, star - REACH)
  let sum = parseInt(text.slice(star + 1, star + 3), 16)
  for (let at = star - 1; at >= floor; at--) {
    const code = text.charCodeAt(at)
    if (code < 0x20 || code === STAR || code === BACKSLASH) return
    if (code === DOLLAR || code === BANG) {
      ADDRESS.lastIndex = at
      const before = text.slice(Math.max(floor, at - 5), at)
      const isFound = ADDRESS.test(text) && (sum === 0 ? !OPENS_JSON_STRING.test(before) : endsInChecksum(before))
      if (isFound) return { start: startOfTags(text, at, floor), isConfirmed: sum === 0 }
    }
    sum ^= code
  }
}

/**
 * Receivers add fields of their own after the checksum. Binary data, or another sentence, is no such field.
 * @param {string} line @param {number} end of the checksum of the sentence with which it begins
 * @returns {number} how much of the line belongs to that sentence
 */
export function lengthWithFields (line, end) {
  const fields = line.slice(end, REACH)
  if (/^(?:[$!\\]|[^\t -~])/.test(fields)) return end
  if (!CONTROL.test(fields)) return line.length
  return fields[0] === ',' ? end + fields.search(/[^\t -~]/) : end
}

/** @param {string} text @param {number} start of a sentence @param {number} floor */
function startOfTags (text, start, floor) {
  while (start - 2 >= floor && text[start - 1] === '\\') {
    const opening = text.lastIndexOf('\\', start - 2)
    if (opening < floor || !TAG_BLOCK.test(text.slice(opening, start))) break
    start = opening
  }
  return start
}
