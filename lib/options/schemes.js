/** @typedef {'pub' | 'sub' | 'from' | 'to' | 'http'} Flag */

/**
 * @typedef {object} Scheme
 * @property {Partial<Record<Flag, string>>} flags those that take it, each with the file in `lib` that serves it. That
 *   is loaded only when an address needs it.
 * @property {'port' | 'path' | 'none'} place what follows the scheme
 * @property {string} [example] if not `scheme://`
 * @property {boolean} [isInternal] no address names it
 * @property {boolean} [isSecure]
 * @property {boolean} [isDatagram]
 * @property {boolean} [cannotPause] its sources send whether or not they are read
 */

const SOCKET = {
  pub: 'transports/socket/listen.js',
  sub: 'transports/socket/listen.js',
  from: 'transports/socket/source.js',
  to: 'transports/socket/dialler.js'
}
const UDP = { pub: 'transports/udp/receive.js', to: 'transports/udp/send.js' }
const SERIAL = { from: 'transports/serial/index.js', to: 'transports/serial/index.js' }
const STDIO = { pub: 'transports/stdin.js', from: 'transports/stdin.js', sub: 'transports/stdout.js', to: 'transports/stdout.js' }

/** @type {Map<string, Scheme>} every kind of address */
export const SCHEMES = new Map([
  ['tcp', { flags: SOCKET, place: 'port' }],
  ['tls', { flags: SOCKET, place: 'port', isSecure: true }],
  ['unix', { flags: SOCKET, place: 'path', example: 'unix:/path' }],
  ['udp', { flags: UDP, place: 'port', isDatagram: true, cannotPause: true }],
  ['serial', { flags: SERIAL, place: 'path', example: 'serial:/dev/ttyUSB0', cannotPause: true }],
  ['file', { flags: { to: 'transports/file/dialler.js' }, place: 'path', example: 'file:/path' }],
  ['stdio', { flags: STDIO, place: 'none', example: '-' }],
  ['http', { flags: { http: 'http/index.js' }, place: 'port' }],
  ['https', { flags: { http: 'http/index.js' }, place: 'port', isSecure: true }],
  ['mounted', { flags: { http: 'http/mount.js' }, place: 'none', isInternal: true }],
  ['process', { flags: {}, place: 'none', isInternal: true }]
])
