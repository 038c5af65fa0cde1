/**
 * @import { Endpoint } from '../options/endpoint.js'
 * @import { Context, Transport } from './index.js'
 */
import { receive } from './udp/receive.js'
import { send } from './udp/send.js'

/** @type {WeakMap<Context, Set<number>>} the ports that each server sends from, by which it knows its own broadcasts */
const sendingPorts = new WeakMap()

/**
 * `--pub` and `--to` on UDP.
 * @param {Endpoint} endpoint
 * @param {Context} context
 * @returns {Promise<Transport>}
 */
export function open (endpoint, context) {
  const ownPorts = sendingPorts.get(context) ?? new Set()
  sendingPorts.set(context, ownPorts)
  return endpoint.flag === 'pub' ? receive(endpoint, context, ownPorts) : send(endpoint, context, ownPorts)
}
