/**
 * @import { CloseReason, DropReason } from '../public.js'
 * @import { Tap } from './view.js'
 */

/**
 * What a transport gives a subscriber to write to.
 * @typedef {object} Outlet
 * @property {(lines: Buffer, position: number, pieces?: Buffer[]) => boolean} write takes whole lines. True if
 *   they are already on their way, and the buffer is free; otherwise the transport calls the subscriber's
 *   `written` when they are. With `pieces`, which join to the same lines, a stream makes a write of each.
 * @property {number} [portion] a write ends at the first line end past this many bytes
 * @property {() => void} end says that there is no more. The transport calls `close` when the far end is done.
 * @property {(reason: CloseReason) => void} close lets go of the connection
 */

/** A position in the feed, and the policy for when that falls behind. At most one write is in flight. */
export class Subscriber {
  since = Date.now()
  /** Bytes handed over. */
  bytes = 0
  /** Bytes of the write that is not yet done. */
  inFlight = 0

  /** @type {'detached' | 'ready' | 'writing' | 'ended' | 'closed'} */
  #state = 'detached'
  /** @type {Outlet | null} */
  #outlet = null
  #lastProgress = 0
  #isBehind = false
  #tap
  #hub
  #backlog

  /**
   * @param {Tap} tap
   * @param {string} peer
   * @param {number} position of the next byte to write
   */
  constructor (tap, peer, position) {
    this.peer = peer
    this.position = position
    this.policy = tap.policy
    this.isLink = tap.kind === 'link'
    this.#tap = tap
    this.#hub = tap.hub
    this.#backlog = tap.feed.backlog
  }

  get lag () {
    return this.#backlog.end - this.position + this.inFlight
  }

  /** @param {Outlet} outlet */
  attach (outlet) {
    if (this.#state === 'closed') return outlet.close('shutdown')
    this.#hub.ledger.open('subscriber', this.peer)
    this.#outlet = outlet
    this.#state = 'ready'
    this.#tap.expire(this)
    this.catchUp()
  }

  /**
   * A sink has lost its connection, and keeps its place. Nobody knows how much of the write in flight
   * arrived, so it is not repeated.
   * @param {CloseReason} reason
   */
  detach (reason) {
    if (this.#state === 'ended') return this.close('shutdown')
    if (this.#state === 'closed') return
    this.#drop('undelivered', this.inFlight)
    this.#hub.ledger.close(reason, { role: 'subscriber', peer: this.peer })
    this.inFlight = 0
    this.#outlet = null
    this.#state = 'detached'
    this.catchUp()
  }

  /** Writes until there is nothing left, or the outlet is busy. */
  catchUp () {
    while (this.#state === 'ready' && this.position < this.#backlog.end) {
      this.#write(this.#nextLines())
    }
    if (this.#state !== 'ready' || this.#isBehind || this.#hub.pacer.isClosing) this.#applyPolicy()
  }

  /**
   * @param {Buffer} lines
   * @param {number} position
   * @param {Buffer[]} pieces
   */
  sendEach (lines, position, pieces) {
    if (this.#state === 'ready' && this.position === position) this.#write(lines, pieces)
  }

  /** The write in flight is done. */
  written () {
    if (this.#state !== 'writing') return
    this.#count(this.inFlight)
    this.inFlight = 0
    this.#state = 'ready'
    this.#tap.expire(this)
    this.catchUp()
  }

  /** Part of the write in flight is done. */
  progressed () {
    this.#lastProgress = performance.now()
  }

  /** @param {Buffer} emptyLine is no part of the feed, and so is not counted */
  beat (emptyLine) {
    if (this.#state === 'ready' && !this.#outlet?.write(emptyLine, this.position)) this.#awaitWrite(0)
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
    const { stallTimeout } = this.#hub.limits
    if (this.#tap.kind !== 'client' || stallTimeout === 0) return Infinity
    const left = this.#lastProgress + stallTimeout - performance.now()
    if (left > 0) return left
    this.close('stalled')
    return Infinity
  }

  /**
   * @param {CloseReason} reason
   * @param {string} [cause]
   */
  close (reason, cause) {
    if (this.#state === 'closed') return
    // One that was sent everything has lost nothing, however its connection then ends.
    if (this.#state === 'ended') reason = 'shutdown'
    const { lag, peer, policy } = this
    this.#state = 'closed'
    this.#drop('undelivered', lag)
    this.#hub.ledger.close(reason, { role: 'subscriber', peer, bytes: lag, policy, cause })
    this.#outlet?.close(reason)
    this.#tap.leave(this)
    if (this.#isBehind) this.#tap.feed.flushSoon()
  }

  #nextLines () {
    const lines = this.#backlog.read(this.position)
    const portion = this.#outlet?.portion
    if (!portion || lines.length <= portion) return lines
    return lines.subarray(0, lines.indexOf(this.#hub.limits.delimiter, portion) + 1 || lines.length)
  }

  /**
   * @param {Buffer} lines
   * @param {Buffer[]} [pieces]
   */
  #write (lines, pieces) {
    const start = this.position
    this.position += lines.length
    if (this.#outlet?.write(lines, start, pieces)) this.#count(lines.length)
    else this.#awaitWrite(lines.length)
  }

  /** @param {number} bytes */
  #awaitWrite (bytes) {
    this.#state = 'writing'
    this.inFlight = bytes
    this.#backlog.keep()
    this.progressed()
  }

  #applyPolicy () {
    if (this.#state === 'closed' || this.#state === 'ended') return
    const { limits, pacer } = this.#hub
    if (pacer.isClosing) return this.#endIfDone()

    if (this.lag > limits.maxLag && this.policy !== 'wait') {
      if (this.policy === 'disconnect' && this.#tap.kind === 'client') return this.close('max-lag')
      this.jumpTo(this.#backlog.end, 'skipped')
    }

    const isBehind = this.lag > limits.behindAt
    if (isBehind === this.#isBehind) return
    this.#isBehind = isBehind
    pacer.setBehind(this, isBehind)
    // A flush releases the backlog that was kept for it, even if no more lines come.
    if (!isBehind) this.#tap.feed.flushSoon()
  }

  #endIfDone () {
    if (this.lag > 0 || this.#state === 'writing' || !this.#hub.isFinished) return
    this.#state = 'ended'
    if (this.#outlet) this.#outlet.end()
    else this.close('shutdown')
  }

  /** @param {number} bytes */
  #count (bytes) {
    this.bytes += bytes
    this.#hub.ledger.bytesOut += bytes
  }

  /**
   * @param {DropReason} reason
   * @param {number} bytes
   */
  #drop (reason, bytes) {
    if (bytes > 0) this.#hub.ledger.drop(reason, { role: 'subscriber', peer: this.peer, bytes, policy: this.policy })
  }
}
