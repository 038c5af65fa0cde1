import { resolveOptions } from './options/resolve.js'
import { Server } from './server.js'

/** @type {typeof import('./public.js').createServer} */
export function createServer ({ logger, ...values } = {}) {
  const config = resolveOptions(values)
  return new Server(config, values.logLevel ? logger?.child({}, { level: config.logLevel }) : logger)
}
