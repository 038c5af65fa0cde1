/**
 * @import { Counters } from '../core/counters.js'
 * @import { Feed } from '../core/feed.js'
 * @import { Pacer } from '../core/pacer.js'
 * @import { Log } from '../log/log.js'
 * @import { Segments } from './segments.js'
 */
import { messagesOf } from '../core/lines.js'
import { systemCauseOf } from '../files.js'
import { sinkPolicy } from '../options/policies.js'

// A file is deleted whole, so it covers this share of the store's size and of its age.
const SEGMENT_SHARE = 1 / 16
const LARGEST_SEGMENT = 128 * 1024 * 1024

const MOST_BUFFERS = 64
const RETRY_INTERVAL = 1000
const CHECK_INTERVAL = 100
const PEER = 'the store'

/** @typedef {{ size: number, age?: number }} Bounds bytes and milliseconds */

/**
 * Appends the feed to the store's files, and deletes the oldest. It reads the feed's pages where they are, and the feed
 * keeps them until they are written, so every line is always in memory or on disk.
 */
export class Writer {
  policy = sinkPolicy('wait')
  /** @type {string | undefined} why lines are not being stored */
  failure

  #feed
  #pacer
  #segments
  #bounds
  #services
  /** @type {Promise<void> | undefined} */
  #working
  #retryAt = 0
  #checkAt = 0

  /**
   * @param {{ feed: Feed, pacer: Pacer }} core
   * @param {Segments} segments
   * @param {Bounds} bounds
   * @param {{ counters: Counters, log: Log }} services
   */
  constructor ({ feed, pacer }, segments, bounds, services) {
    /** All before this has been written, or counted as lost. */
    this.position = feed.backlog.end
    this.segmentSize = Math.min(Math.ceil(bounds.size * SEGMENT_SHARE), LARGEST_SEGMENT)
    this.#feed = feed
    this.#pacer = pacer
    this.#segments = segments
    this.#bounds = bounds
    this.#services = services
    feed.cursors.add(this)
  }

  get lag () {
    return this.#feed.backlog.end - this.position
  }

  oldest () {
    return this.position
  }

  catchUp () {
    if (this.lag > 0) this.#working ??= this.#work()
    this.#pacer.setAwaited(this, this.lag > this.#feed.limits.behindAt)
  }

  /** Resolves once all that is in the feed now has been written, or counted as lost. */
  async settle () {
    for (const { end } = this.#feed.backlog; this.position < end;) await (this.#working ??= this.#work())
  }

  /** Deletes what is too old, and tries a failed disk again, though no lines come. */
  maintain () {
    if (this.#bounds.age || this.failure) this.#working ??= this.#work()
  }

  async close () {
    this.#feed.cursors.delete(this)
    await this.#working
  }

  cutIfStalled () {}

  reportBackpressure () {
    const incident = { role: /** @type {const} */ ('subscriber'), peer: PEER, bytes: this.lag }
    this.#services.log.warn('slow store', { reason: 'backpressure', incident, describe: () => 'publishers are being paused for --store, whose disk is slower than the feed' })
  }

  async #work () {
    try {
      // Not within the flush that has called it.
      await undefined
      if (performance.now() < this.#retryAt) this.#lose()
      else await this.#write()
    } catch (error) {
      this.failure = systemCauseOf(error)
      this.#retryAt = performance.now() + RETRY_INTERVAL
      this.#lose()
    }
    this.#working = undefined
    this.#feed.flushSoon()
    if (this.#feed.cursors.has(this)) this.catchUp()
  }

  async #write () {
    const segments = this.#segments
    const { size, age = Infinity } = this.#bounds
    if (performance.now() > this.#checkAt) await this.#checkFile()
    const { current } = segments
    const isDue = current && current.size > 0 && (current.size >= this.segmentSize || current.age > age * SEGMENT_SHARE)
    if (!current || isDue || segments.end !== this.position) await segments.begin(this.position)

    const buffers = this.#unwritten(this.segmentSize - Number(segments.current?.size))
    const length = buffers.reduce((sum, buffer) => sum + buffer.length, 0)
    await segments.prune(({ lastWrite }) => segments.bytes + length > size || Date.now() - lastWrite > age)
    if (length > 0) await segments.append(buffers, length)
    else if (this.failure) await segments.probe()
    this.position += length
    if (this.failure) this.#services.log.logger?.info('--store is being written again')
    this.failure = undefined
  }

  async #checkFile () {
    this.#checkAt = performance.now() + CHECK_INTERVAL
    const bytes = await this.#segments.dropIfDeleted()
    if (bytes > 0) this.#services.counters.drop('store-failed', { role: 'subscriber', peer: PEER, bytes, cause: 'its newest file was deleted' })
  }

  /** @param {number} room in the current file, which the last line may overrun */
  #unwritten (room) {
    const { backlog, limits } = this.#feed
    const buffers = []
    for (let at = this.position; at < Math.min(backlog.end, this.position + room) && buffers.length < MOST_BUFFERS;) {
      const lines = messagesOf(backlog.read(at), this.position + room - at, limits)
      buffers.push(lines)
      at += lines.length
    }
    return buffers
  }

  #lose () {
    if (this.lag > 0) this.#services.counters.drop('store-failed', { role: 'subscriber', peer: PEER, bytes: this.lag, cause: this.failure })
    this.position += this.lag
  }
}
