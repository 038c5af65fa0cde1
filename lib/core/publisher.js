/**
 * @import { CloseReason, DropReason } from '../public.js'
 * @import { Budget } from './budget.js'
 * @import { Counters } from './counters.js'
 * @import { Feed } from './feed.js'
 * @import { Pacer } from './pacer.js'
 * @import { InputPolicy } from './policy.js'
 */
import { clock } from './clock.js'
import { Deadline } from './deadline.js'
import { withDelimiter } from './lines.js'

/**
 * What a transport gives a publisher to control its connection with.
 * @typedef {object} Inlet
 * @property {() => void} [pause]
 * @property {() => void} [resume] it may write more
 * @property {() => void} [stop] writes what the transport has already read, and reads no more
 * @property {(reason: CloseReason, cause?: string, error?: unknown) => void} [close] lets go of the connection
 */

/**
 * Turns one publisher's chunks into whole lines, and pushes those into the feed. It is implemented in `pipeline/`.
 * @typedef {object} Pipeline
 * @property {(chunk: Buffer, endsMessage: boolean, room: number) => number} write takes the start of a chunk, so that
 *   `unfinished` grows by no more than `room`, and says how many bytes it took
 * @property {(chunk: Buffer, endsMessage: boolean) => void} discard takes a chunk whose lines find no room
 * @property {(reason: DropReason, bytes: number, resumesMidLine: boolean) => void} lose
 * @property {(keepsFragment: boolean, reason: DropReason, lost: number) => void} end
 * @property {(chunk: Buffer) => void} inspect sees the first chunk
 * @property {() => void} reconfigure its address has new settings
 * @property {number} unfinished bytes that it holds
 * @property {boolean} hasFraming
 * @property {boolean} hasEndedLine
 * @property {boolean} isCostly it works on each line
 */

/**
 * What a publisher needs of the input that it has joined.
 * @typedef {object} JoinedInput
 * @property {string | undefined} name
 * @property {InputPolicy} policy
 * @property {Feed} feed
 * @property {(publisher: Publisher, feed: Feed) => Pipeline} createPipeline
 * @property {(bytes: number) => void} countReceived
 * @property {(publisher: Publisher, reason: CloseReason, cause?: string, error?: unknown) => void} leave
 */

/** Passes a connection's chunks to its pipeline as fast as the pacer and the budget allow, and pauses it meanwhile. */
export class Publisher {
  /** When it joined, and when it last sent anything, by the clock. */
  since = clock.read()
  lastData = this.since
  bytes = 0
  /** Bytes of unfinished lines and messages that the budget counts for it. */
  unfinished = 0
  isPaused = false
  isAborted = false

  /** @type {'open' | 'closing' | 'closed'} */
  #state = 'open'
  /** @type {{ chunk: Buffer, endsMessage: boolean }[]} copies of what must wait for room */
  #queue = []
  #readAhead = 0
  /** @type {{ reason: CloseReason, cause?: string } | undefined} set once no more chunks can come */
  #ending
  /** Bytes of a message that the transport is assembling, and how many of those the budget has had room for. */
  #assembling = 0
  #reserved = 0
  /** When it was last paused or resumed, and how long its earlier pauses took. */
  #pauseChangedAt = 0
  #pausedFor = 0
  /** @type {Partial<InputPolicy> | undefined} */
  #ownPolicy
  /** @type {Deadline | undefined} */
  #idleCheck
  #inlet
  #pipeline
  #pacer
  #budget
  #counters

  /**
   * @param {JoinedInput} input
   * @param {string} peer
   * @param {Inlet} inlet
   * @param {{ pacer: Pacer, budget: Budget, counters: Counters }} parts
   */
  constructor (input, peer, inlet, { pacer, budget, counters }) {
    this.input = input
    this.peer = peer
    this.policy = input.policy
    this.#inlet = inlet
    this.#pacer = pacer
    this.#budget = budget
    this.#counters = counters
    this.#pipeline = input.createPipeline(this, input.feed)
    this.#watchSilence()
  }

  /** Milliseconds since it last sent anything. Time for which it was paused does not count. */
  get silence () {
    return this.isPaused ? 0 : performance.now() - Math.max(this.lastData, this.#pauseChangedAt)
  }

  get hasEndedLine () {
    return this.#pipeline.hasEndedLine
  }

  /** Milliseconds since it joined, without those for which it was paused. */
  get activeTime () {
    return (this.isPaused ? this.#pauseChangedAt : performance.now()) - this.since - this.#pausedFor
  }

  /**
   * If some of the chunk must wait, the inlet is paused until that is in the feed.
   * @param {Buffer} chunk the caller may reuse it when this returns
   */
  write (chunk, endsMessage = false) {
    if (this.#state !== 'open') return
    if (this.bytes === 0) this.#pipeline.inspect(chunk)
    this.#countReceived(chunk.length)
    const rest = this.#queue.length === 0 ? this.#admit(chunk, endsMessage) : chunk
    if (rest === null) return
    if (this.policy.whenFull === 'drop') return this.#pipeline.discard(rest, endsMessage)
    if (this.#queue.push({ chunk: Buffer.from(rest), endsMessage }) === 1) this.#pause()
    else if (this.#readAhead > 0 && (this.#readAhead -= rest.length) <= 0) this.#inlet.pause?.()
  }

  /** Like `write`, where no other chunk of this publisher's will follow in this turn. @param {Buffer} chunk */
  writeLast (chunk) {
    const { feed } = this.input
    const isAlone = feed.claimFlush(this)
    this.write(chunk)
    if (isAlone) feed.endTurn()
  }

  /** @param {Buffer} message such as a datagram, whose end ends a line */
  writeMessage (message) {
    this.#assembling = this.#reserved = 0
    this.updateBudget()
    if (this.#pipeline.hasFraming) this.write(message, true)
    else this.write(withDelimiter(message, this.input.feed.limits.delimiter))
  }

  /**
   * The transport holds part of a message, which counts as an unfinished line. The inlet is paused unless there is
   * room for it, in the feed too, since a whole message would wait outside the budget.
   * @param {number} bytes
   */
  assemble (bytes) {
    if (this.#state !== 'open') return
    this.lastData = clock.read()
    this.#assembling = bytes
    if (!this.#reserve() && !this.isPaused) this.#pause()
  }

  /**
   * Some of its bytes are missing, so the lines on both sides of the hole cannot be completed.
   * @param {DropReason} reason @param {number} bytes @param {boolean} resumesMidLine
   */
  lose (reason, bytes, resumesMidLine) {
    this.#pipeline.lose(reason, bytes, resumesMidLine)
    this.updateBudget()
  }

  /** Reads on though it is paused. @param {number} bytes that may then wait for room */
  readAhead (bytes) {
    this.#readAhead = bytes
    this.#inlet.resume?.()
  }

  /** @param {Partial<InputPolicy> | undefined} ownPolicy where it differs from its address's */
  overridePolicy (ownPolicy) {
    this.#ownPolicy = ownPolicy
    this.policy = { ...this.input.policy, ...ownPolicy }
    if (this.isPaused) this.#pacer.resumeSoon()
  }

  /** Closes once all the whole lines that were read are in the feed. @param {CloseReason} reason @param {string} [cause] */
  close (reason, cause) {
    if (this.#state === 'open') this.#inlet.stop?.()
    if (this.#state !== 'open') return
    this.#state = 'closing'
    this.#ending = { reason, cause }
    if (this.#queue.length === 0) this.#finish(this.#ending)
  }

  /**
   * Closes at once, and drops what is not yet in the feed.
   * @param {CloseReason} reason
   * @param {{ cause?: string, error?: unknown, lost?: number, unread?: number }} [details] more bytes that are lost with
   *   it: those that had been written, and those that had not
   */
  abort (reason, { cause, error, lost = 0, unread = 0 } = {}) {
    if (this.#state === 'closed') return
    this.#state = 'closed'
    this.isAborted = true
    if (unread > 0) this.#countReceived(unread)
    const queued = this.#queue.splice(0).reduce((sum, { chunk }) => sum + chunk.length, 0)
    this.#pipeline.end(false, 'refused', queued + this.#assembling + lost + unread)
    this.#leave(reason, cause, error)
  }

  // The rest is called only by the core and the pipeline.

  /** Its address has new settings. */
  reconfigure () {
    this.overridePolicy(this.#ownPolicy)
    this.#pipeline.reconfigure()
    this.updateBudget()
    this.#watchSilence()
  }

  /** Tries again what had to wait. */
  proceed () {
    for (let next; (next = this.#queue.shift());) {
      // A reload may have taken away the framing that would have ended the message's line.
      const needsDelimiter = next.endsMessage && !this.#pipeline.hasFraming
      const rest = this.#admit(needsDelimiter ? withDelimiter(next.chunk, this.input.feed.limits.delimiter) : next.chunk, next.endsMessage)
      if (rest === null) continue
      this.#queue.unshift({ chunk: rest, endsMessage: next.endsMessage })
      return this.#pause()
    }
    if (this.#state === 'closed') return
    if (this.#ending) return this.#finish(this.#ending)
    if (!this.#reserve()) return this.#pause()
    this.#setPaused(false)
    this.#inlet.resume?.()
  }

  /** Gives up its unfinished line for the budget's sake. Only a plain line can be dropped without its connection. */
  shed () {
    if (this.#reserved > 0 || this.#pipeline.hasFraming) this.abort('unfinished-budget')
    else this.lose('unfinished-budget', 0, true)
  }

  updateBudget () {
    const before = this.unfinished
    this.unfinished = this.#state === 'closed' ? 0 : this.#pipeline.unfinished + this.#reserved
    if (this.unfinished !== before) this.#budget.set(this, before)
  }

  /** @param {number} bytes */
  #countReceived (bytes) {
    this.bytes += bytes
    // One reading serves a turn, unless it could get this publisher closed as idle.
    this.lastData = this.input.feed.isFlushDue && !this.policy.idleTimeout ? clock.now : clock.read()
    this.input.countReceived(bytes)
  }

  /** @param {Buffer} chunk @param {boolean} endsMessage @returns {Buffer | null} the part that finds no room, if any */
  #admit (chunk, endsMessage) {
    while (this.#pacer.admits(this.policy)) {
      const taken = this.#pass(chunk, endsMessage)
      if (taken === chunk.length) return null
      chunk = chunk.subarray(taken)
      if (this.#state === 'closed') {
        this.#counters.add('refused', 0, chunk.length, this.input.name)
        return null
      }
      if (taken === 0) break
    }
    return chunk
  }

  /** One step of the pipeline, and what it costs. @param {Buffer} chunk @param {boolean} endsMessage */
  #pass (chunk, endsMessage) {
    const { feed } = this.input
    const { head } = feed
    const canWait = this.policy.whenFull !== 'drop'
    const since = this.#pipeline.isCostly ? performance.now() : 0
    const taken = this.#pipeline.write(chunk, endsMessage, canWait ? this.#budget.roomFor(this) : Infinity)

    if (since > 0) this.#pacer.spendTime(performance.now() - since)
    this.#pacer.spend(Math.max(taken, feed.head - head))
    this.updateBudget()
    if (!canWait && this.unfinished > 0 && this.#budget.isOverdrawn) this.shed()
    return taken
  }

  /** @returns {boolean} whether there is room for the message that the transport is assembling */
  #reserve () {
    const more = this.#assembling - this.#reserved
    if (more > this.#budget.roomFor(this)) return false
    this.#reserved += more
    this.updateBudget()
    return this.#assembling === 0 || this.#pacer.admits(this.policy)
  }

  /** Waits for whichever has no room. */
  #pause () {
    if (this.#pacer.admits(this.policy)) this.#budget.wait(this)
    else this.#pacer.paused.add(this)
    this.#setPaused(true)
    if (this.#readAhead <= 0) this.#inlet.pause?.()
  }

  /** @param {boolean} isPaused */
  #setPaused (isPaused) {
    if (isPaused === this.isPaused) return
    const now = performance.now()
    if (this.isPaused) this.#pausedFor += now - this.#pauseChangedAt
    this.#pauseChangedAt = now
    this.isPaused = isPaused
  }

  #watchSilence () {
    this.#idleCheck?.clear()
    const { idleTimeout } = this.policy
    if (!idleTimeout) return
    this.#idleCheck = new Deadline(Math.max(1, idleTimeout - this.silence), () => {
      if (this.silence < idleTimeout) this.#watchSilence()
      else this.close('idle-timeout', `silent for ${idleTimeout % 1000 ? `${idleTimeout}ms` : `${idleTimeout / 1000}s`}`)
    })
  }

  /** @param {{ reason: CloseReason, cause?: string }} ending */
  #finish ({ reason, cause }) {
    const keepsFragment = reason === 'ended' && this.policy.unfinishedLine === 'keep'
    // A last line can be long, so it waits for room as a chunk does.
    const mustWait = keepsFragment && this.unfinished > 0 && this.policy.whenFull !== 'drop' && !this.#pacer.admits(this.policy)
    if (mustWait) return this.#pause()

    this.#pacer.spend(this.unfinished)
    this.#pipeline.end(keepsFragment, 'unfinished-line', this.#assembling)
    if (this.#state === 'closed') return
    this.#state = 'closed'
    this.#leave(reason, cause)
  }

  /** @param {CloseReason} reason @param {string} [cause] @param {unknown} [error] */
  #leave (reason, cause, error) {
    this.#idleCheck?.clear()
    this.#setPaused(false)
    this.#pacer.paused.delete(this)
    this.updateBudget()
    this.#budget.leave(this)
    this.input.leave(this, reason, cause, error)
    this.#inlet.close?.(reason, cause, error)
  }
}
