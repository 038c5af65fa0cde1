/**
 * @import { Address } from './address.js'
 * @import { Scheme } from '../transports/schemes.js'
 * @import { Options } from './table.js'
 * @import { Origin, Parser } from './values.js'
 */
import { resolve } from 'node:path'
import { causeOf, usageError } from '../errors.js'
import { SCHEMES } from '../transports/schemes.js'
import { formatAddress, parseAddress } from './address.js'
import { duration, file, keepOrDrop, policy, text } from './values.js'

/** @typedef {'pub' | 'sub' | 'from' | 'to' | 'http'} Flag */

/**
 * @typedef {object} Settings
 * @property {import('../public.js').Policy} [slowSubscriber]
 * @property {'keep' | 'drop'} [unfinishedLine]
 * @property {string[]} [match]
 * @property {string[]} [exclude]
 * @property {number} [maxAge]
 * @property {number} [heartbeat]
 * @property {number} [idleTimeout]
 * @property {string} [greeting]
 * @property {string} [ca]
 */

/** @typedef {Omit<Address, 'query'> & Settings & { flag: Flag }} Written an address, its use and its settings */

/** @typedef {Readonly<Written & ReturnType<typeof traitsOf>>} Endpoint all that its transport needs to know */

const STREAMS = ['tcp', 'tls', 'unix']

// The kernel's field for it holds 104 bytes on some systems, and Node would cut a longer path short.
const LONGEST_SOCKET_PATH = 103

/**
 * @typedef {object} Setting
 * @property {keyof Settings} name
 * @property {Parser<unknown>} parse
 * @property {Flag[]} flags
 * @property {string[]} [schemes] all, if not given
 * @property {boolean} [isRepeatable]
 */

/** The keys of an address's query. */
export const SETTINGS = new Map(/** @type {[string, Setting][]} */ ([
  ['slow-subscriber', { name: 'slowSubscriber', parse: policy, flags: ['sub', 'to', 'http'] }],
  ['match', { name: 'match', parse: text, flags: ['sub', 'to', 'http'], isRepeatable: true }],
  ['exclude', { name: 'exclude', parse: text, flags: ['sub', 'to', 'http'], isRepeatable: true }],
  ['max-age', { name: 'maxAge', parse: duration, flags: ['sub', 'to', 'http'] }],
  ['heartbeat', { name: 'heartbeat', parse: duration, flags: ['sub', 'to', 'http'] }],
  ['unfinished-line', { name: 'unfinishedLine', parse: keepOrDrop, flags: ['pub', 'from', 'http'], schemes: [...STREAMS, 'stdio', 'http', 'https'] }],
  ['idle-timeout', { name: 'idleTimeout', parse: duration, flags: ['pub', 'from', 'http'], schemes: [...STREAMS, 'http', 'https'] }],
  ['greeting', { name: 'greeting', parse: text, flags: ['from', 'to'], schemes: STREAMS }],
  ['ca', { name: 'ca', parse: file, flags: ['from', 'to'], schemes: ['tls'] }]
]))

/**
 * @param {Flag} flag
 * @returns {Parser<Written>}
 */
export function endpoint (flag) {
  return (value, { folder = '.' }) => {
    const { query, ...address } = parseAddress(text(value))
    if (flag === 'http' && address.scheme === 'tcp') address.scheme = 'http'
    if (address.path) address.path = resolve(folder, address.path)
    checkPlace(flag, address)
    return { flag, ...address, ...readSettings(flag, address.scheme, query, { folder }) }
  }
}

/**
 * @param {Written} written
 * @param {Options} options
 * @returns {Endpoint}
 */
export function resolveEndpoint (written, options) {
  return Object.freeze({ ...written, ...traitsOf(written, options) })
}

/**
 * What follows from an address's flag and scheme, and the server's options where it has no setting of its own.
 * @param {Written} written
 * @param {Options} options
 */
function traitsOf ({ flag, scheme, slowSubscriber, unfinishedLine }, options) {
  const { place, isSecure = false, isDatagram = false } = /** @type {Scheme} */ (SCHEMES.get(scheme))
  const role = /** @type {const} */ ({ pub: 'publisher', from: 'publisher', sub: 'subscriber', to: 'subscriber', http: 'client' })[flag]
  const isPipe = place === 'none'
  const isDialled = (flag === 'from' || flag === 'to') && !isPipe
  return {
    /** `client` when only a request will tell. */
    role,
    publishes: role === 'client' ? options.httpPub : role === 'publisher',
    subscribes: role === 'client' ? options.httpSub : role === 'subscriber',
    /** Whether the server connects out to it, rather than listening on it. */
    isDialled,
    /** One subscriber, which is there from the start. */
    isSink: role === 'subscriber' && (isDialled || isPipe),
    isSecure,
    isDatagram,
    needsSubscriber: isPipe && options.replay === 0,
    slowSubscriber: slowSubscriber ?? options.slowSubscriber,
    // A source that we dial is a running feed, so its end is nearly always a cut in mid-line.
    unfinishedLine: unfinishedLine ?? options.unfinishedLine ?? (isDialled ? 'drop' : 'keep'),
    origins: role === 'client' ? options.httpOrigin : [],
    io: options.io,
    delimiter: options.delimiter,
    maxLine: options.maxLine,
    maxLag: options.maxLag,
    handshakeTimeout: options.handshakeTimeout
  }
}

/** @param {Written} endpoint */
export function nameOf (endpoint) {
  return `--${endpoint.flag} ${formatAddress(endpoint)}`
}

/**
 * @param {Flag} flag
 * @param {Omit<Address, 'query'>} address
 */
function checkPlace (flag, { scheme, port, path }) {
  if (scheme === 'udp' && flag === 'sub') throw usageError('UDP has no subscribers; --to udp://host:port sends datagrams')
  if (scheme === 'udp' && flag === 'from') throw usageError('UDP cannot be dialled; --pub udp://:port receives datagrams')
  const { flags, place } = SCHEMES.get(scheme) ?? {}
  if (!flags?.[flag] || (place === 'port') !== (port !== undefined)) {
    const usable = [...SCHEMES].filter(([, { flags }]) => flags[flag]).map(([name, { example }]) => example ?? `${name}://`)
    throw usageError(`cannot use ${scheme} in this way; choose ${usable.join(', ')}`)
  }
  if (port === 0 && (flag === 'from' || flag === 'to')) throw usageError('port 0 cannot be dialled')
  if (path && Buffer.byteLength(path) > LONGEST_SOCKET_PATH) {
    throw usageError(`the path ${path} is over the limit of ${LONGEST_SOCKET_PATH} bytes for a socket`)
  }
}

/**
 * @param {Flag} flag
 * @param {string} scheme
 * @param {[string, string][]} query
 * @param {Origin} origin
 * @returns {Settings}
 */
function readSettings (flag, scheme, query, origin) {
  const usable = new Map([...SETTINGS].filter(([, { flags, schemes }]) => {
    return flags.includes(flag) && (schemes?.includes(scheme) ?? true)
  }))
  const remedy = `this address takes ${[...usable.keys()].join(', ') || 'no settings'}`

  /** @type {Record<string, any>} */
  const settings = {}
  for (const [key, value] of query) {
    const setting = usable.get(key)
    if (!setting && SETTINGS.has(key)) throw usageError(`?${key} means nothing here; ${remedy}`)
    // An unknown key may be a secret, if it follows a greeting or looks like no word.
    if (!setting && settings.greeting) throw usageError(`unknown setting after ?greeting; write & as %26; ${remedy}`)
    if (!setting) throw usageError(`unknown setting${/^[a-z_-]{1,20}$/.test(key) ? ` ?${key}` : ''}; ${remedy}`)

    const { name, parse, isRepeatable } = setting
    if (name in settings && !isRepeatable) throw usageError(`?${key} is given twice`)
    try {
      settings[name] = isRepeatable ? [...settings[name] ?? [], parse(value, origin)] : parse(value, origin)
    } catch (error) {
      throw usageError(`?${key}: ${causeOf(error)}`)
    }
  }
  return settings
}
