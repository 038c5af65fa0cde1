/** @import { CloseReason, Role } from '../../public.js' */

/** A request that is answered with an error. With a `reason` it is also counted and logged. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} message
   * @param {{ reason?: CloseReason, role?: Role, headers?: Record<string, string> }} [details]
   */
  constructor (status, message, { reason, role, headers } = {}) {
    super(message)
    this.status = status
    this.reason = reason
    this.role = role
    this.headers = headers
  }
}
