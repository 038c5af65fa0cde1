import { isIP } from 'node:net'
import { resolve } from 'node:path'
import { parseMark } from '../core/lineage.js'
import { usageError } from '../errors.js'
import { quote } from '../secrets.js'
import { resolveSplitter } from '../splitters/index.js'
import { formatSize, parseDuration, parseSize } from './units.js'

/**
 * @typedef {object} Origin where a value was written
 * @property {string} [folder] where its relative paths start
 * @property {boolean} [isCode] only in code is a bare duration milliseconds
 */

/**
 * Turns a value as written into one that the server uses, or throws what is wrong with it.
 * @template T
 * @typedef {(value: unknown, origin: Origin) => T} Parser
 */

/**
 * Names a value's type for a message, as in "a list" or "a RegExp".
 * @param {unknown} value
 */
export function kindOf (value) {
  if (value === null || value === undefined) return String(value)
  if (Array.isArray(value)) return 'a list'
  const type = typeof value === 'object' ? Object.prototype.toString.call(value).slice('[object '.length, -1) : typeof value
  return type === 'Object' ? 'an object' : `${/^[aeio]/i.test(type) ? 'an' : 'a'} ${type}`
}

/** @param {unknown} value */
export function text (value) {
  if (typeof value !== 'string' && typeof value !== 'number') {
    throw usageError(`needs text or a number, and got ${kindOf(value)}`)
  }
  if (value === '') throw usageError('needs a value')
  return String(value)
}

/**
 * @template {string} const Choice
 * @param {Choice[]} choices
 * @returns {Parser<Choice>}
 */
export function choice (...choices) {
  return (value) => {
    const chosen = choices.find((name) => name === text(value).trim().toLowerCase())
    if (!chosen) throw usageError(`${quote(text(value))} is not one of ${choices.join(', ')}`)
    return chosen
  }
}

export const policy = choice('disconnect', 'skip', 'wait')
export const keepOrDrop = choice('keep', 'drop')

/** @type {Parser<boolean>} */
export function boolean (value, _origin) {
  if (typeof value === 'boolean') return value
  if (/^(true|yes|on|1)$/i.test(text(value).trim())) return true
  if (/^(false|no|off|0)$/i.test(text(value).trim())) return false
  throw usageError(`${quote(text(value))} is neither true nor false`)
}

/** @param {number} least @param {number} [most] @returns {Parser<number>} */
export function count (least, most = Infinity) {
  return (value) => {
    const number = /^\s*\d+\s*$/.test(text(value)) ? Number(value) : NaN
    if (!Number.isSafeInteger(number) || number < least) {
      throw usageError(`${quote(text(value))} is not a whole number of ${least} or more`)
    }
    if (number > most) throw usageError(`${number} is over the limit of ${most}`)
    return number
  }
}

/** @param {number} [most] @returns {Parser<number>} */
export function size (most = Infinity) {
  return (value) => {
    const bytes = parseSize(text(value))
    if (bytes < 1) throw usageError('must be 1 byte or more')
    if (bytes > most) throw usageError(`${formatSize(bytes)} is over the limit of ${formatSize(most)}`)
    return bytes
  }
}

/** @type {Parser<number>} */
export function duration (value, { isCode }) {
  return parseDuration(isCode && typeof value === 'number' ? value : text(value))
}

/** @type {Parser<number>} */
export function positiveDuration (value, origin) {
  const milliseconds = duration(value, origin)
  if (milliseconds === 0) throw usageError('must be more than 0')
  return milliseconds
}

/** A duration that sets no timer, and so has no limit. @type {Parser<number>} */
export function age (value, { isCode }) {
  return parseDuration(isCode && typeof value === 'number' ? value : text(value), Infinity)
}

/** Where a reader asks to start. @type {Parser<import('../core/start.js').From>} */
export function from (value, origin) {
  const word = text(value).trim().toLowerCase()
  if (word === 'now' || word === 'oldest') return word
  try {
    return parseMark(word) ?? age(value, origin)
  } catch {
    throw usageError(`${quote(text(value))} is not now, oldest, a duration such as 10m, or a position`)
  }
}

/** @type {Parser<string>} */
export function file (value, { folder = '.' }) {
  return resolve(folder, text(value))
}

/**
 * A file's path, or PEM text itself, as a variable or a secret store gives it.
 * @type {Parser<string>}
 */
export function pem (value, origin) {
  const given = Buffer.isBuffer(value) ? String(value) : text(value)
  // In a variable, line ends are often written as `\n`.
  return isPem(given) ? given.replaceAll('\\n', '\n') : file(given, origin)
}

/** @param {string} value */
export function isPem (value) {
  return value.includes('-----BEGIN ')
}

/**
 * A setting that is on when it is given with no value.
 * @type {Parser<boolean>}
 */
export function flag (value, origin) {
  return value === '' || boolean(value, origin)
}

/** @type {Parser<string>} */
export function label (value) {
  if (!/^[^\p{C}]{1,100}$/u.test(text(value))) throw usageError('a name is up to 100 characters, with no control characters')
  return text(value)
}

/** @type {Parser<string>} */
export function template (value) {
  if (text(value).split('{line}').length !== 2) throw usageError('needs {line} once, and may have {time} and {peer}')
  return text(value)
}

/** @type {Parser<string>} */
export function host (value) {
  const name = text(value).trim().replace(/^\[(.*)\]$/, '$1')
  if (!isIP(name) && !/^[\w.-]+$/.test(name)) throw usageError(`${quote(text(value))} is not a host name or an IP address`)
  return name
}

/** @type {Parser<string | import('../public.js').CreateSplitter>} */
export function splitter (value, { folder }) {
  if (typeof value === 'function') return /** @type {import('../public.js').CreateSplitter} */ (value)
  return resolveSplitter(text(value), folder)
}

const DELIMITERS = new Map([
  [0x0a, ['lf', 'crlf', '\\n', '\\r\\n', '\n', '\r\n']],
  [0x0d, ['cr', '\\r', '\r']],
  [0x00, ['nul', '\\0', '\0']]
])

/** @type {Parser<number>} */
export function delimiter (value) {
  for (const [byte, spellings] of DELIMITERS) {
    if (spellings.includes(text(value).toLowerCase())) return byte
  }
  throw usageError(`${quote(text(value))} is not one of lf, cr, nul`)
}

/** @typedef {import('../network.js').Range} Range */

/** @type {Parser<Range>} */
export function range (value) {
  const [, address = '', written] = /^([^/%]*)(?:\/(\d{1,3}))?$/.exec(text(value).trim()) ?? []
  const bits = isIP(address) === 4 ? 32 : 128
  const prefix = Number(written ?? bits)
  if (!isIP(address) || prefix > bits) {
    throw usageError(`${quote(text(value))} is not an address range; write one like 10.0.0.0/8, 192.0.2.7 or fd00::/8`)
  }
  return { address, prefix, family: bits === 32 ? 'ipv4' : 'ipv6' }
}

/** @type {Parser<string>} */
export function origin (value) {
  const url = URL.parse(text(value))
  if (!url || !/^https?:$/.test(url.protocol) || url.href !== `${url.origin}/`) {
    throw usageError(`${quote(text(value))} is not an origin; write one like https://example.com or http://localhost:3000`)
  }
  return url.origin
}

/** @type {Parser<string>} */
export function subject (value) {
  if (!/^[\w-]+(\.[\w-]+)*$/.test(text(value))) {
    throw usageError(`${quote(text(value))} is not a subject; write letters, digits, - and _, in parts joined by dots`)
  }
  return text(value)
}
