/**
 * @import { EndpointStats } from '../public.js'
 * @import { Counters } from '../core/counters.js'
 * @import { Publisher } from '../core/publisher.js'
 * @import { Subscriber } from '../core/subscriber.js'
 * @import { Endpoint } from '../options/endpoint.js'
 * @import { Dependencies } from '../transports/transport.js'
 * @import { LagOf } from '../transports/socket/lag.js'
 * @import { Labels } from './operator.js'
 * @import { Handler } from './route.js'
 */
import { measureLags } from '../transports/socket/lag.js'
import { inTurns } from './in-turns.js'
import { recordDrops } from './recent-drops.js'
import { Refusal } from './refusal.js'

const ROLES = /** @type {const} */ (['publisher', 'subscriber'])

/**
 * `GET /stats`: the counters, each connection, and recent drops. `?limit=N` keeps the N of each role that
 * matter most. Whoever is no operator gets only the totals.
 * @param {Pick<Dependencies, 'gate' | 'log' | 'counters' | 'report' | 'current' | 'clientTurns'> & { labels: Labels, signal: AbortSignal }} dependencies
 * @returns {Handler}
 */
export function serveStats ({ gate, log, counters, report, current, clientTurns, labels, signal }) {
  const recentDrops = recordDrops({ counters, log, report }, signal)
  /** @type {LagOf} */
  let lagOf

  /** @param {Subscriber[]} subscribers @param {string[]} sinks their names */
  function totals (subscribers, sinks) {
    const endpoint = current()
    const { maxLag, subscribes: httpSub, publishes: httpPub } = endpoint
    const { endpoints, minSubscribers } = report.config()
    const [pubToken, subToken] = ROLES.map((role) => Boolean(gate.locks.tokensFor(endpoint, role)))
    const tokenAt = endpoints.filter((other) => other.role !== 'client' && !other.isDialled && (other.readsToken || other.tokenFile)).map(({ name }) => name)
    return {
      time: Date.now(),
      startTime: Math.round(performance.timeOrigin + counters.since),
      uptimeMs: Math.round(performance.now() - counters.since),
      silenceMs: Math.round(report.silence()),
      sinks: subscribers.filter(({ view }) => sinks.includes(String(view.name))).length,
      settings: { maxLag, minSubscribers, httpSub, httpPub, pubToken, subToken, tokenAt }
    }
  }

  function figures () {
    const stats = report.stats()
    return { ...stats, endpoints: describeEndpoints(stats.endpoints, report.config().endpoints, counters) }
  }

  const sinkNames = () => report.config().endpoints.filter(({ isSink }) => isSink).map(({ name }) => name)

  const forOperators = inTurns(clientTurns, (/** @type {number} */ limit) => {
    const { subscribers, publishers } = report.connections()
    const sinks = sinkNames()
    return serialize({
      ...figures(),
      ...totals(subscribers, sinks),
      isOperator: true,
      addresses: report.addresses(),
      reloadFailure: report.reloadFailure(),
      connections: [...listSubscribers(subscribers, sinks, limit, lagOf), ...listPublishers(publishers, limit)],
      recentDrops: recentDrops(Date.now())
    })
  })

  const forOthers = inTurns(clientTurns, () => {
    const { settings, ...rest } = totals(report.connections().subscribers, sinkNames())
    const stats = figures()
    const concealed = labels.conceal(stats)
    const tokenAt = concealed.endpoints.filter((_, index) => settings.tokenAt.includes(stats.endpoints[index].name)).map(({ name }) => name)
    const hidden = { addresses: { pub: [], sub: [] }, connections: [], recentDrops: [] }
    return serialize({ ...concealed, ...rest, settings: { ...settings, tokenAt }, isOperator: false, ...hidden })
  })

  return async (_request, response, { url, isOperator }) => {
    const limit = Number(url.searchParams.get('limit') ?? Infinity)
    if (!(limit >= 0)) throw new Refusal(400, '?limit must be a number of 0 or more')
    if (isOperator) lagOf = await measureLags()
    const body = await (isOperator ? forOperators(limit) : forOthers(undefined))
    await clientTurns.run(() => response.setHeader('content-type', 'application/json').end(body))
  }
}

/**
 * Adds to each address's figures what the live page needs to explain it. None of that tells where it is.
 * @param {EndpointStats[]} figures @param {readonly Endpoint[]} endpoints @param {Counters} counters
 */
function describeEndpoints (figures, endpoints, counters) {
  return figures.map((figure) => {
    const { resume, proxy, match, exclude } = endpoints.find(({ name }) => name === figure.name) ?? {}
    // A reload may have taken away the filter that this tally is of.
    const tally = match || exclude ? counters.filters.get(figure.name) : undefined
    const rejecting = tally?.lines ? { lines: tally.lines, forMs: Math.round(tally.last - tally.first), hasKept: tally.hasKept } : undefined
    return { ...figure, resume: Boolean(resume), proxy: Boolean(proxy), rejecting }
  })
}

/** @param {object} body */
function serialize (body) {
  return Buffer.from(`${JSON.stringify(body)}\n`)
}

/** @param {Subscriber[]} subscribers @param {string[]} sinks their names @param {number} limit @param {LagOf} lagOf */
function listSubscribers (subscribers, sinks, limit, lagOf) {
  const slowestFirst = subscribers.map((subscriber) => ({ subscriber, lag: lagOf(subscriber) }))
    .sort((a, b) => Number(b.subscriber.holdsUpPublishers) - Number(a.subscriber.holdsUpPublishers) || b.lag.bytes - a.lag.bytes)
  return slowestFirst.slice(0, limit).map(({ subscriber, lag }) => ({
    role: 'subscriber',
    ...describe(subscriber, subscriber.view.name),
    lag: lag.bytes,
    lagMs: lag.ms,
    policy: subscriber.policy.name,
    sink: sinks.includes(String(subscriber.view.name)),
    connected: subscriber.isConnected,
    halfClosed: subscriber.isHalfClosed,
    awaited: subscriber.holdsUpPublishers
  }))
}

/** @param {Publisher[]} publishers @param {number} limit */
function listPublishers (publishers, limit) {
  const busiestFirst = publishers.sort((a, b) => b.bytes - a.bytes)
  return busiestFirst.slice(0, limit).map((publisher) => {
    const { isPaused: paused, unfinished, hasEndedLine } = publisher
    return { role: 'publisher', ...describe(publisher, publisher.input.name), lag: 0, paused, unfinished, hasEndedLine }
  })
}

/** @param {Publisher | Subscriber} connection @param {string | undefined} endpoint */
function describe ({ peer, since, lastData, bytes }, endpoint) {
  const now = performance.now()
  return { address: peer, endpoint, ageMs: Math.round(now - since), idleMs: Math.round(now - lastData), bytes }
}
