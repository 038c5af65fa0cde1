/**
 * @import { Socket } from 'node:net'
 * @import { Role } from '../public.js'
 * @import { Counters } from '../core/counters.js'
 * @import { Endpoint } from '../options/endpoint.js'
 * @import { Client } from './client.js'
 * @import { Locks } from './locks.js'
 */
import { closeMember } from './members.js'

/**
 * @typedef {{ current: () => Endpoint, role: Role, peer: string, address?: string, token?: string }} Grant on what
 *   terms a client came in
 */

/** @param {string} peer @param {string} name of its token, if that has one */
export function withName (peer, name) {
  return name ? `${name}@${peer}` : peer
}

/** The clients that are being served, so that a reload can check them against the locks again. */
export class Grants {
  /** @type {Map<Socket, Grant>} */
  #all = new Map()
  #locks
  #counters
  #clientOf

  /**
   * @param {Locks} locks
   * @param {Counters} counters
   * @param {(socket: Socket) => Client | undefined} clientOf none in someone else's server
   */
  constructor (locks, counters, clientOf) {
    this.#locks = locks
    this.#counters = counters
    this.#clientOf = clientOf
  }

  /** @param {Socket} socket @param {Grant} grant @returns {() => void} ends it before its socket has closed */
  add (socket, grant) {
    const end = () => {
      if (this.#all.get(socket) === grant) this.#all.delete(socket)
      socket.off('close', end)
    }
    if (!socket.destroyed) this.#all.set(socket.on('close', end), grant)
    return end
  }

  /**
   * Disconnects those that would no longer be let in. A client certificate is checked only when its client connects.
   * @returns {number} how many
   */
  revoke () {
    let count = 0
    for (const [socket, grant] of this.#all) {
      const client = this.#clientOf(socket)
      const cause = this.#faultOf(grant, client)
      if (!cause) continue
      count++
      this.#all.delete(socket)
      if (client) client.expel('revoked', cause)
      else if (!closeMember(socket, 'revoked', cause)) this.#counters.close('revoked', { role: grant.role, peer: grant.peer, endpoint: grant.current().name, cause })
      socket.destroy()
    }
    return count
  }

  /** @param {Grant} grant @param {Client | undefined} client */
  #faultOf ({ current, role, address, token }, client) {
    const endpoint = current()
    if (endpoint.proxy && client && !this.#locks.isIn(endpoint.proxy, client.plain.remoteAddress)) return 'it did not come through a proxy that is now listed'
    if (!endpoint.path && !this.#locks.allows(endpoint, role, address)) return 'its address is no longer allowed'
    if (this.#locks.checkToken(endpoint, role, token) === undefined) return token ? 'its token has been withdrawn' : 'it now needs a token'
  }
}
