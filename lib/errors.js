/** @import { ErrorCode } from './public.js' */

/** An error whose message is one line for the user, with the cause and the way out. */
export class PubsubError extends Error {
  /** @param {ErrorCode} code @param {string} message @param {unknown} [cause] */
  constructor (code, message, cause) {
    super(message, { cause })
    this.name = 'PubsubError'
    this.code = code
  }
}

/** A client left during its handshake without presenting anything, as a health check does. */
export class ClientDisconnected extends Error {}

/**
 * An option or an argument is wrong.
 * @param {string} message
 */
export function usageError (message) {
  return new PubsubError('ERR_PUBSUB_USAGE', message)
}

/**
 * The options are valid, but a port, file or module that they name is unavailable.
 * @param {string} message @param {unknown} [cause]
 */
export function startError (message, cause) {
  return new PubsubError('ERR_PUBSUB_START', message, cause)
}

/**
 * What went wrong, in one line, whatever was thrown.
 * @param {any} error @returns {string}
 */
export function causeOf (error) {
  if (error instanceof AggregateError) return causeOf(error.errors[0])
  // OpenSSL's `message` is a trace; its `reason` is the readable part.
  const text = error?.library ? error.reason : error?.message ?? error
  return String(text).split(/[\r\n]/).map((line) => line.trim()).filter(Boolean).join(' ')
}
