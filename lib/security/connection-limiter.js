/**
 * @import { CloseReason, Role } from '../public.js'
 * @import { Client } from './client.js'
 */
import { networkOf, whenEnded } from '../network.js'
import { ClientsByIp } from './clients-by-ip.js'
import { Descriptors } from './descriptors.js'

// This many more can wait beyond the limits, until it is known who they are and what they want.
const MOST_WAITING = 16

/** @typedef {{ reason: CloseReason, cause: string }} Shortage */

/** Publishers and readers that share a limit. Publishers can always have half of it, and give up only what they hold beyond that. */
class Pool {
  /** @type {ClientsByIp<Client>} */
  publishers = new ClientsByIp()
  /** @type {ClientsByIp<Client>} */
  readers = new ClientsByIp()

  get size () {
    return this.publishers.size + this.readers.size
  }

  /** @param {Role | 'client'} role */
  sideOf (role) {
    return role === 'publisher' ? this.publishers : this.readers
  }

  /** @param {Role} role @param {string} key of the newcomer's IP address */
  victimFor (role, key) {
    const { publishers, readers } = this
    const own = this.sideOf(role)
    if (role === 'publisher' && publishers.size < readers.size) return readers.victim(-1)
    const group = publishers.size > readers.size + 1 && publishers.most > readers.most ? publishers : own
    return group.victim(own.heldBy(key)) ?? own.halfClosedOf(key)
  }
}

/**
 * Shares out the room for connections. When there is none, a newcomer waits while it makes its handshake, and can ask
 * for `/healthz` and `/metrics` meanwhile. Room is taken from another for it once it has passed every lock, or sooner
 * if no descriptor is left for it to wait with.
 */
export class ConnectionLimiter {
  descriptors = new Descriptors()
  limit = Infinity

  /** Its readers include the HTTP clients that have yet to ask for anything. */
  #all = new Pool()
  /** @type {ClientsByIp<Client>} */
  #waiting = new ClientsByIp()
  /** @type {WeakMap<Client['current'], Pool>} those that have passed the locks, for each of our addresses */
  #admitted = new WeakMap()
  #reserved = 0

  /** @param {Client} client has just connected @returns {Shortage | undefined} if it cannot even wait */
  enter (client) {
    const { room } = this.descriptors
    const mustWait = room !== 'plenty' || this.#isFull
    if (room === 'none' || (mustWait && this.#waiting.size >= MOST_WAITING)) {
      const shortage = this.#shortage()
      // Only the lowest free descriptor is probed, so admitted clients can end up using those reserved for handshakes.
      // If so, evict one of them.
      const isCramped = room === 'none' && this.#waiting.size < this.descriptors.forWaiting - 1
      const victim = (isCramped ? this.#all.readers.victim(0) ?? this.#all.publishers.victim(1) : undefined) ?? this.#waiting.oldest()
      if (!victim) return shortage
      const reason = this.#waiting.has(victim) ? shortage.reason : 'evicted'
      this.#remove(victim)
      victim.expel(reason, shortage.cause)
    }
    ;(mustWait ? this.#waiting : this.#all.sideOf(client.endpoint.role)).add(client, networkOf(client.address))
    client.plain.on('close', () => this.#remove(client))
  }

  /** @param {Client} client whose PROXY header has given its real address */
  updateAddress (client) {
    const group = this.#groupsFor(client).find((group) => group?.has(client))
    group?.delete(client)
    group?.add(client, networkOf(client.address))
  }

  /** @param {Client} client has passed the locks @param {Role} role @returns {Shortage | undefined} if there is no room for it */
  takeSlot (client, role) {
    const admitted = this.#admitted.get(client.current) ?? new Pool()
    this.#admitted.set(client.current, admitted)
    if (admitted.publishers.has(client) || admitted.readers.has(client) || client.plain.destroyed) return undefined

    const key = networkOf(client.address)
    const need = this.#needOf(client, role, key, admitted)
    if (need) {
      if (!need.victim) return need
      this.#remove(need.victim)
      need.victim.expel('evicted', need.cause)
    }

    this.#remove(client)
    const groups = [admitted.sideOf(role), this.#all.sideOf(role)]
    for (const group of groups) group.add(client, key)
    // A publisher that has closed is only waiting for its last lines to find room.
    if (role === 'subscriber') whenEnded(client.socket, () => groups.forEach((group) => group.noteHalfClosed(client)))
  }

  /** @returns {() => void} releases the slot, which until then counts as a connection */
  reserveSlot () {
    this.#reserved++
    return () => { this.#reserved-- }
  }

  get #isFull () {
    return this.#all.size + this.#reserved >= this.limit
  }

  /**
   * @param {Client} client
   * @param {Role} role
   * @param {string} key
   * @param {Pool} admitted
   * @returns {Shortage & { victim?: Client } | undefined}
   */
  #needOf (client, role, key, admitted) {
    const { maxPerIp = Infinity, ownMaxConnections = Infinity } = client.endpoint
    // Clients that are still in their handshake count only towards the server's own limit.
    const held = admitted.publishers.heldBy(key) + admitted.readers.heldBy(key)
    if (held >= maxPerIp) return { reason: 'max-connections', cause: `?max-per-ip=${maxPerIp} is reached`, victim: admitted.readers.halfClosedOf(key) }
    if (admitted.size >= ownMaxConnections) {
      return { reason: 'max-connections', cause: `?max-connections=${ownMaxConnections} is reached`, victim: admitted.victimFor(role, key) }
    }
    if (this.#waiting.has(client) && (this.#isFull || this.descriptors.room !== 'plenty')) return { ...this.#shortage(), victim: this.#all.victimFor(role, key) }
  }

  /** @returns {Shortage} */
  #shortage () {
    return this.#isFull ? { reason: 'max-connections', cause: `--max-connections ${this.limit} is reached` } : { reason: 'no-descriptors', cause: this.descriptors.shortage }
  }

  /** @param {Client} client */
  #remove (client) {
    for (const group of this.#groupsFor(client)) group?.delete(client)
  }

  /** @param {Client} client */
  #groupsFor ({ current }) {
    const admitted = this.#admitted.get(current)
    return [this.#waiting, this.#all.publishers, this.#all.readers, admitted?.publishers, admitted?.readers]
  }
}
