import bytes from 'bytes-iec'
import ms from 'ms'
import { usageError } from './errors.js'

// Node's timers fire at once when given more than this.
const LONGEST_DURATION = 2 ** 31 - 1

/**
 * @param {unknown} value a count of bytes, or text such as `64MiB` or `64mb`
 * @returns {number} bytes
 */
export function parseSize (value) {
  const text = String(value).trim()
  const size = /^[\d.]+ *([kmgt]i?b|b)?$/i.test(text) ? bytes.parse(text) : null
  if (size === null || !Number.isSafeInteger(size)) {
    throw usageError(`"${text}" is not a size; write one like 4096, 512kB or 64MiB`)
  }
  return size
}

/**
 * @param {unknown} value milliseconds as a number, or text with a unit such as `10s`
 * @returns {number} milliseconds
 */
export function parseDuration (value) {
  const text = typeof value === 'number' ? `${value}ms` : String(value).trim()
  if (/^[\d.]+$/.test(text) && Number(text) !== 0) {
    throw usageError(`"${text}" needs a unit, as in ${text}s or ${text}ms`)
  }
  const duration = text === '' ? NaN : ms(/** @type {ms.StringValue} */ (text))
  if (!(duration >= 0)) throw usageError(`"${text}" is not a duration; write one like 500ms, 10s or 5m`)
  if (duration > LONGEST_DURATION) throw usageError(`"${text}" is over the limit of 24 days`)
  return duration
}

/**
 * @param {number} size bytes
 * @returns {string} text that `parseSize` reads
 */
export function formatSize (size) {
  return String(bytes.format(size, { mode: 'binary', decimalPlaces: 1 }))
}

/**
 * @param {number} duration milliseconds
 * @returns {string} text that `parseDuration` reads
 */
export function formatDuration (duration) {
  return duration % 1000 === 0 ? `${duration / 1000}s` : `${duration}ms`
}
