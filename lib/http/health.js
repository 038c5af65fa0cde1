/**
 * @import { Dependencies } from '../transports/transport.js'
 * @import { Handler } from './route.js'
 */
import { formatDuration } from '../options/units.js'
import { positiveDuration } from '../options/values.js'
import { readParameter } from './parameters.js'
import { Refusal } from './refusal.js'

/**
 * `GET /healthz`. It fails while the store does, and with `?max-silence=30s` when no line has entered the feed for that long.
 * @param {Pick<Dependencies, 'report'> & { labels: import('./operator.js').Labels }} dependencies
 * @returns {Handler}
 */
export function serveHealth ({ report, labels }) {
  return (_request, response, { url, isOperator }) => {
    const limit = readParameter(url, 'max-silence', positiveDuration) ?? Infinity
    const failure = report.storeFailure()
    if (failure) throw new Refusal(503, `the store cannot be written${isOperator ? `: ${failure}` : ''}`)
    const silence = report.silence()
    if (silence >= limit) {
      const duration = formatDuration(silence < 10_000 ? Math.ceil(silence) : Math.ceil(silence / 1000) * 1000)
      throw new Refusal(503, `no line for ${duration}, over ?max-silence=${formatDuration(limit)}; ${whySilent(isOperator ? report.stats() : labels.conceal(report.stats()))}`)
    }
    response.setHeader('content-type', 'text/plain').end('ok\n')
  }
}

/** @param {import('../public.js').Stats} stats */
function whySilent ({ publishers, pausedPublishers, unfinishedBytes, links }) {
  const down = links.find(({ role, connected }) => role !== 'to' && !connected)
  if (pausedPublishers > 0) return 'publishers are paused, waiting for subscribers'
  if (down) return `${down.role === 'cluster' ? 'the cluster' : 'the source'} ${down.name ?? down.address} is not connected`
  if (unfinishedBytes > 0) return 'bytes have come with no line end'
  return publishers > 0 ? 'publishers are connected, but no line of theirs has entered the feed' : 'no publisher is connected'
}
