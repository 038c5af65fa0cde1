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
 * @property {string} describe
 * @property {string} [value] what the help calls its value; none for a switch
 * @property {Flag[]} flags
 * @property {string[]} [schemes] all, if not given
 * @property {boolean} [isRepeatable]
 * @property {boolean} [needsNewSocket] a reload cannot change it on a socket that is open
 */

/** By their keys in a query. The help and the table in the docs come from here. */
export const SETTINGS = new Map(/** @type {[string, Setting][]} */ ([
  ['slow-subscriber', { name: 'slowSubscriber', parse: is.policy, flags: ['sub', 'to', 'http'], value: 'POLICY', describe: 'overrides --slow-subscriber' }],
  ['match', { name: 'match', parse: is.text, flags: ALL, isRepeatable: true, value: 'REGEX', describe: 'keeps only the lines that match; on --http, for its subscribers' }],
  ['exclude', { name: 'exclude', parse: is.text, flags: ALL, isRepeatable: true, value: 'REGEX', describe: 'leaves out the lines that match' }],
  ['max-age', { name: 'maxAge', parse: is.duration, flags: ['sub', 'to', 'http'], value: 'DURATION', describe: 'skips older lines; 2s by default on serial:, and 0 skips none' }],
  ['heartbeat', { name: 'heartbeat', parse: is.duration, flags: ['sub', 'to', 'http'], value: 'DURATION', describe: 'sends an empty line after this long a silence' }],
  ['unfinished-line', { name: 'unfinishedLine', parse: is.keepOrDrop, flags: SOURCES, schemes: [...STREAMS, 'serial', 'stdio', 'http', 'https'], value: 'RULE', describe: 'overrides --unfinished-line' }],
  ['idle-timeout', { name: 'idleTimeout', parse: is.duration, flags: SOURCES, schemes: [...STREAMS, 'serial', 'http', 'https'], value: 'DURATION', describe: 'disconnects a publisher that is silent for this long' }],
  ['greeting', { name: 'greeting', parse: is.text, flags: ['from', 'to'], schemes: [...STREAMS, 'serial'], needsNewSocket: true, value: 'TEXT', describe: 'a line to send on each connect, such as a token' }],
  ['ca', { name: 'ca', parse: is.file, flags: ['from', 'to'], schemes: ['tls'], needsNewSocket: true, value: 'FILE', describe: 'trusts this authority for tls://, in place of the system\'s' }],
  ['resend', { name: 'resend', parse: is.positiveDuration, flags: ['to'], schemes: STREAMS, value: 'DURATION', describe: 'after a lost connection, sends this much of the past again' }],
  ['resume', { name: 'resume', parse: is.flag, flags: ALL, schemes: [...STREAMS, 'http', 'https'], needsNewSocket: true, describe: 'subscribers on a connection say where to start, and miss nothing when they reconnect' }],
  ['rate', { name: 'rate', parse: is.count(1), flags: ['to'], value: 'N', describe: 'sends at most this many lines a second, evenly spaced' }],
  ['framing', { name: 'framing', parse: is.choice('syslog', 'nmea'), flags: [...SOURCES, 'to'], value: 'KIND', describe: 'syslog or nmea: how messages are marked' }],
  ['delimiter', { name: 'sourceDelimiter', parse: is.delimiter, flags: SOURCES, value: 'BYTE', describe: 'what ends the lines of its publishers, if not --delimiter' }],
  ['template', { name: 'template', parse: is.template, flags: SOURCES, value: 'TEXT', describe: 'rewrites each line from {line}, {peer} and {time}' }],
  ['proxy', { name: 'proxy', parse: is.range, flags: LISTENERS, schemes: ON_TCP, isRepeatable: true, value: 'CIDR', describe: 'only these proxies may connect, each with a PROXY header' }],
  ['allow', { name: 'allow', parse: is.range, flags: LISTENERS, schemes: [...ON_TCP, 'udp'], isRepeatable: true, value: 'CIDR', describe: 'takes the place of --pub-allow or --sub-allow' }],
  ['token-file', { name: 'tokenFile', parse: is.file, flags: LISTENERS, schemes: [...ON_TCP, 'unix'], value: 'FILE', describe: 'takes the place of --pub-token-file or --sub-token-file' }],
  ['max-connections', { name: 'ownMaxConnections', parse: is.count(1), flags: LISTENERS, schemes: [...ON_TCP, 'unix'], value: 'N', describe: 'the most clients at this address' }],
  ['max-per-ip', { name: 'maxPerIp', parse: is.count(1), flags: LISTENERS, schemes: ON_TCP, value: 'N', describe: 'the most clients from one IP address' }],
  ['token', { name: 'readsToken', parse: is.flag, flags: ['pub', 'sub'], schemes: STREAMS, describe: 'reads a token line for the library\'s authorize' }],
  ['baud', { name: 'baud', parse: is.count(1, 2 ** 31 - 1), flags: ['from', 'to'], schemes: ['serial'], needsNewSocket: true, value: 'N', describe: 'a serial port\'s speed; 4800 by default' }],
  ['interface', { name: 'networkInterface', parse: is.text, flags: ['pub', 'to'], schemes: ['udp'], needsNewSocket: true, value: 'NAME', describe: 'the network interface of a multicast group' }],
  ['ttl', { name: 'ttl', parse: is.count(1, 255), flags: ['to'], schemes: ['udp'], needsNewSocket: true, value: 'N', describe: 'the hop limit of datagrams; 1 by default for a multicast group' }],
  ['pack', { name: 'pack', parse: is.size(LARGEST_DATAGRAM), flags: ['to'], schemes: ['udp'], needsNewSocket: true, value: 'SIZE', describe: 'puts as many lines in a datagram as fit in this size' }],
  ['reuse', { name: 'reuse', parse: is.flag, flags: ['pub'], schemes: ['udp'], needsNewSocket: true, describe: 'shares a UDP port with other programs' }],
  ['name', { name: 'givenName', parse: is.label, flags: ALL, value: 'TEXT', describe: 'labels the address in the log, the metrics and the page' }]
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
