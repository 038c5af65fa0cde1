/**
 * @import { Link, Stats } from './public.js'
 * @import { Hub } from './core/hub.js'
 */

/**
 * @param {Hub} hub
 * @param {Link[]} links
 * @returns {Stats} a copy, which later traffic does not change
 */
export function readStats (hub, links) {
  const { ledger, pacer, feed } = hub
  return structuredClone({
    publishers: hub.connectedPublishers,
    subscribers: pacer.audience,
    pausedPublishers: pacer.paused.size,
    opened: ledger.opened,
    bytesIn: ledger.bytesIn,
    bytesPublished: feed.backlog.end,
    bytesOut: ledger.bytesOut,
    backlogBytes: hub.feeds.reduce((sum, { backlog }) => sum + backlog.size, 0),
    unfinishedBytes: hub.unfinishedBytes,
    delimitersAdded: ledger.delimitersAdded,
    drops: ledger.drops,
    closes: ledger.closes,
    links
  })
}
