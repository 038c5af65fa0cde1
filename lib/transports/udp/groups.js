// Once any socket has joined a group, Linux gives the group's datagrams to every wildcard socket on their port, so they
// would be published twice. Node cannot turn that off, nor tell where a datagram was sent to. But a socket that joins
// the group for one sender hears no other, and no sender can have a group's address.
/** @import { Socket } from 'node:dgram' */

/** @typedef {{ port: number, group: string, networkInterface?: string }} Membership */

/** Keeps the groups that a server has joined away from its wildcard listeners. */
export class Groups {
  /** @type {Set<Membership>} */
  #memberships = new Set()
  /** @type {Map<Socket, number>} with their ports */
  #wildcards = new Map()
  #onFailure

  /** @param {(group: string, error: unknown) => void} onFailure */
  constructor (onFailure) {
    this.#onFailure = onFailure
  }

  /** @param {Socket} socket @param {number} port */
  addWildcard (socket, port) {
    if (process.platform !== 'linux') return
    this.#wildcards.set(socket.on('close', () => this.#wildcards.delete(socket)), port)
    for (const membership of this.#memberships) this.#mute(socket, membership)
  }

  /** @param {Socket} member for as long as it is open @param {Membership} membership */
  join (member, membership) {
    const { group, networkInterface } = membership
    member.addMembership(group, networkInterface)
    this.#memberships.add(membership)
    for (const socket of this.#wildcards.keys()) this.#mute(socket, membership)

    member.on('close', () => {
      this.#memberships.delete(membership)
      for (const [socket, port] of this.#wildcards) {
        try {
          if (port === membership.port) socket.dropSourceSpecificMembership(group, group, networkInterface)
        } catch {
          // The interface has gone, or the socket is closing too.
          continue
        }
        // Another address may be in the same group.
        for (const other of this.#memberships) this.#mute(socket, other)
      }
    })
  }

  /** @param {Socket} socket @param {Membership} membership */
  #mute (socket, { port, group, networkInterface }) {
    if (this.#wildcards.get(socket) !== port) return
    try {
      if (socket.address().family === 'IPv6' || !group.includes(':')) socket.addSourceSpecificMembership(group, group, networkInterface)
    } catch (/** @type {any} */ error) {
      // It is muted already, or is closing.
      if (!/^(EADDRNOTAVAIL|EADDRINUSE|ERR_SOCKET_DGRAM_NOT_RUNNING)$/.test(error.code)) this.#onFailure(group, error)
    }
  }
}
