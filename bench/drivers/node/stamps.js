// At a fixed rate each line ends in the time when it was due. Counting from then,
// and not from when it was sent, keeps a stall from hiding the lines that it held up.
import hdr from 'hdr-histogram-js'

const MARK = '\x03'
const MARK_BYTE = MARK.charCodeAt(0)
const ZERO = '0'.charCodeAt(0)
const DIGITS = 14

export const STAMP_SIZE = MARK.length + DIGITS

/** Microseconds, on a clock that all threads share. */
export function now () {
  const [seconds, nanoseconds] = process.hrtime()
  return seconds * 1e6 + nanoseconds / 1e3
}

/** @param {number} due */
export function stamp (due) {
  return MARK + String(Math.floor(due)).padStart(DIGITS, '0')
}

export function createHistogram () {
  return hdr.build({ numberOfSignificantValueDigits: 3 })
}

/**
 * Finds stamps without parsing the framing around them, so every protocol costs the driver the same.
 * @param {hdr.Histogram} histogram takes each line's latency in microseconds
 */
export function createStampReader (histogram) {
  let digitsLeft = 0
  let due = 0

  return function read (/** @type {Buffer} */ block) {
    const arrival = now()
    for (let at = 0; at < block.length; at++) {
      if (digitsLeft === 0) {
        at = block.indexOf(MARK_BYTE, at)
        if (at === -1) return
        digitsLeft = DIGITS
        due = 0
      } else {
        due = due * 10 + block[at] - ZERO
        digitsLeft--
        if (digitsLeft === 0) histogram.recordValue(Math.max(0, Math.round(arrival - due)))
      }
    }
  }
}
