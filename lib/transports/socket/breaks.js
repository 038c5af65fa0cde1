/** @import { Endpoint } from '../../options/endpoint.js' */
import { causeOf } from '../../errors.js'
import { RefusedAfterConnect } from '../reconnect.js'

/** @param {NodeJS.ErrnoException} error @param {Endpoint} endpoint */
export function explainBreak (error, { greeting }) {
  if (error.code !== 'ECONNRESET' && error.code !== 'EPIPE') return causeOf(error)
  return `the far end reset the connection (${error.code}), as it does when it dies or refuses ${greeting ? 'the token in ?greeting' : 'a client'}`
}

/** A reset before a link is up is how a far end refuses us. Any other error stays as it is. @param {any} error @param {Endpoint} endpoint */
export function asRefusal (error, endpoint) {
  return error.code === 'ECONNRESET' ? new RefusedAfterConnect(explainBreak(error, endpoint)) : error
}
