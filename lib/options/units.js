import bytes from 'bytes-iec'
import ms from 'ms'
import { usageError } from '../errors.js'
import { quote } from '../secrets.js'

// Node's timers fire at once when given more than this.
const LONGEST_DURATION = 2 ** 31 - 1

// A fraction needs a unit above bytes, since `1.000` may have been meant as a thousand.
const SIZE = /^(\d+ *b?|\d+(\.\d+)? *[kmgt]i?b)$/i
const BARE_NUMBER = /^\d{1,15}(\.\d{1,15})?$/

/** @param {unknown} value a count of bytes, or text such as `64MiB` or `64mb` @returns {number} bytes */
export function parseSize (value) {
  const text = String(value).trim()
  const size = SIZE.test(text) ? bytes.parse(text) : null
  if (size === null || !Number.isSafeInteger(size)) {
    throw usageError(`${quote(text)} is not a size; write one like 4096, 512kB or 64MiB`)
  }
  return size
}

/**
 * @param {unknown} value milliseconds as a number, or text with a unit such as `10s`
 * @returns {number} whole milliseconds
 */
export function parseDuration (value, longest = LONGEST_DURATION) {
  const text = typeof value === 'number' ? `${value}ms` : String(value).trim()
  if (BARE_NUMBER.test(text) && Number(text) !== 0) {
    throw usageError(`"${text}" needs a unit, as in ${text}s or ${text}ms`)
  }
  const duration = /^0+(\.0+)?$|^[\d.]+ *[a-z]+$/i.test(text) ? ms(/** @type {ms.StringValue} */ (text)) : undefined
  if (duration === undefined) throw usageError(`${quote(text)} is not a duration; write one like 500ms, 10s or 5m`)
  if (duration > longest) throw usageError(`${quote(text)} is over the limit of 24 days`)
  // 0 often means never, so nothing else is rounded to it.
  return duration === 0 ? 0 : Math.max(1, Math.round(duration))
}

/** @param {number} size bytes @returns {string} text that `parseSize` reads */
export function formatSize (size) {
  return String(bytes.format(size, { mode: 'binary', decimalPlaces: 1 }))
}

/** @param {number} duration milliseconds @returns {string} text that `parseDuration` reads */
export function formatDuration (duration) {
  return duration % 1000 === 0 ? `${duration / 1000}s` : `${duration}ms`
}
