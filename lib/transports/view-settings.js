/**
 * @import { ViewSettings } from '../core/view.js'
 * @import { Endpoint } from '../options/endpoint.js'
 */

/**
 * What an address's settings mean to the core. A filter or a throttle is loaded only when an address asks for it.
 * @param {Endpoint} endpoint
 * @returns {Promise<ViewSettings>}
 */
export async function viewSettings (endpoint) {
  const { name, slowSubscriber: policy, maxAge, heartbeat, isSink, match, exclude, rate, delimiter } = endpoint
  const select = match || exclude ? (await import('../filter/index.js')).createFilter(endpoint, delimiter) : undefined
  const throttle = rate ? (await import('./rate.js')).createThrottle(rate, delimiter) : undefined
  const settings = { name, policy, maxAge, heartbeat, select, throttle }
  // A sink is never cut off, since it could not come back by itself.
  return isSink ? { ...settings, atLimit: policy === 'wait' ? 'wait' : 'skip', stallTimeout: 0, isSink } : settings
}
