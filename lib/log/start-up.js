/**
 * @import { Logger } from 'pino'
 * @import { Addresses } from '../public.js'
 * @import { Endpoint } from '../options/endpoint.js'
 * @import { Config } from '../options/table.js'
 */
import { formatAddress } from '../options/address.js'
import { isLoopback } from '../network.js'
import { isDialled, nameOf } from '../options/endpoint.js'

/**
 * Says what an operator should know at start, ending with the `listening` line.
 * @param {Logger} logger
 * @param {Config} config
 * @param {Endpoint[]} endpoints as bound
 * @param {Addresses} addresses
 */
export function logStartUp (logger, config, endpoints, addresses) {
  if (config.splitter === 'raw') {
    logger.warn('--splitter raw is incorrect: it does not keep lines whole, and is only for measuring what splitting costs')
  }

  const ports = endpoints.filter((endpoint) => endpoint.host && !isDialled(endpoint))
  const exposed = ports.filter(({ host }) => !isLoopback(String(host)))
  const unlocked = exposed.filter((endpoint) => !isLocked(endpoint, config))
  if (unlocked.length > 0) {
    logger.warn({ open: unlocked.map(formatAddress) },
      `anyone on the network can use ${unlocked.map(nameOf).join(' and ')}; lock with --pub-allow and --sub-allow, token files or --tls-ca`)
  }

  const isLocal = ports.length > 0 && exposed.length === 0
  const hint = isLocal ? 'only this machine can connect; --host 0.0.0.0 opens the ports to the network' : undefined
  logger.info({ ...addresses, hint }, 'listening')
}

/**
 * @param {Endpoint} endpoint
 * @param {Config} config
 */
function isLocked ({ flag, scheme }, config) {
  if (config.tlsCa && (scheme === 'tls' || scheme === 'https')) return true
  const publishing = Boolean(config.pubTokenFile) || config.pubAllow.length > 0
  const subscribing = Boolean(config.subTokenFile) || config.subAllow.length > 0
  if (flag === 'http') return subscribing && (publishing || !config.httpPub)
  return flag === 'pub' ? publishing : subscribing
}
