/**
 * @import { IncomingMessage, ServerResponse } from 'node:http'
 * @import { Role } from '../public.js'
 * @import { Filter } from './client-filter.js'
 */

/**
 * What the server that took a request knows of it.
 * @typedef {object} RequestContext
 * @property {string} target its path and query, without any base
 * @property {string} peer
 * @property {string | undefined} address the client's
 * @property {string | undefined} host the local address that it came to
 * @property {string} scheme
 */

/** @typedef {{ url: URL, peer: string, filter?: Filter, isOperator: boolean }} Visit a request that has passed access control */
/** @typedef {(request: IncomingMessage, response: ServerResponse, visit: Visit) => unknown} Handler */
/** @typedef {(request: IncomingMessage, head: Buffer, visit: Visit) => void} Upgrader */

/**
 * @typedef {object} Route
 * @property {Role} [role] whose access control applies
 * @property {'subscribes' | 'publishes'} [needs] it is off unless its address does this
 * @property {boolean} [takesFilter] a client may add its own `?match` and `?exclude`
 * @property {boolean} [isRetried] its clients try again after a lost connection, but never after an error status
 * @property {Handler} [get]
 * @property {Handler} [post]
 * @property {Upgrader} [upgrade]
 * @property {() => void} [reconfigure] its address has new settings
 * @property {() => Promise<unknown>} [stop] at shutdown, before its publishers are closed
 */

export {}
