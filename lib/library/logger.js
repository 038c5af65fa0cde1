/** @import { Logger } from '../public.js' */
import { causeOf, usageError } from '../errors.js'
import { emitWarning } from './events.js'

const LEVELS = ['trace', 'debug', 'info', 'warn', 'error', 'fatal', 'silent']
const METHODS = /** @type {const} */ (['debug', 'info', 'warn', 'error'])

/**
 * Wraps a program's logger, so that the server has a level of its own and is not disturbed if the logger throws.
 * @param {Logger & { child?: (bindings: object, options: { level: string }) => Logger }} logger is not changed
 * @param {string} [level] without one, the logger decides
 * @returns {import('pino').Logger} as much of one as the server uses
 */
export function borrowLogger (logger, level) {
  if (!METHODS.some((method) => typeof logger[method] === 'function')) {
    throw usageError(`logger: needs an object with the methods ${METHODS.join(', ')}, such as pino() or console`)
  }
  /** @type {Record<string, Function | undefined>} */
  let target = logger
  let lowest = 0
  let hasFailed = false

  /** @param {unknown} error */
  function warnOnce (error) {
    if (hasFailed) return
    hasFailed = true
    const cause = error instanceof Error ? causeOf(error) : `a value of type ${typeof error}`
    emitWarning(`the logger threw, so log entries may be missing: ${cause}`)
  }

  /** @param {() => any} call into the logger, which may throw or return a promise that rejects */
  function callSafely (call) {
    try {
      call()?.then?.(undefined, warnOnce)
    } catch (error) {
      warnOnce(error)
    }
  }

  /** @param {string} name */
  function setLevel (name) {
    lowest = LEVELS.indexOf(name)
    target = logger
    // Only a child can log below its parent's level.
    callSafely(() => (target = logger.child?.({}, { level: name }) ?? logger))
  }

  if (level) setLevel(level)
  const methods = METHODS.map((method) => [method, (/** @type {unknown[]} */ ...entry) => {
    if (LEVELS.indexOf(method) >= lowest) callSafely(() => target[method]?.(...entry))
  }])
  return Object.defineProperty(Object.fromEntries(methods), 'level', { get: () => LEVELS[lowest], set: setLevel })
}
