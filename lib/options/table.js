/** @import { Parser } from './values.js' */
import { SPLITTERS } from '../splitters/index.js'
import { endpoint } from './endpoint.js'
import { natsServers } from './nats-url.js'
import * as is from './values.js'

/**
 * @template T
 * @typedef {object} Option
 * @property {Parser<T>} parse
 * @property {string} describe
 * @property {string} [value] what the help calls its value; none for a switch
 * @property {string} [default] as it would be typed
 * @property {string} [otherwise] what happens without it, where that is no plain default
 * @property {boolean} [isRepeatable]
 */

/**
 * Every option, by its name in code. The flags, the variables, the config file, the help and the table in
 * the docs all come from here.
 */
export const GROUPS = /** @satisfies {Record<string, Record<string, Option<unknown>>>} */ ({
  Addresses: {
    pub: { ...many(endpoint('pub')), value: 'ADDRESS', otherwise: '7000, unless there is a --from', describe: 'where publishers connect' },
    sub: { ...many(endpoint('sub')), value: 'ADDRESS', otherwise: '7001, unless there is a --to', describe: 'where subscribers connect' },
    host: { parse: is.host, value: 'HOST', default: '127.0.0.1', describe: 'for addresses that name none; 0.0.0.0 opens them to the network' },
    from: { ...many(endpoint('from')), value: 'ADDRESS', describe: 'dial out to a source, and redial for ever' },
    to: { ...many(endpoint('to')), value: 'ADDRESS', describe: 'dial out to a sink, and redial for ever' }
  },
  Lines: {
    splitter: { parse: is.splitter, value: 'NAME', default: 'optimized', describe: `${SPLITTERS.join(', ')}, or the path of a module` },
    flush: { parse: is.choice('turn', 'each'), value: 'MODE', default: 'turn', describe: 'turn: one write per subscriber per turn of the event loop; each: one per delivery, for comparison' },
    delimiter: { parse: is.delimiter, value: 'BYTE', default: 'lf', describe: 'what ends a line: lf (which suits CRLF too), cr or nul' },
    maxLine: { parse: is.size(256 * 2 ** 20), value: 'SIZE', default: '1MiB', describe: 'a longer line is dropped whole' },
    unfinishedLine: { parse: optional(is.keepOrDrop), value: 'RULE', otherwise: 'keep if the close follows within 1s; drop for --from', describe: 'keep or drop a last line with no delimiter' },
    replay: { parse: is.count(0), value: 'LINES', default: '0', describe: 'recent lines that each new subscriber gets first' },
    dedupe: { parse: optional(is.positiveDuration), value: 'DURATION', describe: 'drop a line that another publisher has sent within this time' }
  },
  'Slow subscribers': {
    maxLag: { parse: is.size(), value: 'SIZE', default: '64MiB', describe: 'how far a subscriber may fall behind; at least four times --max-line' },
    slowSubscriber: { parse: is.policy, value: 'POLICY', default: 'disconnect', describe: 'disconnect it at --max-lag, skip it ahead, or wait for it' },
    stallTimeout: { parse: is.duration, value: 'DURATION', default: '60s', describe: 'cut off one that holds publishers up and takes nothing for this long; 0 is never' },
    minSubscribers: { parse: is.count(0), value: 'N', default: '0', describe: 'pause publishers while fewer are connected' }
  },
  Store: {
    store: { parse: optional(is.file), value: 'DIR', describe: 'keep the feed in this folder, so that subscribers can catch up, even after a restart' },
    storeSize: { parse: is.size(), value: 'SIZE', default: '1GiB', describe: 'the oldest lines are deleted to stay within this' },
    storeAge: { parse: optional(is.age), value: 'DURATION', describe: 'older lines are deleted too' }
  },
  HTTP: {
    http: { parse: optional(endpoint('http')), value: 'ADDRESS', describe: 'serve the live page, /metrics, /healthz and /stats' },
    httpSub: { parse: is.boolean, default: 'false', describe: 'let HTTP and WebSocket clients read the feed' },
    httpPub: { parse: is.boolean, default: 'false', describe: 'let HTTP and WebSocket clients publish' },
    httpOrigin: { ...many(is.origin), value: 'ORIGIN', describe: 'another site whose pages may use --http' }
  },
  Security: {
    tlsCert: { parse: optional(is.pem), value: 'FILE', describe: 'PEM certificate for tls:// and https://, as a path or as the text itself' },
    tlsKey: { parse: optional(is.pem), value: 'FILE', describe: 'its PEM key' },
    tlsCa: { parse: optional(is.pem), value: 'FILE', describe: 'demand client certificates from this authority' },
    pubTokenFile: { parse: optional(is.file), value: 'FILE', describe: 'publishers must present one of these tokens, listed one a line' },
    subTokenFile: { parse: optional(is.file), value: 'FILE', describe: 'the same for subscribers' },
    adminTokenFile: { parse: optional(is.file), value: 'FILE', otherwise: 'clients on this machine', describe: 'tokens of operators, to whom --http shows IP addresses and paths' },
    pubAllow: { ...many(is.range), value: 'CIDR', otherwise: 'everyone', describe: 'IP addresses that may publish' },
    subAllow: { ...many(is.range), value: 'CIDR', otherwise: 'everyone', describe: 'IP addresses that may subscribe' },
    maxConnections: { parse: is.count(1), value: 'N', default: '65536', describe: 'the most clients on all ports together' },
    handshakeTimeout: { parse: is.positiveDuration, value: 'DURATION', default: '10s', describe: 'time allowed for TLS, a token, HTTP headers or dialling out' }
  },
  Cluster: {
    cluster: { ...many(natsServers), value: 'URL', describe: 'share the feed with other servers through these NATS servers' },
    clusterSubject: { parse: is.subject, value: 'SUBJECT', default: 'pubsub', describe: 'names the feed on NATS' }
  },
  Process: {
    io: { parse: is.choice('auto', 'streams'), value: 'MODE', default: 'auto', describe: 'auto: the fast path for plain sockets, where Node allows; streams: only Node\'s public API' },
    shutdownTimeout: { parse: is.duration, value: 'DURATION', default: '5s', describe: 'time allowed for each step of a shutdown' },
    logLevel: { parse: is.choice('trace', 'debug', 'info', 'warn', 'error', 'fatal', 'silent'), value: 'LEVEL', default: 'info', describe: 'debug, info, warn, error or silent' }
  }
})

/** @typedef {typeof GROUPS} Groups */
/**
 * @typedef {Groups['Addresses'] & Groups['Lines'] & Groups['Slow subscribers'] & Groups['Store'] & Groups['HTTP'] & Groups['Security'] & Groups['Cluster'] & Groups['Process']} Table
 */
/** @typedef {{ [Name in keyof Table]: ReturnType<Table[Name]['parse']> }} Options */
/**
 * @typedef {Readonly<Options & { endpoints: import('./endpoint.js').Endpoint[], authorize?: import('../public.js').Authorize }>} Config
 *   checked, and never changed
 */

/** @type {Map<string, Option<unknown>>} */
export const OPTIONS = new Map(Object.values(GROUPS).flatMap((group) => Object.entries(group)))

/**
 * `maxLag` becomes `max-lag`.
 * @param {string} name
 */
export function flagOf (name) {
  return name.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`)
}

/**
 * @template T
 * @param {Parser<T>} parse
 * @returns {Parser<T | undefined>}
 */
function optional (parse) {
  return (value, origin) => value === undefined ? undefined : parse(value, origin)
}

/**
 * @template T
 * @param {Parser<T>} parseOne
 */
function many (parseOne) {
  /** @type {Parser<T[]>} */
  const parse = (values, origin) => [values ?? []].flat().map((value) => parseOne(value, origin))
  return { parse, isRepeatable: true }
}
