/**
 * @import { CloseReason, DropReason } from '../public.js'
 * @import { Feed } from './feed.js'
 * @import { Shared } from './hub.js'
 * @import { Input, InputSettings } from './input.js'
 */
import { Framer } from './framer.js'
import { withDelimiter } from './lines.js'

/**
 * What a transport gives a publisher to control its source with.
 * @typedef {object} Inlet
 * @property {() => void} [pause]
 * @property {() => void} [resume] all that was written is now in the feed
 * @property {() => void} [stop] writes what the transport has already read, and reads no more
 * @property {(reason: CloseReason, cause?: string) => void} [close] lets go of the connection
 */

/**
 * Turns one source's own record format into lines, before the line limit. It copies what it keeps.
 * @typedef {object} Framing
 * @property {(block: Buffer, endsMessage: boolean) => void} write
 * @property {(keepsFragment: boolean) => void} end emits or drops all that it holds. It may come during `write`.
 */

/**
 * @typedef {object} FramingOutput
 * @property {(lines: Buffer) => void} emit at any time until `end` has returned
 * @property {(reason: DropReason, bytes: number, cause?: string) => void} drop counts a loss
 * @property {(bytes: number) => void} hold says how much it is keeping, which counts as an unfinished line
 * @property {() => boolean} isPaused the source is silent by our own doing
 * @property {(reason: CloseReason, cause: string) => void} fail closes the source. What was emitted is delivered.
 */

/** @typedef {InputSettings & { peer: string, feed: Feed }} Source */

/** Takes a source's blocks into the feed at the pace that the subscribers allow. */
export class Publisher {
  since = Date.now()
  /** Bytes read, and when the last were. */
  bytes = 0
  lastData = this.since

  /** @type {'open' | 'closing' | 'closed'} */
  #state = 'open'
  /** @type {Buffer[]} copies of the blocks that must wait */
  #waiting = []
  /** @type {{ reason: CloseReason, cause?: string } | null} set once no more blocks can come */
  #ending = null
  /** What the transport and the framing are keeping of unfinished messages. */
  #reserved = { bytes: 0, shed: () => this.abort('unfinished-budget') }
  #framed = { ...this.#reserved }
  #shared
  #source
  #inlet
  #waiter
  #framer
  /** @type {Framing | undefined} */
  #framing

  /**
   * @param {Shared} shared
   * @param {Input} input
   * @param {Source} source
   * @param {Inlet} inlet
   */
  constructor (shared, input, source, inlet) {
    const { peer, isCounted = true, needsSubscriber = false, waitsForSinks = false, name: endpoint } = source
    this.input = input
    this.peer = peer
    this.isCounted = isCounted
    this.#shared = shared
    this.#source = source
    this.#inlet = inlet
    this.#waiter = { needsSubscriber, waitsForSinks, resume: () => this.#proceed() }
    this.#framer = new Framer(shared, source, (cause, bytes) => this.abort('splitter-error', cause, bytes))
    this.#framing = source.createFraming?.({
      emit: (lines) => { this.#accept(lines) },
      drop: (reason, bytes, cause) => shared.counters.drop(reason, { role: 'publisher', peer, endpoint, bytes, cause }),
      hold: (bytes) => { if (this.#state !== 'closed') shared.budget.set(this.#framed, bytes) },
      isPaused: () => this.isPaused,
      fail: (reason, cause) => this.close(reason, cause)
    })
    if (isCounted) shared.counters.open({ role: 'publisher', peer, endpoint })
  }

  get isPaused () {
    return this.#shared.pacer.paused.has(this.#waiter)
  }

  /**
   * If some of the block must wait, the inlet is paused until it is in the feed.
   * @param {Buffer} block is the caller's again when this returns
   * @param {boolean} [endsMessage] and so ends a line
   */
  write (block, endsMessage = false) {
    if (this.#state !== 'open') return
    if (this.bytes === 0) this.#source.inspect?.(block, this.peer)
    if (endsMessage && !this.#framing) block = withDelimiter(block, this.#shared.limits.delimiter)
    this.#count(block.length)
    if (this.#framing) this.#framing.write(block, endsMessage)
    else this.#accept(block)
  }

  /**
   * Some of the source's bytes are missing, so the lines on both sides of the hole cannot be completed.
   * @param {DropReason} reason
   * @param {number} bytes
   * @param {boolean} resumesMidLine
   */
  lose (reason, bytes, resumesMidLine) {
    if (resumesMidLine) this.#framer.dropLine(reason, bytes)
    else this.#framer.dropFragment(reason, bytes)
  }

  /** @param {number} bytes of a message that the transport is still assembling, which count as an unfinished line */
  reserve (bytes) {
    if (this.#state !== 'closed') this.#shared.budget.set(this.#reserved, bytes)
  }

  /** Pauses the inlet now if a write would have to wait. */
  awaitRoom () {
    if (this.#state === 'open' && !this.#shared.pacer.admits(this.#waiter)) this.#pause()
  }

  /**
   * Closes once all the whole lines that were read are in the feed.
   * @param {CloseReason} reason
   * @param {string} [cause]
   */
  close (reason, cause) {
    if (this.#state === 'open') this.#inlet.stop?.()
    if (this.#state !== 'open') return
    this.#state = 'closing'
    const keepsFragment = reason === 'ended' && this.#source.unfinishedLine === 'keep'
    this.#endFraming(keepsFragment)
    if (keepsFragment) this.#completeLastLine()
    this.#ending = { reason, cause }
    if (this.#waiting.length === 0) this.#finish(reason, cause)
  }

  /**
   * Closes at once, and drops what is not yet in the feed.
   * @param {CloseReason} reason
   * @param {string} [cause]
   * @param {number | Buffer} [lost] more bytes that go with it: their number, or a block that was never written
   */
  abort (reason, cause, lost = 0) {
    if (this.#state === 'closed') return
    this.#state = 'closed'
    if (typeof lost !== 'number') this.#count(lost = lost.length)
    this.#endFraming(false)
    const waiting = this.#waiting.splice(0).reduce((sum, block) => sum + block.length, 0)
    this.#framer.endSplitter()
    this.#framer.dropFragment('refused', waiting + this.#reserved.bytes + lost)
    this.#leave(reason, cause)
  }

  /** @param {number} bytes */
  #count (bytes) {
    this.bytes += bytes
    this.input.bytes += bytes
    this.#shared.counters.bytesIn += bytes
    this.lastData = this.input.lastData = Date.now()
  }

  /**
   * @param {Buffer} block
   * @param {boolean} [isOurs] so that it can wait without being copied
   */
  #accept (block, isOurs = false) {
    if (this.#state === 'closed') return this.#shared.counters.add('refused', 0, block.length)
    if (this.#waiting.length === 0) block = this.#admit(block)
    if (block.length === 0) return
    if (this.#source.cannotWait) return this.lose('overrun', block.length, block.at(-1) !== this.#shared.limits.delimiter)
    if (this.#waiting.push(isOurs ? block : Buffer.from(block)) === 1) this.#pause()
  }

  /**
   * @param {Buffer} block
   * @returns {Buffer} the part that finds no room
   */
  #admit (block) {
    const { pacer } = this.#shared
    while (block.length > 0 && (this.#source.cannotWait ? pacer.admitsUnpaced() : pacer.admits(this.#waiter))) {
      block = this.#framer.take(block)
    }
    return block
  }

  #pause () {
    this.#inlet.pause?.()
    this.#shared.pacer.hold(this.#waiter)
  }

  #proceed () {
    const waiting = this.#waiting
    this.#waiting = []
    for (const block of waiting) this.#accept(block, true)
    if (this.#waiting.length > 0) return
    if (this.#ending) this.#finish(this.#ending.reason, this.#ending.cause)
    else if (this.#state === 'open') this.#inlet.resume?.()
  }

  /** @param {boolean} keepsFragment */
  #endFraming (keepsFragment) {
    const framing = this.#framing
    this.#framing = undefined
    framing?.end(keepsFragment)
    this.#shared.budget.set(this.#framed, 0)
  }

  /** The missing delimiter waits its turn like any block, since the line that it lets in may be long. */
  #completeLastLine () {
    const { limits: { delimiter }, counters } = this.#shared
    const last = this.#waiting.at(-1)
    if (last ? last.at(-1) === delimiter : !this.#framer.isInMidLine) return
    counters.delimitersAdded++
    this.#accept(Buffer.of(delimiter))
  }

  /**
   * @param {CloseReason} reason
   * @param {string} [cause]
   */
  #finish (reason, cause) {
    this.#framer.endSplitter()
    if (this.#state === 'closed') return
    this.#state = 'closed'
    this.#framer.dropFragment('unfinished-line', this.#reserved.bytes)
    this.#leave(reason, cause)
  }

  /**
   * @param {CloseReason} reason
   * @param {string} [cause]
   */
  #leave (reason, cause) {
    const { budget, pacer, counters } = this.#shared
    budget.set(this.#reserved, 0)
    pacer.paused.delete(this.#waiter)
    this.input.leave(this)
    if (this.isCounted || reason === 'splitter-error') counters.close(reason, { role: 'publisher', peer: this.peer, endpoint: this.input.name, cause })
    this.#inlet.close?.(reason, cause)
  }
}
