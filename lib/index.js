import { readSignal } from './library/arguments.js'
import { borrowLogger } from './library/logger.js'
import { resolveOptions } from './options/resolve.js'
import { Server } from './server.js'

/** @type {typeof import('./public.js').createServer} */
export function createServer ({ logger, signal, ...values } = {}) {
  const config = resolveOptions(values)
  return new Server(config, logger ? borrowLogger(logger, values.logLevel && config.logLevel) : undefined, readSignal(signal))
}
