/**
 * @template Client
 * @typedef {{ key: string, all: Set<Client>, halfClosed: Set<Client> }} Group the clients from one address, oldest first
 */

/**
 * Some clients, by the address that they come from. It knows at once which address holds the most.
 * @template Client
 */
export class ClientsByIp {
  /** How many the largest group has. */
  most = 0

  /** @type {Map<Client, Group<Client>>} */
  #groupOf = new Map()
  /** @type {Map<string, Group<Client>>} */
  #groups = new Map()
  /** @type {Set<Group<Client>>[]} */
  #bySize = []

  get size () {
    return this.#groupOf.size
  }

  /** @param {Client} client */
  has (client) {
    return this.#groupOf.has(client)
  }

  /** @param {string} key */
  heldBy (key) {
    return this.#groups.get(key)?.all.size ?? 0
  }

  /** @param {Client} client @param {string} key */
  add (client, key) {
    const group = this.#groups.get(key) ?? { key, all: new Set(), halfClosed: new Set() }
    this.#groups.set(key, group)
    this.#groupOf.set(client, group)
    this.#bySize[group.all.size]?.delete(group)
    const { size } = group.all.add(client)
    ;(this.#bySize[size] ??= new Set()).add(group)
    this.most = Math.max(this.most, size)
  }

  /** @param {Client} client */
  delete (client) {
    const group = this.#groupOf.get(client)
    if (!group) return
    this.#groupOf.delete(client)
    this.#bySize[group.all.size].delete(group)
    group.all.delete(client)
    group.halfClosed.delete(client)
    if (group.all.size === 0) this.#groups.delete(group.key)
    else this.#bySize[group.all.size].add(group)
    if (this.#bySize[this.most].size === 0) this.#bySize.length = this.most--
  }

  /** @param {Client} client */
  noteHalfClosed (client) {
    this.#groupOf.get(client)?.halfClosed.add(client)
  }

  /** @param {string} key @returns {Client | undefined} the one that has been half-closed longest */
  halfClosedOf (key) {
    return firstOf(this.#groups.get(key)?.halfClosed)
  }

  /** @returns {Client | undefined} the oldest of the largest group */
  oldest () {
    return firstOf(firstOf(this.#bySize[this.most])?.all)
  }

  /**
   * A half-closed client may be gone already, so it goes first. A live client is evicted only if its IP address has at
   * least two connections more than the newcomer's.
   * @param {number} held by the address that wants room
   * @returns {Client | undefined} the one to take the room from
   */
  victim (held) {
    const largest = firstOf(this.#bySize[this.most])
    if (!largest || this.most <= held) return undefined
    return firstOf(largest.halfClosed) ?? (this.most > held + 1 ? [...largest.all].at(-1) : undefined)
  }
}

/** @template T @param {Set<T> | undefined} set */
function firstOf (set) {
  return set?.values().next().value
}
