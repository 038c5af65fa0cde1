/** @import { Authorize } from '../public.js' */
import { causeOf } from '../errors.js'
import { unmapped } from '../network.js'
import { withoutToken } from '../secrets.js'

/** @typedef {Parameters<Authorize>[0]} Applicant */

/**
 * Asks the library's hook. Only `true` lets a client in: a `Response`, or an empty list of rows, is truthy too.
 * @param {Authorize} authorize
 * @param {Applicant} applicant
 * @returns {Promise<string | undefined>} why it is refused, if it is
 */
export async function askHook (authorize, { role, address, token }) {
  try {
    const answer = await authorize({ role, address: address && unmapped(address), token })
    if (answer === true) return
    return answer ? `authorize must return true or false, and returned a value of type ${typeof answer}` : 'authorize said no'
  } catch (error) {
    return `authorize threw: ${withoutToken(causeOf(error), token)}`
  }
}
