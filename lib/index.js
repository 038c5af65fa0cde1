import { readObject, readSignal } from './library/arguments.js'
import { borrowLogger } from './library/logger.js'
import { resolveOptions } from './options/resolve.js'
import { Server } from './server.js'

export { connect } from './library/connect.js'

/** @type {typeof import('./public.js').createServer} */
export function createServer (options) {
  const { logger, signal, ...values } = readObject(options, (kind) => {
    return `createServer takes an object of options, such as { pub: 7000, sub: 7001 }, and got ${kind}`
  })
  const config = resolveOptions(values)
  return new Server(config, logger ? borrowLogger(logger, values.logLevel && config.logLevel) : undefined, readSignal(signal))
}
