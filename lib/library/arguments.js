import { causeOf, usageError } from '../errors.js'
import { policy } from '../options/values.js'

/** @param {unknown} value */
export function readPolicy (value) {
  try {
    return policy(value, {})
  } catch (error) {
    throw usageError(`slowSubscriber: ${causeOf(error)}`)
  }
}

/** @param {AbortSignal | null | undefined} signal */
export function readSignal (signal) {
  if (signal === undefined || signal === null) return undefined
  if (typeof signal.aborted !== 'boolean') throw usageError('signal: needs an AbortSignal, such as controller.signal')
  return signal
}

/**
 * @param {string} name
 * @param {unknown} value
 * @returns {string[]}
 */
export function readExpressions (name, value) {
  const expressions = [value ?? []].flat()
  if (expressions.every((expression) => typeof expression === 'string' && expression !== '')) return /** @type {string[]} */ (expressions)
  throw usageError(`${name}: needs text in RE2's syntax, such as '(?i)error', or a list of such; not a RegExp, and not empty text`)
}
