/**
 * @import { Flag } from '../options/endpoint.js'
 * @import { Open } from './index.js'
 */

/**
 * @typedef {object} Scheme
 * @property {Partial<Record<Flag, () => Promise<Open>>>} flags those that take it, each with its transport, which is
 *   loaded only when an address needs it
 * @property {'port' | 'path' | 'none'} place what follows the scheme
 * @property {string} [example] if not `scheme://`
 * @property {boolean} [isSecure]
 * @property {boolean} [isDatagram]
 */

const listen = async () => (await import('./socket/listen.js')).open
const dial = async () => (await import('./socket/dial.js')).open
const receive = async () => (await import('./udp/receive.js')).open
const send = async () => (await import('./udp/send.js')).open
const stdin = async () => (await import('./stdio.js')).openInput
const stdout = async () => (await import('./stdio.js')).openOutput
const http = async () => (await import('./http/index.js')).open

const SOCKET = { pub: listen, sub: listen, from: dial, to: dial }

/** @type {Map<string, Scheme>} every kind of address */
export const SCHEMES = new Map([
  ['tcp', { flags: SOCKET, place: 'port' }],
  ['tls', { flags: SOCKET, place: 'port', isSecure: true }],
  ['unix', { flags: SOCKET, place: 'path', example: 'unix:/path' }],
  ['udp', { flags: { pub: receive, to: send }, place: 'port', isDatagram: true }],
  ['stdio', { flags: { pub: stdin, from: stdin, sub: stdout, to: stdout }, place: 'none', example: '-' }],
  ['http', { flags: { http }, place: 'port' }],
  ['https', { flags: { http }, place: 'port', isSecure: true }]
])
