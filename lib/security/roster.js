/**
 * @import { CloseReason, Role } from '../public.js'
 * @import { Client } from './client.js'
 */
import { networkOf } from '../network.js'
import { Crowd } from './crowd.js'
import { Descriptors } from './descriptors.js'

// This many more can wait beyond the limits, until it is known who they are and what they want.
const MOST_WAITING = 16

/** @typedef {{ reason: CloseReason, cause: string }} Shortage */

/**
 * Shares out the room for connections. When there is none, a newcomer waits while it makes its handshake, and can ask
 * for `/healthz` and `/metrics` meanwhile. Only once it has passed every lock is room taken from another for it.
 */
export class Roster {
  descriptors = new Descriptors()
  limit = Infinity

  /** @type {Crowd<Client>} */
  #publishers = new Crowd()
  /** @type {Crowd<Client>} with the HTTP clients that have yet to ask for anything */
  #readers = new Crowd()
  /** @type {Crowd<Client>} */
  #waiting = new Crowd()
  /** @type {WeakMap<Client['current'], Crowd<Client>>} those that have passed the locks, for each of our addresses */
  #seated = new WeakMap()
  #reserved = 0

  /** @param {Client} client has just connected @returns {Shortage | undefined} if it cannot even wait */
  enter (client) {
    const { room } = this.descriptors
    const mustWait = room !== 'plenty' || this.#isFull
    if (room === 'none' || (mustWait && this.#waiting.size >= MOST_WAITING)) {
      const shortage = this.#shortage()
      const oldest = this.#waiting.oldest()
      if (!oldest) return shortage
      this.#remove(oldest)
      oldest.expel(shortage.reason, shortage.cause)
    }
    ;(mustWait ? this.#waiting : this.#sideOf(client.endpoint.role)).add(client, networkOf(client.address))
    client.plain.on('close', () => this.#remove(client))
  }

  /** @param {Client} client has passed the locks @param {Role} role @returns {Shortage | undefined} if there is no room for it */
  seat (client, role) {
    const seated = this.#seated.get(client.current) ?? new Crowd()
    this.#seated.set(client.current, seated)
    if (seated.has(client) || client.plain.destroyed) return undefined

    const key = networkOf(client.address)
    const need = this.#needOf(client, role, key, seated)
    if (need) {
      if (!need.victim) return need
      this.#remove(need.victim)
      need.victim.expel('evicted', need.cause)
    }

    this.#remove(client)
    const crowds = [seated, this.#sideOf(role)]
    for (const crowd of crowds) crowd.add(client, key)
    // A publisher that has closed is only waiting for its last lines to find room.
    if (role === 'subscriber') client.whenHalfClosed(() => crowds.forEach((crowd) => crowd.noteHalfClosed(client)))
  }

  /** @returns {() => void} releases the slot, which until then counts as a connection */
  reserveSlot () {
    this.#reserved++
    return () => { this.#reserved-- }
  }

  get #isFull () {
    return this.#publishers.size + this.#readers.size + this.#reserved >= this.limit
  }

  /** @param {Client} client @param {Role} role @param {string} key @param {Crowd<Client>} seated @returns {Shortage & { victim?: Client } | undefined} */
  #needOf (client, role, key, seated) {
    const { maxPerIp = Infinity, ownMaxConnections = Infinity } = client.endpoint
    const held = seated.heldBy(key)
    if (held >= maxPerIp) return { reason: 'max-connections', cause: `?max-per-ip=${maxPerIp} is reached`, victim: seated.halfClosedOf(key) }
    if (seated.size >= ownMaxConnections) {
      return { reason: 'max-connections', cause: `?max-connections=${ownMaxConnections} is reached`, victim: seated.victim(held) ?? seated.halfClosedOf(key) }
    }
    if (this.#waiting.has(client) && (this.#isFull || this.descriptors.room !== 'plenty')) return { ...this.#shortage(), victim: this.#victimFor(role, key) }
  }

  /** Publishers can always have half of the room, and give up only what they hold beyond that. @param {Role} role @param {string} key */
  #victimFor (role, key) {
    const [publishers, readers, own] = [this.#publishers, this.#readers, this.#sideOf(role)]
    if (role === 'publisher' && publishers.size < readers.size) return readers.victim(-1)
    const crowd = publishers.size > readers.size + 1 && publishers.most > readers.most ? publishers : own
    return crowd.victim(own.heldBy(key)) ?? own.halfClosedOf(key)
  }

  /** @returns {Shortage} */
  #shortage () {
    return this.#isFull ? { reason: 'max-connections', cause: `--max-connections ${this.limit} is reached` } : { reason: 'no-descriptors', cause: this.descriptors.shortage }
  }

  /** @param {Role | 'client'} role */
  #sideOf (role) {
    return role === 'publisher' ? this.#publishers : this.#readers
  }

  /** @param {Client} client */
  #remove (client) {
    for (const crowd of [this.#publishers, this.#readers, this.#waiting, this.#seated.get(client.current)]) crowd?.delete(client)
  }
}
