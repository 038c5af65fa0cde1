/**
 * @import { CloseReason, CreateSplitter, DropReason } from '../public.js'
 * @import { Hub } from './hub.js'
 */
import { causeOf } from '../errors.js'
import { Framer } from './framer.js'

/**
 * What a transport gives a publisher to control its source with.
 * @typedef {object} Inlet
 * @property {() => void} [pause]
 * @property {() => void} [resume] all that was written is now in the feed
 * @property {() => void} [stop] writes what the transport has already read, and reads no more
 * @property {(reason: CloseReason, cause?: string) => void} [close] lets go of the connection
 */

/**
 * @typedef {object} PublisherSettings
 * @property {string} peer
 * @property {CreateSplitter} createSplitter
 * @property {'keep' | 'drop'} [unfinishedLine]
 * @property {boolean} [needsSubscriber] waits while there is no subscriber
 * @property {'connection' | 'process' | 'server'} [origin] only a connection is counted as one, and lines from
 *   another server are not sent on to others
 */

/** Takes a source's blocks into the feed at the pace that the subscribers allow. */
export class Publisher {
  since = Date.now()
  /** Bytes read. */
  bytes = 0

  /** @type {'open' | 'closing' | 'closed'} */
  #state = 'open'
  /** @type {Buffer[]} blocks that were read and must wait */
  #held = []
  /** Bytes of an unfinished message that the transport is keeping. */
  #reserved = 0
  /** @type {{ reason: CloseReason, cause?: string }} */
  #ending = { reason: 'ended' }
  #hub
  #inlet
  #framer
  #keepsLastLine

  /**
   * @param {Hub} hub
   * @param {Inlet} inlet
   * @param {PublisherSettings} settings
   */
  constructor (hub, inlet, { peer, createSplitter, unfinishedLine, needsSubscriber = false, origin = 'connection' }) {
    this.peer = peer
    this.needsSubscriber = needsSubscriber
    this.isConnection = origin === 'connection'
    this.#hub = hub
    this.#inlet = inlet
    this.#keepsLastLine = unfinishedLine === 'keep'
    this.#framer = new Framer(hub, origin === 'server' ? hub.feed : hub.intake, createSplitter, peer, () => {
      this.refuse('splitter-error', 'deliver was called after split had returned')
    })
    hub.addPublisher(this)
  }

  get isPaused () {
    return this.#hub.pacer.paused.has(this)
  }

  get unfinished () {
    return this.#framer.unfinished + this.#reserved
  }

  /**
   * @param {Buffer} block
   * @returns {boolean} false if some of it must wait, until the inlet is resumed
   */
  write (block) {
    if (!this.#receive(block)) return true
    if (this.#held.length === 0) block = this.#admit(block)
    if (block.length === 0) return true
    this.#held.push(block)
    if (this.#held.length === 1) this.pause()
    return false
  }

  /**
   * For a source that cannot wait: what finds no room is dropped.
   * @param {Buffer} block
   */
  offer (block) {
    if (!this.#receive(block)) return
    while (block.length > 0 && this.#hub.pacer.admitsUnpaced()) block = this.#take(block)
    if (block.length > 0) this.lose('overrun', block.length, block.at(-1) !== this.#hub.limits.delimiter)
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

  /**
   * Counts a message that the transport is still assembling as an unfinished line.
   * @param {number} bytes
   */
  reserve (bytes) {
    if (this.#state === 'closed') return
    this.#hub.unfinishedBytes += bytes - this.#reserved
    this.#reserved = bytes
    this.#hub.keepUnfinishedInBudget()
  }

  /** Gives up the unfinished line, to make room for others. */
  shed () {
    if (this.#reserved > 0) this.refuse('unfinished-budget')
    else this.#framer.dropLine('unfinished-budget')
  }

  /** Stops the source until there is room. */
  pause () {
    this.#inlet.pause?.()
    this.#hub.pacer.hold(this)
  }

  /** There is room again. */
  proceed () {
    const held = this.#held
    for (let index = 0; index < held.length && this.#state !== 'closed'; index++) {
      held[index] = this.#admit(held[index])
      if (held[index].length === 0) continue
      held.splice(0, index)
      return this.#hub.pacer.hold(this)
    }
    this.#held = []
    if (this.#state === 'open') this.#inlet.resume?.()
    else if (this.#state === 'closing') this.#finish()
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
    this.#ending = { reason, cause }
    if (reason === 'ended' && this.#keepsLastLine) this.#completeLastLine()
    if (this.#held.length === 0) this.#finish()
  }

  /** Its connection is gone. Until its last blocks find room, it still takes a connection's place. */
  depart () {
    if (this.#state !== 'closed') this.#hub.departed.add(this)
  }

  /**
   * Closes at once, and drops what is not yet in the feed.
   * @param {CloseReason} reason
   * @param {string} [cause]
   * @param {number} [extra] bytes lost that were not being held
   */
  refuse (reason, cause, extra = 0) {
    if (this.#state === 'closed') return
    const held = this.#held.reduce((sum, block) => sum + block.length, 0)
    this.#held = []
    this.#framer.dropFragment('refused', held + this.#releaseReserved() + extra)
    this.#finish({ reason, cause })
  }

  /**
   * Closes for what a block holds.
   * @param {CloseReason} reason
   * @param {Buffer} block
   */
  reject (reason, block) {
    if (this.#receive(block)) this.refuse(reason, undefined, block.length)
  }

  /** @param {Buffer} block */
  #receive (block) {
    if (this.#state !== 'open') return false
    this.bytes += block.length
    this.#hub.ledger.bytesIn += block.length
    return true
  }

  /**
   * @param {Buffer} block
   * @returns {Buffer} the part that must wait
   */
  #admit (block) {
    while (block.length > 0 && this.#hub.pacer.admits(this)) block = this.#take(block)
    return block
  }

  /** @param {Buffer} block */
  #take (block) {
    try {
      const rest = this.#framer.take(block)
      this.#hub.pacer.spend(block.length - rest.length)
      this.#hub.keepUnfinishedInBudget()
      return rest
    } catch (error) {
      this.refuse('splitter-error', causeOf(error), block.length)
      return block.subarray(block.length)
    }
  }

  /** The missing delimiter waits its turn like any block, since the line that it lets in may be long. */
  #completeLastLine () {
    const { limits, ledger, pacer } = this.#hub
    const last = this.#held.at(-1)
    if (last ? last.at(-1) === limits.delimiter : this.#framer.unfinished === 0) return
    ledger.delimitersAdded++
    const delimiter = Buffer.of(limits.delimiter)
    if (!last && this.#admit(delimiter).length === 0) return
    this.#held.push(delimiter)
    pacer.hold(this)
  }

  #releaseReserved () {
    const bytes = this.#reserved
    this.#hub.unfinishedBytes -= bytes
    this.#reserved = 0
    return bytes
  }

  #finish ({ reason, cause } = this.#ending) {
    if (this.#state === 'closed') return
    this.#framer.dropFragment('unfinished-line', this.#releaseReserved())
    this.#state = 'closed'
    this.#hub.removePublisher(this, reason, cause)
    this.#inlet.close?.(reason, cause)
  }
}
