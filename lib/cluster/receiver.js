/**
 * @import { Counters } from '../core/counters.js'
 * @import { Hub } from '../core/hub.js'
 * @import { Publisher } from '../core/publisher.js'
 */
import { inputPolicy } from '../options/policies.js'
import { Pipeline } from '../pipeline/pipeline.js'
import createSplitter from '../splitters/optimized.js'
import { decodeMessage } from './message.js'

// Each restart of a server is a new origin. Past this many, the one heard from longest ago is forgotten.
const MOST_ORIGINS = 1024

/** Turns the messages of other servers into lines of our feed, and notices what is missing. */
export class ClusterReceiver {
  /** @type {Map<string, { publisher: Publisher, next: number }>} */
  #origins = new Map()
  #input
  #counters
  #ownOrigin
  #delimiter
  #isStopped = false

  /**
   * @param {Hub} hub
   * @param {Counters} counters
   * @param {string} ownOrigin
   * @param {{ delimiter: number, maxLine: number, minSubscribers: number }} settings
   */
  constructor (hub, counters, ownOrigin, { delimiter, maxLine, minSubscribers }) {
    // The other server has run its own splitter. This one only puts long lines together again.
    const steps = { createSplitter, maxLine, stages: [] }
    this.#input = hub.input({
      policy: inputPolicy({ whenFull: 'drop', minSubscribers }),
      createPipeline: (publisher, feed) => new Pipeline(publisher, feed, () => steps, counters)
    })
    this.#counters = counters
    this.#ownOrigin = ownOrigin
    this.#delimiter = delimiter
  }

  stop () {
    this.#isStopped = true
  }

  /** @param {Buffer} data */
  receive (data) {
    if (this.#isStopped) return
    const message = decodeMessage(data)
    if ('fault' in message) return this.#ignore(data, message.fault)
    const { origin, sequence, delimiter, continuesLine, bytes } = message
    if (origin === this.#ownOrigin) return
    if (delimiter !== this.#delimiter) return this.#ignore(data, 'its server has another --delimiter')

    const known = this.#origins.get(origin)
    // A message that was overtaken, as when its server changed NATS nodes, has been counted as a gap already.
    if (known && sequence < known.next) return
    const publisher = known?.publisher ?? this.#createPublisher(origin)
    if (sequence !== known?.next) publisher.lose('cluster-gap', known ? sequence - known.next : 0, continuesLine)

    this.#origins.delete(origin)
    this.#origins.set(origin, { publisher, next: sequence + bytes.length })
    publisher.write(bytes)
  }

  /** @param {string} origin */
  #createPublisher (origin) {
    if (this.#origins.size === MOST_ORIGINS) {
      const [[oldest, { publisher }]] = this.#origins
      this.#origins.delete(oldest)
      publisher.close('ended')
    }
    return this.#input.join(`server ${origin}`, {})
  }

  /** @param {Buffer} data @param {string} cause */
  #ignore (data, cause) {
    this.#counters.drop('cluster-foreign', { role: 'publisher', peer: 'NATS', bytes: data.length, cause })
  }
}
