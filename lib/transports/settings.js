/**
 * @import { PublisherSettings } from '../core/publisher.js'
 * @import { Endpoint } from '../options/endpoint.js'
 * @import { Context } from './index.js'
 */

/**
 * Opens the feed to the subscribers of an address, under its settings or else the server's.
 * @param {Endpoint} endpoint
 * @param {Context} context
 * @param {'client' | 'sink'} kind
 */
export async function openTap (endpoint, { config, hub }, kind) {
  const { slowSubscriber = config.slowSubscriber, maxAge, heartbeat, match, exclude } = endpoint
  const filter = match || exclude ? (await import('../stages/filter.js')).createFilter(endpoint, config.delimiter) : undefined
  return hub.tap({ policy: slowSubscriber, kind, maxAge, heartbeat }, filter)
}

/**
 * @param {Endpoint} endpoint
 * @param {Context} context
 * @param {string} peer
 * @returns {PublisherSettings & { idleTimeout?: number }}
 */
export function publisherSettings ({ flag, scheme, unfinishedLine, idleTimeout }, { config, createSplitter }, peer) {
  // A source that we dial is a running feed, so its end is nearly always a cut in mid-line.
  const usual = flag === 'from' && scheme !== 'stdio' ? 'drop' : 'keep'
  return { peer, createSplitter, idleTimeout, unfinishedLine: unfinishedLine ?? config.unfinishedLine ?? usual }
}
