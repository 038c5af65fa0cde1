import { randomInt } from 'node:crypto'

// A record is a row of numbers: these, and then its owner's.
const [HASH, OLDER, START, LENGTH, UNTIL, OWN] = [0, 1, 2, 3, 4, 5]
const UNCHAINED = -1
const KEY_BYTES_PER_RECORD = 64

// So that nobody can choose keys that share a bucket.
const SEED = randomInt(2 ** 31)

/**
 * @param {DataView} bytes
 * @param {number} start
 * @param {number} end
 */
export function hashOf (bytes, start, end) {
  let hash = SEED ^ (end - start)
  for (; start + 4 <= end; start += 4) hash = mix(hash ^ bytes.getInt32(start, true))
  for (; start < end; start++) hash = mix(hash ^ bytes.getUint8(start))
  return hash ^ (hash >>> 16)
}

/** @param {number} word */
function mix (word) {
  word = Math.imul(word, 0x85ebca6b)
  return Math.imul(word ^ (word >>> 15), 0xc2b2ae35)
}

/** @param {Uint8Array} bytes */
export function viewOf (bytes) {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length)
}

/**
 * A hash table from bytes to a few numbers, whose records leave in the order in which they came. It is all typed
 * arrays: with a Map of strings, most of the time goes to the garbage collector.
 *
 * Records are numbered from 1, and 0 means none. A bucket is a chain from newer to older records, which ends at the
 * first one that has left.
 */
export class RingTable {
  /** The records in it are those from `oldest` up to, but not including, `next`. */
  oldest = 1
  next = 1

  #width
  #rows
  #buckets
  #keys
  #keysLength
  /** Where the next key goes. It only grows, and is taken modulo the ring's length. */
  #keysEnd = 0

  /**
   * @param {number} capacity in records; a power of two
   * @param {number} fields numbers that the owner keeps in each
   */
  constructor (capacity, fields) {
    this.capacity = capacity
    this.#width = OWN + fields
    this.#rows = new Float64Array(capacity * this.#width)
    this.#buckets = new Float64Array(capacity)
    this.#keysLength = capacity * KEY_BYTES_PER_RECORD
    this.#keys = viewOf(new Uint8Array(this.#keysLength))
  }

  /**
   * @param {number} record
   * @param {number} field
   */
  get (record, field) {
    return this.#rows[this.#rowOf(record) + OWN + field]
  }

  /**
   * @param {number} record
   * @param {number} field
   * @param {number} value
   */
  set (record, field, value) {
    this.#rows[this.#rowOf(record) + OWN + field] = value
  }

  /** @param {number} now */
  hasExpired (now) {
    return this.oldest < this.next && this.#rows[this.#rowOf(this.oldest) + UNTIL] <= now
  }

  /**
   * @param {number} records
   * @param {number} bytes of their keys
   */
  hasRoom (records, bytes) {
    const used = this.oldest < this.next ? this.#keysEnd - this.#rows[this.#rowOf(this.oldest) + START] : 0
    // A key is never cut at the end of the ring, which can waste as much again.
    return this.next - this.oldest + records <= this.capacity && used + 2 * bytes <= this.#keysLength
  }

  /**
   * @param {number} hash
   * @param {DataView} bytes
   * @param {number} start
   * @param {number} end
   * @returns {number} the newest record with this key
   */
  find (hash, bytes, start, end) {
    let record = this.#buckets[hash & (this.capacity - 1)]
    for (; record >= this.oldest; record = this.#rows[this.#rowOf(record) + OLDER]) {
      const row = this.#rowOf(record)
      if (this.#rows[row + HASH] === hash && this.#hasKey(row, bytes, start, end)) return record
    }
    return 0
  }

  /**
   * @param {number} record
   * @returns {number} the newest record with its key, if that is another
   */
  successorOf (record) {
    const row = this.#rowOf(record)
    if (this.#rows[row + OLDER] !== UNCHAINED) return 0
    const start = this.#startOf(row)
    return this.find(this.#rows[row + HASH], this.#keys, start, start + this.#rows[row + LENGTH])
  }

  /**
   * There must be room. The owner sets all its fields.
   * @param {number} hash
   * @param {DataView} bytes
   * @param {number} start
   * @param {number} end
   * @param {number} until when it expires
   * @param {number} hidden what `find` gives for this key
   */
  add (hash, bytes, start, end, until, hidden) {
    const rows = this.#rows
    const keys = this.#keys
    const bucket = hash & (this.capacity - 1)
    const row = this.#rowOf(this.next)
    const space = this.#keysLength - (this.#keysEnd & (this.#keysLength - 1))
    if (end - start > space) this.#keysEnd += space

    rows[row + HASH] = hash
    rows[row + OLDER] = this.#buckets[bucket]
    rows[row + START] = this.#keysEnd
    rows[row + LENGTH] = end - start
    rows[row + UNTIL] = until
    this.#keysEnd += end - start
    let at = this.#startOf(row)
    for (; start + 4 <= end; start += 4, at += 4) keys.setInt32(at, bytes.getInt32(start, true), true)
    while (start < end) keys.setUint8(at++, bytes.getUint8(start++))
    if (hidden) this.#unchain(hidden, row)
    return (this.#buckets[bucket] = this.next++)
  }

  /** @returns {RingTable} of twice the capacity, with the same records under new numbers */
  doubled () {
    const larger = new RingTable(2 * this.capacity, this.#width - OWN)
    for (let record = this.oldest; record < this.next; record++) {
      const row = this.#rowOf(record)
      const hash = this.#rows[row + HASH]
      const start = this.#startOf(row)
      const end = start + this.#rows[row + LENGTH]
      const copy = larger.add(hash, this.#keys, start, end, this.#rows[row + UNTIL], larger.find(hash, this.#keys, start, end))
      for (let field = 0; field < this.#width - OWN; field++) larger.set(copy, field, this.get(record, field))
    }
    return larger
  }

  /**
   * Or a key that comes often would make its chain long.
   * @param {number} record
   * @param {number} row of a newer one in its chain
   */
  #unchain (record, row) {
    while (this.#rows[row + OLDER] !== record) row = this.#rowOf(this.#rows[row + OLDER])
    this.#rows[row + OLDER] = this.#rows[this.#rowOf(record) + OLDER]
    this.#rows[this.#rowOf(record) + OLDER] = UNCHAINED
  }

  /**
   * @param {number} row
   * @param {DataView} bytes
   * @param {number} start
   * @param {number} end
   */
  #hasKey (row, bytes, start, end) {
    if (this.#rows[row + LENGTH] !== end - start) return false
    const keys = this.#keys
    let at = this.#startOf(row)
    for (; start + 4 <= end && keys.getInt32(at, true) === bytes.getInt32(start, true); start += 4) at += 4
    for (; start < end && keys.getUint8(at) === bytes.getUint8(start); start++) at++
    return start === end
  }

  /** @param {number} record */
  #rowOf (record) {
    return (record & (this.capacity - 1)) * this.#width
  }

  /** @param {number} row */
  #startOf (row) {
    return this.#rows[row + START] & (this.#keysLength - 1)
  }
}
