/** @import { Connection, Report } from './server.js' */
import { formatAge, formatCount, formatList, formatSize, nameClient } from './format.js'
import { describeLosses } from './losses.js'
import { areAllSourcesDown, describeSources, isSilentAddress, SILENT } from './sources.js'

// Milliseconds with no line, after which a feed is called quiet.
const QUIET = 60_000
// And after which a pause is more than the usual pacing of a fast publisher.
const LONG_PAUSE = 1000
// And within which lines are said to be flowing.
const FLOWING = 2000

/**
 * @param {Report} report
 * @returns {{ state: ReturnType<typeof stateOf> | 'waiting', sentences: string[], isWarning: boolean }} whether lines
 *   flow, and if not, why
 */
export function summarise (report) {
  const awaited = whoIsAwaited(report)
  // Whoever is awaited has been named already.
  const losses = describeLosses({ ...report, connections: awaited ? [] : report.connections })
  if (awaited) return { state: 'waiting', sentences: [`Publishers are waiting for ${awaited}.`, ...losses], isWarning: true }

  const down = describeLinks(report)
  const sources = describeSources(report)
  const absent = report.publishers === 0 && !isFlowing(report) ? ['No publisher is connected.'] : []
  return {
    state: stateOf(report, sources.length > 0),
    sentences: [describeFlow(report), ...down, ...absent, ...sources, ...losses],
    isWarning: down.length + sources.length + losses.length > 0
  }
}

/** @param {Report} report @param {boolean} hasIdleSource one is there, and adds nothing to the feed */
function stateOf (report, hasIdleSource) {
  const { links, endpoints, silenceMs, bytesPublished, store } = report
  if (areAllSourcesDown(report)) return 'down'
  if (store?.failure) return 'degraded'
  if (silenceMs >= QUIET || (hasIdleSource && (silenceMs >= SILENT || bytesPublished === 0))) return 'quiet'
  const lacksSource = links.some(({ role, connected }) => role === 'from' && !connected) || endpoints.some((address) => isSilentAddress(address, report))
  return lacksSource ? 'degraded' : 'live'
}

/** @param {Report} report */
function isFlowing ({ bytesPublished, silenceMs }) {
  return bytesPublished > 0 && silenceMs < FLOWING
}

/** @param {Report} report */
function whoIsAwaited ({ subscribers, pausedPublishers, silenceMs, connections, links, settings: { minSubscribers } }) {
  const missing = minSubscribers - subscribers
  if (missing > 0) return `${formatCount(missing, 'more subscriber')}: --min-subscribers is ${minSubscribers}, with ${subscribers} connected`
  if (pausedPublishers === 0) return ''

  const awaited = connections.filter((connection) => connection.awaited)
  if (awaited.length > 0) return nameAll(awaited)
  if (silenceMs < LONG_PAUSE) return ''
  // A file that is being read also waits for sinks, and a pipe for its first reader.
  const sinks = connections.filter(({ sink, lag, policy }) => sink && lag > 0 && policy !== 'skip')
  if (sinks.length > 0) return nameAll(sinks)
  if (links.some(({ role }) => role === 'cluster')) return 'the link to the cluster'
  return subscribers === 0 ? 'a first subscriber' : ''
}

/** @param {Connection[]} subscribers */
function nameAll (subscribers) {
  return formatList(subscribers.map((subscriber) => {
    return `${nameClient(subscriber)}, which is ${subscriber.connected ? '' : 'down and '}${formatSize(subscriber.lag)} behind`
  }), '; ')
}

/** @param {Report} report */
function describeFlow (report) {
  if (report.bytesPublished === 0) return 'No line has been published yet.'
  return isFlowing(report) ? 'Lines are flowing.' : `The last line came ${formatAge(report.silenceMs)} ago.`
}

/** @param {Report} report */
function describeLinks ({ links }) {
  const down = links.filter(({ connected }) => !connected).map(({ role, name, address }) => `--${role} ${name ?? address}`)
  return down.length > 0 ? [`Down: ${formatList(down)}.`] : []
}
