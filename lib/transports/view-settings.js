// What an address's settings mean to the core. A framing or a stage is loaded only when an address asks for it.
/**
 * @import { InputSettings } from '../core/input.js'
 * @import { ViewSettings } from '../core/view.js'
 * @import { Endpoint } from '../options/endpoint.js'
 */

/**
 * @param {Endpoint} endpoint
 * @returns {Promise<Omit<InputSettings, 'createSplitter'>>}
 */
export async function inputSettings ({ unfinishedLine, needsSubscriber, isDatagram }) {
  return { unfinishedLine, needsSubscriber, cannotWait: isDatagram }
}

/**
 * @param {Endpoint} endpoint
 * @returns {Promise<ViewSettings>}
 */
export async function viewSettings (endpoint) {
  const { slowSubscriber: policy, maxAge, heartbeat, isSink } = endpoint
  const settings = { policy, maxAge, heartbeat, select: await loadFilter(endpoint) }
  // A sink is never cut off, since it could not come back by itself.
  return isSink ? { ...settings, atLimit: policy === 'wait' ? 'wait' : 'skip', stallTimeout: 0, expiresBacklog: true } : settings
}

/** @param {Endpoint} endpoint */
async function loadFilter (endpoint) {
  if (endpoint.match || endpoint.exclude) return (await import('../stages/filter.js')).createFilter(endpoint, endpoint.delimiter)
}
