/** @import { Logger } from '../public.js' */
import { usageError } from '../errors.js'

const LEVELS = ['trace', 'debug', 'info', 'warn', 'error', 'fatal', 'silent']
const METHODS = /** @type {const} */ (['debug', 'info', 'warn', 'error'])

/**
 * Gives the server a level of its own on a program's logger, which is left as it is.
 * @param {Logger & { child?: (bindings: object, options: { level: string }) => Logger }} logger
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

  /** @param {string} name */
  function setLevel (name) {
    lowest = LEVELS.indexOf(name)
    // Only a child can say more than its parent's level allows.
    target = logger.child?.({}, { level: name }) ?? logger
  }

  if (level) setLevel(level)
  const methods = METHODS.map((method) => [method, (/** @type {unknown[]} */ ...entry) => {
    if (LEVELS.indexOf(method) >= lowest) target[method]?.(...entry)
  }])
  return Object.defineProperty(Object.fromEntries(methods), 'level', { get: () => LEVELS[lowest], set: setLevel })
}
