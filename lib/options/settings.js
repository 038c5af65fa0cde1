// The settings that one address can have in its query.
/**
 * @import { Flag } from './schemes.js'
 * @import { Origin, Parser, Range } from './values.js'
 */
import { causeOf, usageError } from '../errors.js'
import * as is from './values.js'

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
 * @property {string} [givenName]
 * @property {number} [resend]
 * @property {boolean} [resume]
 * @property {number} [rate]
 * @property {'syslog' | 'nmea'} [framing]
 * @property {number} [sourceDelimiter]
 * @property {string} [template]
 * @property {Range[]} [proxy]
 * @property {Range[]} [allow]
 * @property {string} [tokenFile]
 * @property {number} [ownMaxConnections]
 * @property {number} [maxPerIp]
 * @property {boolean} [readsToken]
 * @property {number} [baud]
 * @property {string} [networkInterface]
 * @property {number} [ttl]
 * @property {boolean} [reuse]
 * @property {number} [pack]
 * @property {string[]} [keys] of the settings that were given
 */

/** @type {Flag[]} */
const ALL = ['pub', 'sub', 'from', 'to', 'http']
/** @type {Flag[]} */
const SOURCES = ['pub', 'from', 'http']
/** @type {Flag[]} */
const LISTENERS = ['pub', 'sub', 'http']
const STREAMS = ['tcp', 'tls', 'unix']
const ON_TCP = ['tcp', 'tls', 'http', 'https']

const LARGEST_DATAGRAM = 65507

/**
 * @typedef {object} Setting
 * @property {keyof Settings} name
 * @property {Parser<unknown>} parse
 * @property {Flag[]} flags
 * @property {string[]} [schemes] all, if not given
 * @property {boolean} [isRepeatable]
 * @property {boolean} [needsNewSocket] a reload cannot change it on a socket that is open
 */

/** The keys of an address's query. */
export const SETTINGS = new Map(/** @type {[string, Setting][]} */ ([
  ['slow-subscriber', { name: 'slowSubscriber', parse: is.policy, flags: ['sub', 'to', 'http'] }],
  ['match', { name: 'match', parse: is.text, flags: ALL, isRepeatable: true }],
  ['exclude', { name: 'exclude', parse: is.text, flags: ALL, isRepeatable: true }],
  ['max-age', { name: 'maxAge', parse: is.duration, flags: ['sub', 'to', 'http'] }],
  ['heartbeat', { name: 'heartbeat', parse: is.duration, flags: ['sub', 'to', 'http'] }],
  ['unfinished-line', { name: 'unfinishedLine', parse: is.keepOrDrop, flags: SOURCES, schemes: [...STREAMS, 'serial', 'stdio', 'http', 'https'] }],
  ['idle-timeout', { name: 'idleTimeout', parse: is.duration, flags: SOURCES, schemes: [...STREAMS, 'serial', 'http', 'https'] }],
  ['greeting', { name: 'greeting', parse: is.text, flags: ['from', 'to'], schemes: [...STREAMS, 'serial'], needsNewSocket: true }],
  ['ca', { name: 'ca', parse: is.file, flags: ['from', 'to'], schemes: ['tls'], needsNewSocket: true }],
  ['resend', { name: 'resend', parse: is.positiveDuration, flags: ['to'], schemes: STREAMS }],
  ['resume', { name: 'resume', parse: is.flag, flags: ALL, schemes: [...STREAMS, 'http', 'https'], needsNewSocket: true }],
  ['rate', { name: 'rate', parse: is.count(1), flags: ['to'] }],
  ['framing', { name: 'framing', parse: is.choice('syslog', 'nmea'), flags: [...SOURCES, 'to'] }],
  ['delimiter', { name: 'sourceDelimiter', parse: is.delimiter, flags: SOURCES }],
  ['template', { name: 'template', parse: is.template, flags: SOURCES }],
  ['proxy', { name: 'proxy', parse: is.range, flags: LISTENERS, schemes: ON_TCP, isRepeatable: true }],
  ['allow', { name: 'allow', parse: is.range, flags: LISTENERS, schemes: [...ON_TCP, 'udp'], isRepeatable: true }],
  ['token-file', { name: 'tokenFile', parse: is.file, flags: LISTENERS, schemes: [...ON_TCP, 'unix'] }],
  ['max-connections', { name: 'ownMaxConnections', parse: is.count(1), flags: LISTENERS, schemes: [...ON_TCP, 'unix'] }],
  ['max-per-ip', { name: 'maxPerIp', parse: is.count(1), flags: LISTENERS, schemes: ON_TCP }],
  ['token', { name: 'readsToken', parse: is.flag, flags: ['pub', 'sub'], schemes: STREAMS }],
  ['baud', { name: 'baud', parse: is.count(1, 2 ** 31 - 1), flags: ['from', 'to'], schemes: ['serial'], needsNewSocket: true }],
  ['interface', { name: 'networkInterface', parse: is.text, flags: ['pub', 'to'], schemes: ['udp'], needsNewSocket: true }],
  ['ttl', { name: 'ttl', parse: is.count(1, 255), flags: ['to'], schemes: ['udp'], needsNewSocket: true }],
  ['pack', { name: 'pack', parse: is.size(LARGEST_DATAGRAM), flags: ['to'], schemes: ['udp'], needsNewSocket: true }],
  ['reuse', { name: 'reuse', parse: is.flag, flags: ['pub'], schemes: ['udp'], needsNewSocket: true }],
  ['name', { name: 'givenName', parse: is.label, flags: ALL }]
]))

/**
 * @param {Flag} flag
 * @param {string} scheme
 * @param {[string, string][]} query
 * @param {Origin} origin
 * @returns {Settings}
 */
export function readSettings (flag, scheme, query, origin) {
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
