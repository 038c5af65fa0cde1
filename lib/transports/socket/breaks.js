/** @import { Endpoint } from '../../options/endpoint.js' */
import { causeOf } from '../../errors.js'

/** @param {NodeJS.ErrnoException} error @param {Endpoint} endpoint */
export function explainBreak (error, { greeting }) {
  if (error.code !== 'ECONNRESET' && error.code !== 'EPIPE') return causeOf(error)
  return `the far end reset the connection (${error.code}), as it does when it dies or refuses ${greeting ? 'the token in ?greeting' : 'a client'}`
}
