/** @import { ErrorCode } from './public.js' */

const PEM = /-*BEGIN [A-Z\d ]{1,40}-----[\w+/=\s\\-]*/g
const LOGIN = /(?<=(?:tcp|tls|udp|nats|https?):\/\/?)[^\s"]{1,200}@/gi
// Up to the colon or quote that ends the value in a message.
const QUERY = /\?(?<=(?:(?:tcp|tls|udp|nats|https?|unix):\/[\w/.:@[\]-]{1,300}|:\d{1,5})\?)[\w-]+=.*?(?=: |"|$)/gi
const LONG_WORD = /[\w+/=-]{16,}/g
const CHANGE_OF_CLASS = /[a-z](?=[A-Z\d])|[A-Z](?=\d)|\d(?=[a-zA-Z])/g
// Random hex or base64 changes between letters, digits and cases at about every other character. Words and paths do not.
const RANDOM_SHARE = 0.2

/** An error whose message is one line for the user, with the cause and the way out. */
export class PubsubError extends Error {
  /**
   * @param {ErrorCode} code
   * @param {string} message
   * @param {unknown} [cause]
   */
  constructor (code, message, cause) {
    super(redact(message), { cause })
    this.name = 'PubsubError'
    this.code = code
  }
}

/** A client left during its handshake without trying a lock, as a health check does. */
export class Departure extends Error {}

/**
 * The options are wrong in themselves.
 * @param {string} message
 */
export function usageError (message) {
  return new PubsubError('ERR_PUBSUB_USAGE', message)
}

/**
 * The options are sound, but a port, file or module that they name is not to be had.
 * @param {string} message
 * @param {unknown} [cause]
 */
export function startError (message, cause) {
  return new PubsubError('ERR_PUBSUB_START', message, cause)
}

/**
 * Removes what looks like a key, a login, an address's query or a random token, which may have been given to any
 * option by mistake.
 * @param {string} text
 */
export function redact (text) {
  const isRandom = (/** @type {string} */ word) => word.length >= 16 && (word.match(CHANGE_OF_CLASS)?.length ?? 0) >= RANDOM_SHARE * word.length
  return text.replace(PEM, '(PEM text)').replace(LOGIN, '...@').replace(QUERY, '').replace(LONG_WORD, (word) => {
    // A token in base64 has slashes of its own, and as a file's name it comes after a folder's.
    const parts = word.split('/')
    const first = parts.findIndex((part) => isRandom(part))
    if (first === -1) return isRandom(word) && word[0] !== '/' ? '...' : word
    const start = word[0] === '/' ? parts.findLastIndex((part, index) => index < first && !part.match(CHANGE_OF_CLASS)) + 1 : 0
    return [...parts.slice(0, start), '...'].join('/')
  })
}

/**
 * What went wrong, in one line, whatever was thrown.
 * @param {any} error
 * @returns {string}
 */
export function causeOf (error) {
  if (error instanceof AggregateError) return causeOf(error.errors[0])
  // OpenSSL's `message` is a trace; its `reason` is the readable part.
  const text = error?.library ? error.reason : error?.message ?? error
  return String(text).split(/[\r\n]/).map((line) => line.trim()).filter(Boolean).join(' ')
}
