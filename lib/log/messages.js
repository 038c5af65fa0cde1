/**
 * @import { CloseReason, DropReason } from '../public.js'
 * @import { Incident, Notice } from '../core/counters.js'
 * @import { Config } from '../options/table.js'
 */
import { formatDuration, formatSize } from '../options/units.js'

/**
 * Gives the value, the limit and the way out. Reasons that have none are routine, and are logged at `debug`.
 * @typedef {(incident: Incident & { who: string, size: string }, config: Config) => string} Warning
 */

const NOT_STORED = 'the store no longer has its place'

/** @type {Partial<Record<DropReason, Warning>>} */
export const DROP_WARNINGS = {
  'line-too-long': ({ who, endpoint }, { maxLine, endpoints }) =>
    `dropped a line of ${who}: over --max-line ${formatSize(maxLine)}${endpoints.some(({ name, template }) => template && name === endpoint) ? ' with its ?template' : ''}; raise that, or check --delimiter`,
  'unfinished-line': ({ who, size, cause, endpoint }, { endpoints }) => {
    if (cause) return `dropped ${size} of the first line of ${who}: ${cause}`
    const isAlwaysDropped = endpoints.some(({ name, inputPolicy }) => name === endpoint && inputPolicy.unfinishedLine === 'drop')
    return `dropped ${size} of an unfinished last line of ${who}; ${isAlwaysDropped
      ? 'its address drops all such lines, and ?unfinished-line=keep would complete one at a clean close'
      : 'only a clean close completes one: at once, as with nc -N, or at any time under --unfinished-line keep'}`
  },
  'unfinished-budget': ({ who, size }, { maxLag }) =>
    `dropped an unfinished line of ${who} at ${size}: it was silent, and all unfinished lines together had reached --max-lag ${formatSize(maxLag)}; raise that`,
  overrun: ({ who, size }, { minSubscribers }) =>
    `dropped ${size} from ${who}, which cannot be paused: ${minSubscribers > 0 ? `fewer than --min-subscribers ${minSubscribers} are connected, or ` : ''}a wait subscriber is far behind; ${minSubscribers > 0 ? 'lower that, ' : ''}raise --max-lag, or use another --slow-subscriber`,
  'bad-frame': ({ who, size, cause }) =>
    `dropped ${size} from ${who}: ${cause}; check the ?framing of its address`,
  'not-allowed': (incident, config) =>
    `dropped a datagram of ${incident.who}: not in ${lockOf('allow', incident, config)}`,
  'no-subscriber': ({ size }, { cluster }) => {
    if (cluster.length > 0) return `dropped ${size} here: no subscriber is connected to this server; those of other servers are not affected`
    return `dropped ${size}: no subscriber is connected; --min-subscribers 1 would make publishers wait, and --replay keeps recent lines`
  },
  skipped: ({ who, size }, config) =>
    `${who} skipped ${size}: ${config.store ? `${NOT_STORED}; raise --store-size or --store-age` : `over --max-lag ${formatSize(config.maxLag)} behind; --slow-subscriber wait would slow publishers instead`}`,
  'too-long-to-filter': ({ who, size }) =>
    `${who} skipped a line of ${size}: a client's own ?match or ?exclude takes lines up to 16KiB; put the filter on the server's address instead`,
  'too-old': ({ who, peer, size }) =>
    `${who} skipped ${size}: older than its ?max-age${peer.startsWith('serial:') ? ', 2s by default; raise its ?baud or filter its lines, or keep them all with ?max-age=0' : ''}`,
  'datagram-failed': ({ who, size, cause }) =>
    `dropped a line of ${size} for ${who}: ${cause}; a datagram holds up to 65507 bytes`,
  gap: ({ who, role, size, bytes }, { store }) => {
    const what = bytes ? `${size} that ${role === 'publisher' ? 'it' : 'the server'} no longer keeps` : 'an unknown number of lines: its position is from another feed, or from before a restart'
    const remedy = role === 'publisher' ? 'a --store on that server, or a larger one, would cover a longer outage' : store ? 'raise --store-size or --store-age' : '--store keeps more, and outlasts a restart'
    return `${role === 'publisher' ? `the link from ${who}` : who} has missed ${what}; ${remedy}`
  },
  'store-failed': ({ size, cause }) =>
    `${size} of the feed could not be written to --store: ${cause}; the live feed goes on, and the store is tried again each second`,
  'cluster-down': ({ size }) =>
    `${size} may not have reached the other servers: NATS is not connected`,
  'cluster-gap': ({ peer, size }) =>
    `missed ${size} from ${peer}: its link or ours was down, or NATS dropped messages`,
  'cluster-foreign': ({ cause }, { clusterSubject }) =>
    `ignored a message on ${clusterSubject}: ${cause}; give this feed its own --cluster-subject`
}

/** @type {Partial<Record<CloseReason, Warning>>} */
export const CLOSE_WARNINGS = {
  'max-lag': ({ who, size }, { maxLag, store }) =>
    `${who} disconnected: ${size} behind, ${store ? `and ${NOT_STORED}` : `over --max-lag ${formatSize(maxLag)}`}; --slow-subscriber wait would slow publishers instead`,
  stalled: ({ who, size }, { stallTimeout }) =>
    `${who} disconnected: ${size} behind, and held publishers up for --stall-timeout ${formatDuration(stallTimeout)} without taking a write; --stall-timeout 0 would wait for ever`,
  'shutdown-timeout': ({ who, size, role, bytes, cause }, { shutdownTimeout, store }) => role === 'publisher' && cause
    ? `${who} disconnected at the shutdown: ${cause}, and the rest of its lines were not read; stop publishers first`
    : `${who} disconnected: ${role === 'publisher' ? 'still paused, with lines unread,' : bytes ? `slow or down, and still ${size} behind` : 'still down, with lines to send again,'} at --shutdown-timeout ${formatDuration(shutdownTimeout)}; raise that to wait longer${who.startsWith('sink') && !store ? ', or keep its backlog with --store' : ''}`,
  'idle-timeout': ({ who, cause }) =>
    `${who} disconnected: ${cause}; raise its ?idle-timeout if such silence is normal`,
  'splitter-error': ({ who, cause }) =>
    `${who} disconnected: the splitter threw: ${cause}`,
  'write-error': ({ who, cause }) =>
    `${who} disconnected: writing to it threw: ${cause}`,
  'http-request': ({ who }) =>
    `${who} refused: it sent an HTTP request to a port for plain lines; use nc, or --http with --http-pub`,
  'unfinished-budget': ({ who }, { maxLag }) =>
    `${who} disconnected: it was silent in mid-message, and all unfinished lines and messages together had reached --max-lag ${formatSize(maxLag)}; raise that`,
  'max-connections': ({ who, cause }) =>
    `${who} refused: ${cause}; raise that`,
  evicted: ({ who, cause }) =>
    `${who} disconnected to make room: ${cause}, and it was half-closed or its IP address had the most connections`,
  revoked: ({ who, cause }) =>
    `${who} disconnected by a reload: ${cause}`,
  'no-descriptors': ({ who, cause }) =>
    `${who} refused: ${cause}; raise ulimit -n, or LimitNOFILE under systemd`,
  'bad-proxy': ({ who, cause }) =>
    `${who} refused: ${cause}; an address with ?proxy takes only the proxies in that range, each sending a PROXY header`,
  'not-authorized': ({ who, cause }) =>
    `${who} refused: ${cause}`,
  unreachable: ({ who, cause }) =>
    `${who} disconnected: ${cause}; its host or the network is down`,
  'not-allowed': (incident, config) =>
    `${incident.who} refused: not in ${lockOf('allow', incident, config)}`,
  'bad-token': (incident, config) =>
    `${incident.who} refused: ${incident.cause}; it must present one from ${lockOf('token-file', incident, config)}`,
  'handshake-timeout': ({ who, cause }, { handshakeTimeout }) =>
    `${who} refused: no ${cause} within --handshake-timeout ${formatDuration(handshakeTimeout)}`,
  'tls-failed': ({ who, cause }) =>
    `${who} refused: ${cause}`,
  'foreign-site': ({ who, cause }) =>
    `${who} refused: ${cause}; --http-origin lets another site in`,
  'bad-request': ({ who, cause }) =>
    `${who} disconnected: ${cause}`,
  'message-too-long': ({ who, role }, { maxLine }) => role === 'publisher'
    ? `${who} disconnected: a WebSocket message was over --max-line ${formatSize(maxLine)}; raise that, or send smaller ones`
    : `${who} disconnected: it sent a large WebSocket message, and /sub takes none`
}

/** @type {Record<Notice, Warning>} */
export const NOTICES = {
  'no-delimiter': ({ who, size }) =>
    `${who} has sent ${size} and no line end, so it is all one line; if its lines end in CR or NUL, add ?delimiter=cr or nul to its address, or set --delimiter cr or nul`,
  backpressure: ({ who, size, policy }) =>
    `publishers are being paused for ${who}, which is ${size} behind and ${policy === 'wait' ? 'is a wait subscriber' : 'no other subscriber keeps up'}; ?slow-subscriber=skip on its address would let them go on`
}

/** @param {'allow' | 'token-file'} lock @param {Incident} incident @param {Config} config */
function lockOf (lock, { role, endpoint }, { endpoints }) {
  const isOwn = endpoints.some(({ name, keys }) => name === endpoint && keys?.includes(lock))
  return isOwn ? `its address's ?${lock}` : `--${role === 'publisher' ? 'pub' : 'sub'}-${lock}`
}
