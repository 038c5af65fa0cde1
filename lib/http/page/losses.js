/** @import { Connection, Report } from './server.js' */
import { formatAge, formatList, formatSize, nameClient } from './format.js'

/** For how long an event is news, in milliseconds. The charts reach as far back. */
export const NEWS = 300_000

// A healthy reader of a quiet feed is also idle, and then one line behind for a moment.
const FROZEN = { idleMs: 3000, lag: 16 * 1024 }
const FAR_BEHIND = 1 / 4
// On a slow feed, the kernel takes a frozen reader's lines for a long time.
const STALE = 10_000

/** @type {Record<string, string>} Losses that leave no trace in the connections or the links. */
const LOSSES = {
  gap: 'a subscriber or a link asked to resume with lines that are no longer kept',
  'store-failed': 'they could not be written to the store'
}

/** @param {Report} report @returns {string[]} who is about to lose lines, and what has just been lost */
export function describeLosses ({ connections, recentDrops, settings: { maxLag }, store }) {
  const slow = connections.map((connection) => describeLag(connection, maxLag)).filter(Boolean)
  // With a store, a reader that is past --max-lag is served from disk.
  const limit = store ? '' : ` The limit is --max-lag ${formatSize(maxLag)}.`
  const sentences = slow.length > 0 ? [`Falling behind: ${formatList(slow, '; ')}.${limit}`] : []

  for (const [reason, why] of Object.entries(LOSSES)) {
    const drop = recentDrops.find((drop) => drop.reason === reason && drop.ageMs < NEWS)
    if (drop) sentences.push(`Lines were missed ${formatAge(drop.ageMs)} ago: ${why}.`)
  }
  return sentences
}

/** @param {Connection} connection @param {number} maxLag */
function describeLag (connection, maxLag) {
  const { connected, idleMs, lag, lagMs = 0 } = connection
  if (!connected) return ''
  const behind = `${nameClient(connection)} is ${formatSize(lag)} behind`
  if (idleMs >= FROZEN.idleMs && lag >= FROZEN.lag) return `${behind} and has taken nothing for ${formatAge(idleMs)}`
  if (lagMs >= STALE && lag < maxLag * FAR_BEHIND) return `${behind}, which is ${formatAge(lagMs)}`
  return lag >= maxLag * FAR_BEHIND ? behind : ''
}

/** @param {Report} report */
export function describeStoreFailure ({ store }) {
  return store?.failure ? `The store cannot be written: ${store.failure}. The live feed goes on, and the store is tried again each second.` : ''
}

/** @param {Report} report */
export function describeReloadFailure ({ reloadFailure, time }) {
  if (!reloadFailure) return ''
  const cause = reloadFailure.cause ? `: ${reloadFailure.cause.replace(/\.$/, '')}` : ''
  return `A reload was refused ${formatAge(time - new Date(reloadFailure.time).getTime())} ago${cause}. The server runs on with its earlier settings.`
}
