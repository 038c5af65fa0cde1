import { causeOf, usageError } from '../errors.js'
import { kindOf } from '../options/values.js'

/**
 * Checks the argument of a method that takes an object of options.
 * @template {object} T
 * @param {string} method its name, for the message
 * @param {T | undefined} value
 * @param {readonly string[]} known the keys that it may have
 * @returns {Partial<T>}
 */
export function readOptions (method, value, known) {
  const options = readObject(value, (kind) => {
    return `${method} takes ${known.length > 0 ? `an object with any of ${known.join(', ')}` : 'no arguments'}, and got ${kind}`
  })
  const unknown = Object.keys(options).find((key) => !known.includes(key))
  if (unknown !== undefined) throw usageError(`${unknown}: is not an option of ${method}, which takes ${known.join(', ') || 'none'}`)
  return options
}

/**
 * Also refuses a RegExp, a promise, a signal and the like, which have no keys and so would pass for no options.
 * @template {object} T
 * @param {T | undefined} value
 * @param {(kind: string) => string} describeFault
 * @returns {Partial<T>}
 */
export function readObject (value, describeFault) {
  if (value === undefined) return {}
  const kind = kindOf(value)
  if (kind !== 'an object' && kind !== 'a Module') throw usageError(describeFault(kind))
  return value
}

/**
 * @template T @param {string} name of the option, for the message @param {import('../options/values.js').Parser<T>} parse
 * @param {unknown} value
 */
export function readValue (name, parse, value) {
  try {
    return parse(value, { isCode: true })
  } catch (error) {
    throw usageError(`${name}: ${causeOf(error)}`)
  }
}

/** @param {AbortSignal | null | undefined} signal */
export function readSignal (signal) {
  if (signal === undefined || signal === null) return undefined
  if (typeof signal.aborted !== 'boolean') throw usageError('signal: needs an AbortSignal, such as controller.signal')
  return signal
}

/** @param {string} name @param {unknown} value @returns {string[]} */
export function readExpressions (name, value) {
  const expressions = [value ?? []].flat()
  if (expressions.every((expression) => typeof expression === 'string' && expression !== '')) return /** @type {string[]} */ (expressions)
  throw usageError(`${name}: needs text in RE2's syntax, such as '(?i)error', or a list of such; not a RegExp, and not empty text`)
}

/** The same as the error of Node's own APIs, whose class is not exported. @param {unknown} cause */
export function abortError (cause) {
  return Object.assign(new Error('The operation was aborted', { cause }), { name: 'AbortError', code: 'ABORT_ERR' })
}
