/** @import { Authorize } from '../public.js' */
import { causeOf } from '../errors.js'
import { unmapped } from '../network.js'
import { withoutToken } from '../secrets.js'

/** @typedef {Parameters<Authorize>[0]} AuthorizeRequest */

/**
 * Calls the library's `authorize` hook. Only `true` allows a client, since a `Response` or an empty list is truthy too.
 * @param {Authorize} authorize
 * @param {AuthorizeRequest} request
 * @returns {Promise<string | undefined>} why the client is refused, if it is
 */
export async function callAuthorize (authorize, { role, address, token }) {
  try {
    const answer = await authorize({ role, address: address && unmapped(address), token })
    if (answer === true) return
    return answer ? `authorize must return true or false, and returned a value of type ${typeof answer}` : 'authorize said no'
  } catch (error) {
    return `authorize threw: ${withoutToken(causeOf(error), token)}`
  }
}
