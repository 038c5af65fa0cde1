/**
 * @import { Endpoint } from './endpoint.js'
 * @import { Config } from './table.js'
 */
import { formatAddress } from './address.js'
import { usageError } from '../errors.js'
import { realPathOf } from '../files.js'
import { isMulticast } from '../network.js'
import { formatSize } from './units.js'
import { DEFAULT_BAUD, nameOf } from './endpoint.js'

/**
 * Refuses options that are each sound, but cannot work together or would silently do nothing.
 * @param {Config} config
 * @param {Partial<Config>} given the options that are not defaults
 * @param {boolean} isCode where the HTTP routes can be served by another server
 */
export function checkCombination (config, given, isCode) {
  const { maxLag, maxLine, endpoints } = config
  refuse(maxLag < 4 * maxLine,
    `--max-lag ${formatSize(maxLag)} must be at least four times --max-line ${formatSize(maxLine)}; raise the one or lower the other`)
  refuse(given.clusterSubject && config.cluster.length === 0, '--cluster-subject needs --cluster')
  refuse(!config.store && (given.storeSize || given.storeAge !== undefined), `${given.storeSize ? '--store-size' : '--store-age'} needs --store DIR`)
  refuse(config.storeAge === 0, '--store-age must be more than 0; leave it out to keep lines of any age')
  refuse(config.store && hasTwoWayDevice(endpoints), '--store does not record where a line came from, so a device that is both --from and --to would get its own lines back; give that device a server of its own')
  checkDistinct(endpoints)
  checkBauds(endpoints.filter(({ scheme }) => scheme === 'serial'))
  checkHttp(config, isCode)
  checkLocks(config, endpoints)
  if (!isCode) checkLocksAreUsed(config)
  if (config.splitter === 'raw') checkRaw(config, endpoints)

  for (const endpoint of endpoints) {
    if (endpoint.resume && endpoint.flag !== 'http') checkResume(endpoint)
    checkSettings(endpoint, config)
  }
  const names = endpoints.flatMap(({ givenName }) => givenName ?? [])
  refuse(new Set(names).size < names.length, 'two addresses have the same ?name; give each its own')
}

/** @param {Endpoint} endpoint @param {Config} config */
function checkSettings (endpoint, { delimiter, authorize, pubTokenFile, subTokenFile }) {
  const { framing, sourceDelimiter, template, readsToken, publishes, networkInterface, host = '' } = endpoint
  const where = nameOf(endpoint)
  refuse(framing && sourceDelimiter !== undefined, `${where}: ?framing knows its own line ends; leave out ?delimiter`)
  if (framing && endpoint.flag === 'to') {
    refuse(framing !== 'syslog', `${where}: a sink's ?framing can only be syslog; put ?framing=${framing} on the --pub or --from`)
    refuse(endpoint.port === undefined && endpoint.scheme !== 'unix', `${where}: ?framing=syslog is for a collector on tcp://, tls://, udp:// or unix:; leave it out to write lines`)
    refuse(endpoint.heartbeat, `${where}: syslog has no empty message to send as a ?heartbeat; leave that out`)
  }
  refuse(framing === 'nmea' && delimiter !== 0x0a, `${where}: ?framing=nmea ends sentences with CRLF, so it needs --delimiter lf`)
  refuse(template?.includes(String.fromCharCode(delimiter)), `${where}: ?template holds the delimiter, and would make two lines of one`)
  refuse(readsToken && !authorize && !endpoint.tokenFile && !(publishes ? pubTokenFile : subTokenFile), `${where}: ?token means nothing without a token file or the library's authorize`)
  refuse(endpoint.pack && framing === 'syslog', `${where}: syslog has one message in each datagram; leave out ?pack`)
  refuse(networkInterface && !isMulticast(host), `${where}: ?interface is for a multicast group, such as udp://239.192.0.1:${endpoint.port}`)
}

/** @param {Endpoint} endpoint */
function checkResume (endpoint) {
  const { keys = [], isSink } = endpoint
  const needless = ['framing', 'delimiter', 'unfinished-line', 'resend', 'idle-timeout', ...isSink ? ['heartbeat'] : []].find((key) => keys.includes(key))
  refuse(needless, `${nameOf(endpoint)}: ?resume carries whole lines, once each, and has its own keep-alive; leave out ?${needless}`)
  refuse(endpoint.rate, `${nameOf(endpoint)}: with ?resume the far end sets the pace; put ?rate on one of its sinks instead`)
}

/** @param {Endpoint[]} endpoints */
function checkDistinct (endpoints) {
  /** @type {Map<string, Endpoint>} */
  const taken = new Map()
  for (const endpoint of endpoints) {
    if (endpoint.port === 0 || endpoint.reuse || (endpoint.isDialled && endpoint.scheme !== 'file')) continue
    const place = placeOf(endpoint)
    const other = taken.get(place)
    if (other) throw usageError(`${nameOf(other)} and ${nameOf(endpoint)} name the same place; give each its own`)
    taken.set(place, endpoint)
  }
}

/** @param {Endpoint[]} ports */
function checkBauds (ports) {
  for (const port of ports) {
    const bauds = new Set(ports.filter((other) => isSameDevice(port, other)).map(({ baud = DEFAULT_BAUD }) => baud))
    refuse(bauds.size > 1, `${formatAddress(port)} cannot run at both ${[...bauds].join(' and ')} baud; give each use of it the same ?baud`)
  }
}

/** @param {Endpoint} one @param {Endpoint} other */
function isSameDevice (one, other) {
  return one.scheme === 'serial' && other.scheme === 'serial' && realPathOf(String(one.path)) === realPathOf(String(other.path))
}

/** @param {Endpoint} endpoint */
function placeOf (endpoint) {
  if (endpoint.path) return endpoint.path
  if (endpoint.port === undefined) return endpoint.role
  return formatAddress({ ...endpoint, scheme: endpoint.isDatagram ? 'udp' : 'tcp' })
}

/** @param {Config} config @param {boolean} isCode */
function checkHttp ({ http, httpSub, httpPub, httpOrigin, adminTokenFile }, isCode) {
  if (!http && isCode) return
  refuse(!http && httpSub, '--http-sub needs --http ADDRESS')
  refuse(!http && httpPub, '--http-pub needs --http ADDRESS')
  refuse(!http && adminTokenFile, '--admin-token-file needs --http ADDRESS')
  refuse(!http && httpOrigin.length > 0, '--http-origin needs --http ADDRESS')
  refuse(!httpSub && (http?.slowSubscriber || http?.match || http?.exclude || http?.maxAge || http?.heartbeat || http?.resume),
    '--http has a setting for subscribers, which means nothing without --http-sub')
  refuse(!httpPub && (http?.unfinishedLine || http?.idleTimeout || http?.framing || http?.template || http?.sourceDelimiter !== undefined),
    '--http has a setting for publishers, which means nothing without --http-pub')
}

/** @param {Config} config @param {Endpoint[]} endpoints */
function checkLocks (config, endpoints) {
  const secure = endpoints.filter(({ isSecure }) => isSecure)
  const listener = secure.find((endpoint) => !endpoint.isDialled)
  const isUsed = secure.length > 0 || config.cluster.flat().some(({ scheme }) => scheme === 'tls')
  refuse(config.tlsCert && !config.tlsKey, '--tls-cert needs --tls-key')
  refuse(config.tlsKey && !config.tlsCert, '--tls-key needs --tls-cert')
  refuse(listener && !config.tlsCert, `${listener && nameOf(listener)} needs --tls-cert and --tls-key`)
  refuse(config.tlsCert && !isUsed, '--tls-cert is given, but no address is tls:// or https://, so nothing would be encrypted')
  refuse(config.tlsCa && !listener, '--tls-ca checks clients, but nothing listens on tls:// or https://; to trust a server, add ?ca= to its address')

  const datagrams = endpoints.find(({ isDatagram, publishes, allow }) => isDatagram && publishes && !allow)
  refuse(config.pubTokenFile && datagrams,
    `${datagrams && nameOf(datagrams)} would bypass --pub-token-file, since a datagram carries no token; guard it with an ?allow of its own`)
  refuse(config.authorize && datagrams,
    `${datagrams && nameOf(datagrams)} would bypass authorize, since a datagram is no connection; guard it with an ?allow of its own`)
}

/** Only a listener checks who comes. @param {Config} config */
function checkLocksAreUsed (config) {
  for (const side of /** @type {const} */ (['pub', 'sub'])) {
    const listeners = config.endpoints.filter(({ flag, scheme, publishes }) => scheme !== 'stdio' && (flag === side || (flag === 'http' && (side === 'sub' || publishes))))
    refuse(config[`${side}TokenFile`] && listeners.length === 0, `--${side}-token-file guards nothing, since there is no --${side} to connect to; leave it out`)
    refuse(config[`${side}Allow`].length > 0 && listeners.every(({ path }) => path), `--${side}-allow guards nothing, since no --${side} is on a port; leave it out`)
  }
}

/** @param {Config} config @param {Endpoint[]} endpoints */
function checkRaw (config, endpoints) {
  const needsLines = {
    '--replay': config.replay > 0,
    '--http-sub': config.httpSub,
    '--cluster': config.cluster.length > 0,
    '--to udp://': endpoints.some(({ isDatagram, isSink }) => isDatagram && isSink),
    'a device that is both --from and --to': hasTwoWayDevice(endpoints),
    'a filter': endpoints.some(({ match, exclude }) => match || exclude),
    '--dedupe': config.dedupe,
    '--store': config.store,
    '?resume': endpoints.some(({ resume }) => resume),
    '--to file:': config.to.some(({ scheme }) => scheme === 'file'),
    '?template': endpoints.some(({ template }) => template),
    '?framing': endpoints.some(({ framing }) => framing),
    '?rate': endpoints.some(({ rate }) => rate),
    '?resend': endpoints.some(({ resend }) => resend),
    '?heartbeat': endpoints.some(({ heartbeat }) => heartbeat)
  }
  for (const [feature, isOn] of Object.entries(needsLines)) {
    refuse(isOn, `${feature} needs whole lines, which --splitter raw does not give; choose another splitter`)
  }
}

/** @param {Endpoint[]} endpoints */
function hasTwoWayDevice (endpoints) {
  return endpoints.some((sink) => sink.isSink && endpoints.some((source) => source.publishes && isSameDevice(sink, source)))
}

/** @param {unknown} condition @param {string} message */
function refuse (condition, message) {
  if (condition) throw usageError(message)
}
