/**
 * @import { Flag } from '../options/endpoint.js'
 * @import { Transport } from './index.js'
 */

/**
 * @typedef {object} Scheme
 * @property {Partial<Record<Flag, () => Promise<Transport>>>} flags those that take it, each with its transport, which is
 *   loaded only when an address needs it
 * @property {'port' | 'path' | 'none'} place what follows the scheme
 * @property {string} [example] if not `scheme://`
 * @property {boolean} [isInternal] no address names it
 * @property {boolean} [isSecure]
 * @property {boolean} [isDatagram]
 */

const listen = () => import('./socket/listen.js')
const dial = () => import('./socket/dial.js')
const receive = () => import('./udp/receive.js')
const send = () => import('./udp/send.js')
const stdin = () => import('./stdin.js')
const stdout = () => import('./stdout.js')
const file = () => import('./file.js')
const serial = () => import('./serial.js')
const mounted = () => import('../http/mount.js')
const http = () => import('../http/index.js')

const SOCKET = { pub: listen, sub: listen, from: dial, to: dial }

/** @type {Map<string, Scheme>} every kind of address */
export const SCHEMES = new Map([
  ['tcp', { flags: SOCKET, place: 'port' }],
  ['tls', { flags: SOCKET, place: 'port', isSecure: true }],
  ['unix', { flags: SOCKET, place: 'path', example: 'unix:/path' }],
  ['udp', { flags: { pub: receive, to: send }, place: 'port', isDatagram: true }],
  ['serial', { flags: { from: serial, to: serial }, place: 'path', example: 'serial:/dev/ttyUSB0' }],
  ['file', { flags: { to: file }, place: 'path', example: 'file:/path' }],
  ['stdio', { flags: { pub: stdin, from: stdin, sub: stdout, to: stdout }, place: 'none', example: '-' }],
  ['http', { flags: { http }, place: 'port' }],
  ['https', { flags: { http }, place: 'port', isSecure: true }],
  ['mounted', { flags: { http: mounted }, place: 'none', isInternal: true }],
  ['process', { flags: {}, place: 'none', isInternal: true }]
])
