/**
 * @import { Addresses, CreateSplitter, Link, Stats } from '../public.js'
 * @import { Hub } from '../core/hub.js'
 * @import { Journal } from '../log/log.js'
 * @import { Endpoint } from '../options/endpoint.js'
 * @import { Config } from '../options/table.js'
 * @import { Gate } from '../security/gate.js'
 */
import { isDialled } from '../options/endpoint.js'

/**
 * What the server gives each transport.
 * @typedef {object} Context
 * @property {Config} config
 * @property {Hub} hub
 * @property {Gate} gate
 * @property {Journal} journal
 * @property {Link[]} links
 * @property {CreateSplitter} createSplitter
 * @property {Addresses} addresses filled in once all is bound
 * @property {() => Stats} stats
 * @property {(failure?: Error) => void} finish closes the server once every subscriber has everything
 * @property {(failure?: Error) => void} stop closes the server, as a signal does
 */

/**
 * An open transport. One that listens has set its endpoint's `host` and `port` to those that it was given.
 * @typedef {object} Transport
 * @property {() => void} [start] all the others are open too
 * @property {() => void} [stop] takes no new clients or lines
 * @property {() => void | Promise<unknown>} [close] the subscribers are gone; lets go of the rest
 */

/**
 * Loads a transport only when an address needs it.
 * @param {Endpoint} endpoint
 * @param {Context} context
 * @returns {Promise<Transport>}
 */
export async function openTransport (endpoint, context) {
  return (await moduleFor(endpoint)).open(endpoint, context)
}

/** @param {Endpoint} endpoint */
function moduleFor (endpoint) {
  if (endpoint.flag === 'http') return import('./http/index.js')
  if (endpoint.scheme === 'stdio') return import('./stdio.js')
  if (endpoint.scheme === 'udp') return import('./udp.js')
  return isDialled(endpoint) ? import('./socket/dial.js') : import('./socket/listen.js')
}
