/**
 * @import { Socket, SocketOptions } from 'node:dgram'
 * @import { Endpoint } from '../../options/endpoint.js'
 * @import { LoopGuard } from '../loop-guard.js'
 */
import { createSocket } from 'node:dgram'
import { once } from 'node:events'
import { isMulticast } from '../../network.js'
import { Rejection } from '../reconnect.js'
import { interfaceOf, oneOfEachFamily, typeOf } from './addresses.js'

/**
 * A socket, and where it sends to. It is not connected, or a receiver's absence would make later sends fail.
 * @typedef {{ socket: Socket, address: string, port: number }} Route
 */

/**
 * @param {Endpoint} endpoint
 * @param {string[]} addresses that its host has
 * @param {LoopGuard} loops
 * @returns {Promise<Route>} rejects while there is no way to any of them
 */
export async function openRoute (endpoint, addresses, loops) {
  const port = Number(endpoint.port)
  let failure
  for (const address of oneOfEachFamily(addresses)) {
    const loop = loops.find(endpoint, address)
    if (loop) throw new Rejection(loop)
    try {
      const source = await findSource(endpoint, address)
      const socket = await openSocket(endpoint, address)
      socket.on('close', loops.sendsFrom(source, socket.address().port))
      return { socket, address, port }
    } catch (error) {
      failure ??= error
    }
  }
  throw failure
}

/**
 * Connecting sends nothing, and fails if there is no route. Finding that out by sending would cost lines.
 * @param {Endpoint} endpoint
 * @param {string} address
 * @returns {Promise<string>} the address that datagrams will come from
 */
async function findSource (endpoint, address) {
  const probe = await openSocket(endpoint, address)
  try {
    probe.connect(Number(endpoint.port), address)
    await once(probe, 'connect')
    return probe.address().address
  } finally {
    probe.close()
  }
}

/** @param {Endpoint} endpoint @param {string} address */
async function openSocket (endpoint, address) {
  const socket = createSocket({ type: typeOf(address), lookup: skipLookup })
  try {
    const listening = once(socket, 'listening')
    socket.bind()
    await listening
    socket.setBroadcast(true)
    const networkInterface = isMulticast(address) && interfaceOf(endpoint, address)
    if (networkInterface) socket.setMulticastInterface(networkInterface)
    if (endpoint.ttl) socket[isMulticast(address) ? 'setMulticastTTL' : 'setTTL'](endpoint.ttl)
  } catch (error) {
    socket.close()
    throw error
  }
  // These are errors of receiving, which a sender does not do.
  return socket.on('error', () => {})
}

/**
 * Node would pass the address of each datagram through `dns.lookup`, which takes a tick.
 * @type {NonNullable<SocketOptions['lookup']>}
 */
function skipLookup (ip, family, callback) {
  callback(null, ip, Number(family))
}
