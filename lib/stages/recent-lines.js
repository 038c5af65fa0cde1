import { hashOf, RingTable, viewOf } from './ring-table.js'

// In records. At its largest the table takes 72 MiB, of which 32 are for the text of lines.
const SMALLEST = 2 ** 8
const LARGEST = 2 ** 19

// The copies of a line that enter the feed are numbered from 1, and each has a record. NUMBER is the copy's, and those
// up to FORGOTTEN have left the table. All share an ID, and FIRST_SOURCE sent the first.
const [NUMBER, FORGOTTEN, ID, FIRST_SOURCE, FIELDS] = [0, 1, 2, 3, 4]

// Another kind of record, with no ID, has the NUMBER of the copies that one source has sent. Its key is the line's ID
// and the source, and then a byte that ends no line.
const TALLY_LENGTH = 17
const TALLY = viewOf(Buffer.alloc(TALLY_LENGTH, 0xff))

/** Which lines have entered the feed lately, how often, and how many of those copies each source has sent. */
export class RecentLines {
  #table = new RingTable(SMALLEST, FIELDS)
  #lastId = 0
  #onFull
  #largest

  /**
   * @param {() => void} onFull a line was forgotten before its time
   * @param {number} [largest] records
   */
  constructor (onFull, largest = LARGEST) {
    this.#onFull = onFull
    this.#largest = largest
  }

  /** @param {number} now */
  expire (now) {
    while (this.#table.hasExpired(now)) this.#forgetOldest()
  }

  /**
   * @param {number} source
   * @param {DataView} bytes
   * @param {number} start
   * @param {number} end after the line's delimiter
   * @param {number} until when to forget it
   * @returns {boolean} whether it is to enter the feed
   */
  admit (source, bytes, start, end, until) {
    if (!this.#makeRoom(end - start + TALLY_LENGTH)) return true
    const table = this.#table
    const hash = hashOf(bytes, start, end)
    const last = table.find(hash, bytes, start, end)
    if (!last) {
      this.#describe(table.add(hash, bytes, start, end, until, 0), 1, 0, ++this.#lastId, source)
      return true
    }

    const id = table.get(last, ID)
    TALLY.setFloat64(0, id)
    TALLY.setFloat64(8, source)
    const tallyHash = hashOf(TALLY, 0, TALLY_LENGTH)
    const tally = table.find(tallyHash, TALLY, 0, TALLY_LENGTH)
    const firstSource = table.get(last, FIRST_SOURCE)
    const forgotten = table.get(last, FORGOTTEN)
    const sent = tally ? table.get(tally, NUMBER) : Number(source === firstSource)
    const number = Math.max(sent, forgotten) + 1

    const isNew = number > table.get(last, NUMBER)
    if (isNew) this.#describe(table.add(hash, bytes, start, end, until, last), number, forgotten, id, firstSource)
    // After the copies that it counts, so that it outlasts them.
    this.#describe(table.add(tallyHash, TALLY, 0, TALLY_LENGTH, until, tally), number, 0, 0, 0)
    return isNew
  }

  /**
   * @param {number} record
   * @param {number} number
   * @param {number} forgotten
   * @param {number} id
   * @param {number} firstSource
   */
  #describe (record, number, forgotten, id, firstSource) {
    this.#table.set(record, NUMBER, number)
    this.#table.set(record, FORGOTTEN, forgotten)
    this.#table.set(record, ID, id)
    this.#table.set(record, FIRST_SOURCE, firstSource)
  }

  /**
   * @param {number} bytes of a copy's key and a tally's
   * @returns {boolean} false for a line too long for any table
   */
  #makeRoom (bytes) {
    while (!this.#table.hasRoom(2, bytes)) {
      if (this.#table.capacity < this.#largest) {
        this.#table = this.#table.doubled()
        continue
      }
      this.#onFull()
      if (this.#table.oldest === this.#table.next) return false
      this.#forgetOldest()
    }
    return true
  }

  #forgetOldest () {
    const table = this.#table
    const { oldest } = table
    const last = table.get(oldest, ID) && table.successorOf(oldest)
    if (last) table.set(last, FORGOTTEN, table.get(oldest, NUMBER))
    table.oldest++
  }
}
