/**
 * @import { Address } from './address.js'
 * @import { Origin, Parser } from './values.js'
 */
import { resolve } from 'node:path'
import { formatAddress, parseAddress } from './address.js'
import { causeOf, usageError } from '../errors.js'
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

/** @typedef {Omit<Address, 'query'> & Settings & { flag: Flag }} Endpoint an address, its use and its settings */

/** @type {Record<Flag, string[]>} */
const SCHEMES = {
  pub: ['tcp', 'tls', 'unix', 'udp', 'stdio'],
  sub: ['tcp', 'tls', 'unix', 'stdio'],
  from: ['tcp', 'tls', 'unix', 'stdio'],
  to: ['tcp', 'tls', 'unix', 'udp', 'stdio'],
  http: ['http', 'https']
}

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
 * @returns {Parser<Endpoint>}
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
 * Whether the server connects out to it, rather than listening on it.
 * @param {Endpoint} endpoint
 */
export function isDialled ({ flag, scheme }) {
  return (flag === 'from' || flag === 'to') && scheme !== 'stdio'
}

/** @param {Endpoint} endpoint */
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
  if (!SCHEMES[flag].includes(scheme) || (scheme === 'stdio' && port !== undefined) || (scheme === 'unix' && !path)) {
    const usable = SCHEMES[flag].map((name) => ({ stdio: '-', unix: 'unix:/path' })[name] ?? `${name}://`)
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
