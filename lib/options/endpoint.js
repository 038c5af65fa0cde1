/**
 * @import { Address } from './address.js'
 * @import { Flag, Scheme } from './schemes.js'
 * @import { Settings } from './settings.js'
 * @import { Options } from './table.js'
 * @import { Parser } from './values.js'
 */
import { resolve } from 'node:path'
import { withDelimiter } from '../core/lines.js'
import { usageError } from '../errors.js'
import { isMulticast, isWildcard } from '../network.js'
import { formatAddress, parseAddress } from './address.js'
import { clientPolicy, inputPolicy, sinkPolicy } from './policies.js'
import { SCHEMES } from './schemes.js'
import { readSettings, SETTINGS } from './settings.js'
import { text } from './values.js'

/** @typedef {Omit<Address, 'query'> & Settings & { flag: Flag }} Written an address, its use and its settings */

/** @typedef {Readonly<Written & { name: string } & ReturnType<typeof traitsOf>>} Endpoint all that its transport needs to know */

// The kernel's field for it holds 104 bytes on some systems, and Node would cut a longer path short.
const LONGEST_SOCKET_PATH = 103

// Milliseconds. A last line with no delimiter is followed by its close sooner than this.
const UNFINISHED_TIMEOUT = 1000

// That of NMEA 0183.
export const DEFAULT_BAUD = 4800

// Milliseconds. An instrument takes what it is sent for the present.
const SERIAL_MAX_AGE = 2000

/** @param {Flag} flag @returns {Parser<Written>} */
export function endpoint (flag) {
  return (value, { folder = '.' }) => {
    const { query, ...address } = parseAddress(text(value))
    if (flag === 'http' && address.scheme === 'tcp') address.scheme = 'http'
    // A serial port on Windows is a name such as COM3.
    if (address.path && (address.scheme !== 'serial' || address.path.includes('/'))) address.path = resolve(folder, address.path)
    checkPlace(flag, address)
    return { flag, ...address, ...readSettings(flag, address.scheme, query, { folder }), keys: [...new Set(query.map(([key]) => key))].sort() }
  }
}

/** @param {Written & { name: string }} written @param {Options} options @returns {Endpoint} */
export function resolveEndpoint (written, options) {
  return Object.freeze({ ...written, ...traitsOf(written, options) })
}

/**
 * An address that no option names: the library's publishers, or its HTTP routes.
 * @param {'process' | 'mounted'} scheme
 * @param {Options} options
 */
export function internalEndpoint (scheme, options) {
  return resolveEndpoint(scheme === 'process' ? { flag: 'pub', scheme, name: 'in-process' } : { flag: 'http', scheme, name: 'mounted' }, options)
}

/**
 * What follows from an address's flag and scheme, and the server's options where it has no setting of its own.
 * @param {Written} written
 * @param {Options} options
 */
function traitsOf (written, options) {
  const { flag, scheme, slowSubscriber = options.slowSubscriber, unfinishedLine = options.unfinishedLine, idleTimeout } = written
  const { place, isInternal, isSecure = false, isDatagram = false, cannotPause } = /** @type {Scheme} */ (SCHEMES.get(scheme))
  const role = /** @type {const} */ ({ pub: 'publisher', from: 'publisher', sub: 'subscriber', to: 'subscriber', http: 'client' })[flag]
  const isPipe = place === 'none' && !isInternal
  const isDialled = (flag === 'from' || flag === 'to') && !isPipe
  const isSink = role === 'subscriber' && (isDialled || isPipe)
  return {
    /** `client` when only a request will tell. */
    role,
    publishes: role === 'client' ? options.httpPub : role === 'publisher',
    subscribes: role === 'client' ? options.httpSub : role === 'subscriber',
    /** Whether the server connects out to it, rather than listening on it. */
    isDialled,
    /** One subscriber, which is there from the start. */
    isSink,
    isSecure,
    isDatagram,
    ...sharingOf(written, options),
    slowSubscriber,
    readerPolicy: isSink ? sinkPolicy(slowSubscriber, { maxAge: defaultMaxAge(written, options), ...written }) : clientPolicy(slowSubscriber, { ...written, stallTimeout: options.stallTimeout }),
    inputPolicy: inputPolicy({
      whenFull: cannotPause ? 'drop' : 'pause',
      minSubscribers: options.minSubscribers,
      // Standard input can wait at no cost, unless its lines are kept for readers who come later.
      minReaders: isPipe && !keepsLines(options) ? 1 : 0,
      // A source that we dial is a running feed, so its end is nearly always a cut in mid-line.
      unfinishedLine: unfinishedLine ?? (isDialled ? 'drop' : 'keep'),
      unfinishedTimeout: unfinishedLine || isDialled ? undefined : UNFINISHED_TIMEOUT,
      idleTimeout
    }),
    /** The ranges that each role may come from. Its own copy, so that a reload never opens it under the old lists. */
    allowed: { publisher: written.allow ?? options.pubAllow, subscriber: written.allow ?? options.subAllow },
    origins: role === 'client' ? options.httpOrigin : [],
    dedupe: options.dedupe,
    io: options.io,
    delimiter: options.delimiter,
    maxLine: options.maxLine,
    maxLag: options.maxLag,
    handshakeTimeout: options.handshakeTimeout,
    shutdownTimeout: options.shutdownTimeout
  }
}

/** Whether lines are kept for subscribers who come later. @param {Options} options */
export function keepsLines ({ replay, store, sub, http }) {
  return replay > 0 || store !== undefined || [...sub, http].some((address) => address?.resume)
}

/** How a listener makes room for the server's others on its port. @param {Written} written @param {Options} options */
function sharingOf ({ flag, scheme, host = '', port }, { pub, sub, http }) {
  const isUdp = scheme === 'udp'
  const listeners = port && flag !== 'from' && flag !== 'to' ? [...pub, ...sub, ...http ? [http] : []] : []
  const hosts = listeners.filter((other) => other.port === port && (other.scheme === 'udp') === isUdp).map((other) => other.host ?? '')
  return {
    /** Otherwise `[::]` takes IPv4 too. */
    isIpv6Only: host === '::' && hosts.includes('0.0.0.0'),
    /** A group and a wildcard can be bound together only if both allow it. */
    sharesPort: isUdp && hosts.some(isWildcard) && hosts.some(isMulticast) && (isWildcard(host) || isMulticast(host))
  }
}

/** Lines do not expire where the user has asked for all of them, or there are none. @param {Written} sink @param {Options} options */
function defaultMaxAge (sink, { pub, from, splitter, slowSubscriber }) {
  const wantsAll = (sink.slowSubscriber ?? slowSubscriber) === 'wait' || [...pub, ...from].some(({ scheme }) => scheme === 'stdio')
  return sink.scheme === 'serial' && !wantsAll && splitter !== 'raw' ? SERIAL_MAX_AGE : undefined
}

/** Whether a socket that was opened for the one can serve the other. @param {Endpoint} one @param {Endpoint} other */
export function canShareSocket (one, other) {
  // A collector tells the framing from a connection's first bytes.
  if (one.flag === 'to' && one.framing !== other.framing) return false
  if (one.isIpv6Only !== other.isIpv6Only || (other.sharesPort && !one.sharesPort && !one.reuse)) return false
  return formatAddress(one) === formatAddress(other) && [...SETTINGS.values()].every(({ name, needsNewSocket }) => !needsNewSocket || one[name] === other[name])
}

/**
 * @param {Written} endpoint
 * @param {Set<string>} taken gains the name
 * @returns {string} its `?name`, or else its address, with a number for a twin
 */
export function uniqueName (endpoint, taken) {
  const first = endpoint.givenName ?? formatAddress(endpoint)
  let name = first
  for (let twin = 2; taken.has(name); twin++) name = `${first}#${twin}`
  taken.add(name)
  return name
}

/** @param {Endpoint} endpoint @returns {Buffer | undefined} the line to send on each connect */
export function greetingOf ({ greeting, delimiter }) {
  if (greeting) return greeting.endsWith('\n') ? Buffer.from(greeting) : withDelimiter(Buffer.from(greeting), delimiter)
}

/** Whether filters must keep the sentences of an NMEA message together. @param {{ endpoints: readonly Endpoint[] }} config */
export function hasNmeaSource ({ endpoints }) {
  return endpoints.some(({ framing }) => framing === 'nmea')
}

/** @param {Written} endpoint */
export function nameOf (endpoint) {
  return `--${endpoint.flag} ${formatAddress(endpoint)}`
}

/** @param {Flag} flag @param {Omit<Address, 'query'>} address */
function checkPlace (flag, { scheme, port, path }) {
  if (scheme === 'udp' && flag === 'sub') throw usageError('UDP has no subscribers; --to udp://host:port sends datagrams')
  if (scheme === 'udp' && flag === 'from') throw usageError('UDP cannot be dialled; --pub udp://:port receives datagrams')
  if (scheme === 'file' && (flag === 'from' || flag === 'pub')) throw usageError('file: is only for --to; to read one, write --pub - < FILE, or tail -F FILE | pubsub --pub -')
  const { flags, place } = SCHEMES.get(scheme) ?? {}
  if (!flags?.[flag] || (place === 'port') !== (port !== undefined)) {
    const usable = [...SCHEMES].filter(([, { flags, isInternal }]) => flags[flag] && !isInternal).map(([name, { example }]) => example ?? `${name}://`)
    throw usageError(`cannot use ${scheme} in this way; choose ${usable.join(', ')}`)
  }
  if (port === 0 && (flag === 'from' || flag === 'to')) throw usageError('port 0 cannot be dialled')
  if (path && scheme === 'unix' && Buffer.byteLength(path) > LONGEST_SOCKET_PATH) {
    throw usageError(`the path ${path} is over the limit of ${LONGEST_SOCKET_PATH} bytes for a socket`)
  }
}
