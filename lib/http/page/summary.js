/** @import { Connection, Report } from './server.js' */
import { formatAge, formatCount, formatSize } from './format.js'

// Milliseconds with no line, after which a feed is called quiet.
const QUIET = 60_000
// And after which a pause is more than the usual pacing of a fast publisher.
const LONG_PAUSE = 1000
const MOST_NAMED = 3

/**
 * @param {Report} report
 * @returns {{ state: 'live' | 'quiet' | 'waiting', sentence: string }} whether lines flow, and if not, why
 */
export function summarise (report) {
  const awaited = whoIsAwaited(report)
  if (awaited) return { state: 'waiting', sentence: `Publishers are waiting for ${awaited}.` }
  return { state: report.silenceMs < QUIET ? 'live' : 'quiet', sentence: [describeFlow(report), ...describeSources(report)].join(' ') }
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
  const named = subscribers.slice(0, MOST_NAMED).map(({ sink, address, connected, lag }) => {
    return `${sink ? 'sink' : 'subscriber'} ${address}, which is ${connected ? '' : 'down and '}${formatSize(lag)} behind`
  })
  return named.join('; ') + (subscribers.length > MOST_NAMED ? '; and others' : '')
}

/** @param {Report} report */
function describeFlow ({ bytesPublished, silenceMs }) {
  if (bytesPublished === 0) return 'No line has been published yet.'
  return silenceMs < 2000 ? 'Lines are flowing.' : `The last line came ${formatAge(silenceMs)} ago.`
}

/** @param {Report} report */
function describeSources ({ links, publishers, unfinishedBytes, silenceMs, bytesPublished }) {
  const sentences = []
  const down = links.filter(({ connected }) => !connected).map(({ role, name, address }) => `--${role} ${name ?? address}`)
  if (down.length > 0) sentences.push(`Down: ${down.slice(0, MOST_NAMED).join(', ')}${down.length > MOST_NAMED ? ' and others' : ''}.`)
  if (bytesPublished > 0 && silenceMs < 2000) return sentences
  if (publishers === 0) sentences.push('No publisher is connected.')
  else if (unfinishedBytes > 0) sentences.push(`${formatSize(unfinishedBytes)} have come with no line end yet; check --delimiter.`)
  return sentences
}
