/**
 * @import { CloseReason, DropReason } from '../public.js'
 * @import { Page } from './backlog.js'
 * @import { Shared } from './hub.js'
 * @import { Standing } from './pacer.js'
 * @import { View } from './view.js'
 */
import { causeOf } from '../errors.js'
import { portionOf } from './lines.js'

/**
 * What a transport gives a subscriber to write to. A heartbeat comes with no position.
 * @typedef {object} Outlet
 * @property {(lines: any, position?: number) => boolean} write takes whole lines, or what `encode` made of them.
 *   True if they are on their way; otherwise the transport calls the subscriber's `written` when they are.
 * @property {() => void} end says that there is no more. The transport calls `close` when the far end is done.
 * @property {(reason: CloseReason) => void} close lets go of the connection
 * @property {boolean} [copies] declares that it holds no part of a buffer once its write is done. A buffer is used
 *   again only if all outlets that had it do.
 * @property {boolean} [isByteStream] takes writes that end in mid-line, and one more while one is in flight
 * @property {number} [portion] a write ends at the first line end past this many bytes
 * @property {(lines: Buffer, position: number) => Buffer} [select] keeps some lines, for this subscriber alone
 * @property {(lines: Buffer, position?: number) => unknown} [encode] for a protocol that does not carry bare lines
 */

/** A position in the feed, and the policy for when that falls behind. At most one write is in flight. */
export class Subscriber {
  since = Date.now()
  /** Bytes handed over, and when the last were. */
  bytes = 0
  lastData = this.since
  /** Bytes of the write that is not yet done. */
  inFlight = 0
  /** Set by its transport when the far end has closed its sending side, and so may be gone. */
  isHalfClosed = false
  /**
   * Set by a transport that can tell how many of the bytes that were handed over may not have arrived. They are
   * lost at a close, and are a reason to wait for the next connection.
   * @type {(() => number) | undefined}
   */
  unconfirmed

  /** @type {'detached' | 'ready' | 'writing' | 'ended' | 'closed'} */
  #state = 'detached'
  /** @type {Outlet | null} */
  #outlet = null
  /** @type {Standing} */
  #standing = 'neutral'
  #isBehind = false
  #lastProgress = 0
  /** @type {Page | null} of the write in flight, to be given back when that is done */
  #page = null
  #shared
  #backlog

  /**
   * @param {Shared} shared
   * @param {View} view
   * @param {string} peer
   * @param {number} position of the next byte to write
   * @param {boolean} isBystander publishers never wait for it, nor go on because of it
   */
  constructor (shared, view, peer, position, isBystander) {
    this.isBystander = isBystander
    this.view = view
    this.peer = peer
    this.position = position
    this.#shared = shared
    this.#backlog = view.feed.backlog
  }

  /** Bytes that it is owed. */
  get lag () {
    return this.view.end - this.position + this.inFlight + this.view.unfiltered
  }

  get isConnected () {
    return this.#outlet !== null
  }

  get isClosed () {
    return this.#state === 'closed'
  }

  /** Whether publishers are paused for its sake. */
  get holdsUpPublishers () {
    return this.#shared.pacer.isWaitingFor(this)
  }

  /** @param {Outlet} outlet */
  attach (outlet) {
    if (this.#state === 'closed') return outlet.close('shutdown')
    this.#shared.counters.open({ role: 'subscriber', peer: this.peer, endpoint: this.view.name })
    this.#outlet = this.view.feed.adapt(outlet)
    this.#resume()
  }

  /**
   * It has lost its connection, and keeps its place. Nobody knows how much of the write in flight arrived, so
   * that is not repeated.
   * @param {CloseReason} reason
   * @param {string} [cause]
   */
  detach (reason, cause) {
    if (this.#state === 'ended' && !this.unconfirmed?.()) return this.close('shutdown')
    if (this.#state === 'closed') return
    this.#drop('undelivered', this.inFlight, cause)
    this.#shared.counters.close(reason, { role: 'subscriber', peer: this.peer, endpoint: this.view.name, cause })
    this.inFlight = 0
    this.#outlet = this.#page = null
    this.#state = 'detached'
    this.applyPolicy()
  }

  /** The write in flight is done. */
  written () {
    if (this.#state !== 'writing') return
    this.count(this.inFlight)
    this.inFlight = 0
    if (this.#page) this.#backlog.giveBack(this.#page)
    this.#page = null
    this.#resume()
  }

  /** Like `written`, but its outlet is given nothing more. */
  pause () {
    if (this.#state !== 'ready' && this.#state !== 'writing') return
    this.#state = 'writing'
    this.progressed(this.inFlight)
  }

  /**
   * Part of the write in flight is done.
   * @param {number} [bytes] of it that are known to have arrived
   */
  progressed (bytes = 0) {
    this.#lastProgress = performance.now()
    bytes = this.#state === 'writing' ? Math.min(bytes, this.inFlight) : 0
    if (bytes === 0) return
    this.count(bytes)
    this.inFlight -= bytes
  }

  /**
   * @param {CloseReason} reason
   * @param {string} [cause]
   */
  close (reason, cause) {
    if (this.#state === 'closed') return
    const { peer, view } = this
    const bytes = this.lag + (this.unconfirmed?.() ?? 0)
    // One that has had everything has lost nothing, however its connection then ends.
    if (this.#state === 'ended' && bytes === 0) reason = 'shutdown'
    this.#state = 'closed'
    this.#drop('undelivered', bytes, cause)
    this.#shared.counters.close(reason, { role: 'subscriber', peer, endpoint: view.name, bytes, policy: view.policy, cause })
    this.#stand('neutral')
    view.leave(this)
    this.#outlet?.close(reason)
  }

  /** @param {number} bytes that were handed over */
  count (bytes) {
    this.bytes += bytes
    this.view.bytes += bytes
    this.#shared.counters.bytesOut += bytes
    this.lastData = this.view.lastData = Date.now()
  }

  // The rest is for the core.

  /** Writes until there is nothing left, the outlet is busy, or this turn's time is up. */
  catchUp () {
    try {
      while (this.#state === 'ready' && this.position < this.view.end && this.#writeNext());
    } catch (error) {
      this.close('write-error', causeOf(error))
    }
    if (this.#state !== 'ready' || this.#isBehind || this.lag > 0 || this.view.isComplete) this.applyPolicy()
  }

  /** @param {Buffer} emptyLine is no part of the feed, and so is not counted */
  beat (emptyLine) {
    const outlet = this.#outlet
    if (this.#state === 'ready' && !outlet?.write(outlet.encode?.(emptyLine) ?? emptyLine)) this.#awaitWrite(0)
  }

  /**
   * @param {number} position the start of a line
   * @param {DropReason} reason
   */
  jumpTo (position, reason) {
    if (position <= this.position) return
    this.#drop(reason, position - this.position)
    this.position = position
  }

  /** @returns {number} milliseconds until it is worth asking again */
  cutIfStalled () {
    const { stallTimeout } = this.view
    if (this.#state !== 'writing' || stallTimeout === 0) return Infinity
    const left = this.#lastProgress + stallTimeout - performance.now()
    if (left > 0) return left
    this.close('stalled')
    return Infinity
  }

  /** Ends it if it has had everything, cuts it or moves it on at the limit, and tells the pacer how it stands. */
  applyPolicy () {
    if (this.#state === 'closed' || this.#state === 'ended') return
    const { view } = this
    const { limits, pacer } = this.#shared
    if (view.isComplete && this.position === view.end) return this.#end()
    if (pacer.isClosing) return
    pacer.noteLag()

    if (this.#held > limits.maxLag) {
      if (view.atLimit === 'skip') this.jumpTo(view.isSink ? view.startOfNewest(limits.maxLag - this.inFlight) : view.end, 'skipped')
      else if (view.atLimit === 'disconnect' || this.isBystander) return this.close('max-lag')
    }

    const wasBehind = this.#isBehind
    this.#isBehind = this.#held + view.unfiltered > limits.behindAt
    this.#stand(this.isBystander ? 'neutral' : view.standing(this.#isBehind))
    // A flush releases the backlog that was kept for it, even if no more lines come.
    if (wasBehind && !this.#isBehind) view.feed.flushSoon()
  }

  /** The memory that is kept for its sake. */
  get #held () {
    return this.#backlog.end - this.position + this.inFlight
  }

  #resume () {
    this.#state = 'ready'
    this.view.expire(this)
    this.catchUp()
  }

  /** @returns {boolean} false if it must wait for a later turn */
  #writeNext () {
    const { turns, limits } = this.#shared
    const outlet = /** @type {Outlet} */ (this.#outlet)
    const { position, view: { end } } = this
    let lines = this.#backlog.read(position)
    if (position + lines.length > end) lines = lines.subarray(0, end - position)
    if (outlet.portion) lines = portionOf(lines, outlet.portion, limits.delimiter)
    if (this.view.throttle && !turns.allows(this)) return false
    if (this.view.throttle && (lines = this.view.throttle(lines, this)).length === 0) return false

    // The write that brings a subscriber up to date is never put off. Only the work that it takes beyond that is.
    const isCatchingUp = position + lines.length < end
    const isCostly = isCatchingUp || outlet.select !== undefined || outlet.encode !== undefined
    if (isCostly && !turns.allows(this)) return false
    const since = isCostly ? performance.now() : 0

    const kept = outlet.select?.(lines, position) ?? lines
    const payload = kept.length > 0 && (outlet.encode?.(kept, position) ?? kept)
    if (isCostly && !isCatchingUp) turns.charge(since, outlet.select !== undefined)
    if (!outlet.copies) this.#backlog.keep(position)
    const isDone = !payload || outlet.write(payload, position)
    if (isCatchingUp) turns.charge(since, outlet.select !== undefined)
    if (!isDone) this.#page = this.#backlog.keep(position)

    this.position += lines.length
    if (!isDone) this.#awaitWrite(kept.length)
    else if (payload) this.count(kept.length)
    return true
  }

  /** @param {number} bytes */
  #awaitWrite (bytes) {
    if (this.#state !== 'ready') return
    this.#state = 'writing'
    this.inFlight = bytes
    this.progressed()
  }

  #end () {
    this.view.feed.readers.delete(this)
    this.#stand('neutral')
    if (this.#state === 'writing' || (!this.#outlet && this.unconfirmed?.())) return
    this.#state = 'ended'
    if (this.#outlet) this.#outlet.end()
    else this.close('shutdown')
  }

  /** @param {Standing} standing */
  #stand (standing) {
    if (standing === this.#standing) return
    this.#standing = standing
    this.#shared.pacer.update(this, standing)
  }

  /**
   * @param {DropReason} reason
   * @param {number} bytes
   * @param {string} [cause]
   */
  #drop (reason, bytes, cause) {
    if (bytes > 0) this.#shared.counters.drop(reason, { role: 'subscriber', peer: this.peer, endpoint: this.view.name, bytes, policy: this.view.policy, cause })
  }
}
