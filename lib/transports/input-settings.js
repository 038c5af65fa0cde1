/**
 * @import { InputSettings } from '../core/input.js'
 * @import { Endpoint } from '../options/endpoint.js'
 * @import { Dependencies } from './index.js'
 */

/**
 * What an address's settings mean to the core. A framing or a stage is loaded only when an address asks for it.
 * @param {Pick<Dependencies, 'log' | 'counters'>} _services
 * @returns {(endpoint: Endpoint) => Promise<Omit<InputSettings, 'createSplitter'>>} serves all inputs of one server
 */
export function createInputSettings (_services) {
  return async ({ name, unfinishedLine, needsSubscriber, isDatagram }) => {
    return { name, unfinishedLine, needsSubscriber, cannotWait: isDatagram }
  }
}
