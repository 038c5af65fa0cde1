/**
 * @import { Logger } from 'pino'
 * @import { Addresses, Stats } from '../public.js'
 * @import { Endpoint } from '../options/endpoint.js'
 * @import { Config } from '../options/table.js'
 */
import { formatAddress } from '../options/address.js'
import { isLoopback } from '../network.js'
import { nameOf } from '../options/endpoint.js'
import { withoutQuery } from '../secrets.js'

/**
 * Says what an operator should know at start, ending with the `listening` line.
 * @param {Logger} logger
 * @param {Config} config
 * @param {Endpoint[]} endpoints as bound
 * @param {Addresses} addresses
 * @param {string} [obstacle] to the fast path for plain sockets
 */
export function logStartUp (logger, config, endpoints, addresses, obstacle) {
  if (config.splitter === 'raw') {
    logger.warn('--splitter raw is incorrect: it does not keep lines whole, and is only for measuring what splitting costs')
  }

  const secure = endpoints.filter(({ isSecure }) => isSecure)
  if (config.io === 'auto' && obstacle) {
    logger.info({ io: 'streams' }, `sockets are served as Node streams, which is slower: ${obstacle}`)
  } else if (config.io === 'auto' && secure.length > 0) {
    logger.info({ io: 'streams' }, `${secure.map(nameOf).join(' and ')}: TLS is served as Node streams, without the fast path`)
  }

  warnIfUnlocked(logger, config, endpoints)
  const ports = endpoints.filter((endpoint) => endpoint.host && !endpoint.isDialled)
  const isLocal = ports.length > 0 && ports.every(({ host }) => isLoopback(String(host)))
  const hint = isLocal ? 'only this machine can connect; --host 0.0.0.0 opens the ports to the network' : undefined
  const splitter = typeof config.splitter === 'function' ? config.splitter.name || 'custom' : withoutQuery(config.splitter)
  logger.info({ ...addresses, splitter, flush: config.flush, io: obstacle ? 'streams' : config.io, hint }, 'listening')
}

/** @param {Logger} logger @param {Config} config @param {Endpoint[]} endpoints as bound */
export function warnIfUnlocked (logger, config, endpoints) {
  const unlocked = endpoints.filter((endpoint) => endpoint.host && !endpoint.isDialled && !isLoopback(endpoint.host) && !isLocked(endpoint, config))
  if (unlocked.length === 0) return
  logger.warn({ open: unlocked.map(formatAddress) },
    `anyone on the network can use ${unlocked.map(nameOf).join(' and ')}; lock with --pub-allow and --sub-allow, token files or --tls-ca`)
}

/** @param {Endpoint} endpoint @param {Config} config */
function isLocked ({ isSecure, role, publishes, allow, tokenFile }, config) {
  if (allow || tokenFile || config.authorize || (config.tlsCa && isSecure)) return true
  const publishing = Boolean(config.pubTokenFile) || config.pubAllow.length > 0
  const subscribing = Boolean(config.subTokenFile) || config.subAllow.length > 0
  return (publishing || !publishes) && (subscribing || role === 'publisher')
}

/** @param {Logger} logger @param {Stats} stats */
export function logStop (logger, { bytesIn, bytesOut, drops, closes }) {
  logger.info({
    bytesIn,
    bytesOut,
    drops: Object.fromEntries(Object.entries(drops).filter(([, { count }]) => count > 0)),
    closes: Object.fromEntries(Object.entries(closes).filter(([, count]) => count > 0))
  }, 'stopped')
}
