/**
 * @import { CreateSplitter, DropReason } from '../public.js'
 * @import { Counters } from '../core/counters.js'
 * @import { Feed } from '../core/feed.js'
 * @import { Pipeline as Interface, Publisher } from '../core/publisher.js'
 * @import { Framing, FramingOutput } from './framing.js'
 */
import { causeOf } from '../errors.js'
import { LineSplitter } from './line-splitter.js'

// Framings and stages work on each line. They get this much at a time, so that their time can be rationed.
const LARGEST_PORTION = 16 * 1024

// The most bytes that a template writes for one byte of a line, as in `\u0000`.
const LONGEST_ESCAPE = 6

const [LF, CR] = [0x0a, 0x0d]

/** @typedef {(lines: Buffer) => Buffer} Stage takes and gives whole lines of one source, and copies what it keeps */

/** @typedef {{ peer: string }} Source one publisher. It is the same object after a reload. */

/**
 * What an address does to its publishers' bytes.
 * @typedef {object} Steps
 * @property {CreateSplitter} createSplitter
 * @property {number} maxLine
 * @property {{ key: string, create: (output: FramingOutput) => Framing }} [framing] two with one key are the same
 * @property {((source: Source) => Stage)[]} stages in order
 * @property {(peer: string) => number} [growth] bytes that the stages add to each line
 * @property {(chunk: Buffer, peer: string) => void} [inspect] sees the first chunk of each publisher
 */

/**
 * One publisher's way into the feed: any framing, the line limit and the splitter, and then any stages.
 * @implements {Interface}
 */
export class Pipeline {
  /** Whether it has a framing or a stage. Without them, a chunk goes from the splitter straight to the feed. */
  isCostly = false

  #publisher
  #feed
  #counters
  #currentSteps
  #splitter
  /** @type {Framing | undefined} */
  #framing
  /** @type {string | undefined} */
  #framingKey
  /** Bytes that the framing is keeping. */
  #framed = 0
  /** The framing's last byte was a CR, so an LF that follows is part of the same line end. */
  #framedCr = false
  #isFramingOutdated = false
  #isDiscarding = false
  /** @type {Stage[]} */
  #stages = []
  /** @type {Buffer[]} whole lines on their way from the splitter to the stages */
  #staged = []
  #portion = LARGEST_PORTION

  /** @param {Publisher} publisher @param {Feed} feed @param {() => Steps} currentSteps @param {Counters} counters */
  constructor (publisher, feed, currentSteps, counters) {
    const { createSplitter, maxLine } = currentSteps()
    this.#publisher = publisher
    this.#feed = feed
    this.#counters = counters
    this.#currentSteps = currentSteps
    this.#splitter = new LineSplitter({ createSplitter, maxLine, delimiter: feed.limits.delimiter, peer: publisher.peer }, feed, {
      drop: (reason, bytes) => this.#drop(reason, bytes),
      dropMore: (reason, bytes) => this.#dropMore(reason, bytes),
      fault: (error, lost) => publisher.abort('splitter-error', { cause: causeOf(error), error, lost }),
      noDelimiter: (bytes) => counters.notice('no-delimiter', { ...this.#identity(), bytes })
    })
    this.reconfigure()
  }

  get unfinished () {
    return this.#splitter.unfinished + this.#framed
  }

  get hasEndedLine () {
    return this.#splitter.hasEndedLine
  }

  get hasFraming () {
    return this.#framing !== undefined
  }

  /** @param {Buffer} chunk */
  inspect (chunk) {
    this.#currentSteps().inspect?.(chunk, this.#publisher.peer)
  }

  /** @param {Buffer} chunk @param {boolean} endsMessage @param {number} room */
  write (chunk, endsMessage, room) {
    if (!this.isCostly) return this.#splitter.take(chunk, room)

    if (this.#isFramingOutdated && !endsMessage) this.#changeFraming(chunk[0])
    // Only the old framing knows where its record ends, so it gets a byte at a time until then.
    const portion = this.#isFramingOutdated && !endsMessage ? 1 : this.#portion
    const taken = this.#framing ? this.#frame(this.#framing, chunk, endsMessage, Math.min(portion, room)) : this.#splitter.take(chunk.subarray(0, portion), room)
    this.#runStages()
    this.#framedCr = this.#framing !== undefined && !endsMessage && chunk[taken - 1] === CR
    if (this.#isFramingOutdated && endsMessage && taken === chunk.length) this.#changeFraming()
    return taken
  }

  /** A framing still sees the chunk, or it would join the records on either side. @param {Buffer} chunk @param {boolean} endsMessage */
  discard (chunk, endsMessage) {
    this.#isDiscarding = true
    if (this.#framing) this.#framing.write(chunk, endsMessage)
    else this.#takeLines(chunk)
    this.#isDiscarding = false
    this.#publisher.updateBudget()
  }

  /** @param {DropReason} reason @param {number} bytes @param {boolean} resumesMidLine */
  lose (reason, bytes, resumesMidLine) {
    if (resumesMidLine) this.#splitter.dropLine(reason, bytes)
    else this.#splitter.dropFragment(reason, bytes)
    this.#runStages()
  }

  /** @param {boolean} keepsFragment @param {DropReason} reason for what is left @param {number} lost bytes more of that */
  end (keepsFragment, reason, lost) {
    this.#endFraming(keepsFragment)
    this.#splitter.checkDelimiter()
    if (keepsFragment && this.#splitter.unfinished > 0) {
      this.#counters.delimitersAdded++
      this.#takeLines(Buffer.of(this.#feed.limits.delimiter))
    }
    this.#splitter.endSplitter()
    this.lose(reason, lost, false)
  }

  /** Stages and the line limit change at once. A framing changes between two records. */
  reconfigure () {
    const { maxLine, stages, growth } = this.#currentSteps()
    const added = growth?.(this.#publisher.peer) ?? 0
    this.#stages = stages.map((createStage) => createStage(this.#publisher))
    this.#splitter.maxLine = Math.max(0, maxLine - added)
    this.#splitter.output = stages.length === 0
      ? this.#feed
      : { push: (lines) => this.#staged.push(Buffer.from(lines)), pushPieces: (pieces) => this.#staged.push(Buffer.concat(pieces)) }
    // Backpressure acts only between two portions, and a template can make short lines many times larger.
    this.#portion = Math.min(LARGEST_PORTION, Math.ceil(this.#feed.limits.behindAt / (added > 0 ? LONGEST_ESCAPE + added : 1)))
    this.#changeFraming()
  }

  /** @param {number} [nextByte] if it is known */
  #changeFraming (nextByte = LF) {
    const { framing } = this.#currentSteps()
    const isInMidRecord = this.#framed > 0 || this.#splitter.isInMidLine || (this.#framedCr && nextByte === LF)
    // Switch between two records. If the source has never completed a line, the old framing was probably wrong, so switch at once.
    if (framing?.key !== this.#framingKey && !(isInMidRecord && this.#splitter.hasEndedLine)) {
      this.#endFraming(false)
      if (isInMidRecord) this.lose('unfinished-line', 0, true)
      this.#framingKey = framing?.key
      this.#framing = framing?.create(this.#framingOutput())
    }
    this.#isFramingOutdated = framing?.key !== this.#framingKey
    this.isCostly = this.#stages.length > 0 || this.#framing !== undefined || this.#isFramingOutdated
  }

  /** @returns {FramingOutput} */
  #framingOutput () {
    const publisher = this.#publisher
    return {
      emit: (lines) => this.#takeLines(lines),
      drop: (reason, bytes, cause) => this.#drop(reason, bytes, cause),
      dropMore: (reason, bytes) => this.#dropMore(reason, bytes),
      hold: (bytes) => {
        this.#framed = bytes
        publisher.updateBudget()
      },
      isPaused: () => publisher.isPaused
    }
  }

  /** @param {Framing} framing @param {Buffer} chunk @param {boolean} endsMessage @param {number} most bytes to take */
  #frame (framing, chunk, endsMessage, most) {
    const size = endsMessage && framing.needsWholeMessages ? chunk.length : Math.min(chunk.length, most)
    if (size > 0 || chunk.length === 0) framing.write(chunk.subarray(0, size), endsMessage && size === chunk.length)
    return size
  }

  /** @param {boolean} keepsFragment */
  #endFraming (keepsFragment) {
    const framing = this.#framing
    this.#framing = undefined
    framing?.end(keepsFragment)
    this.#framed = 0
  }

  /** @param {Buffer} lines that cannot wait, since they have left the framing */
  #takeLines (lines) {
    if (lines.length === 0) return
    if (this.#isDiscarding) return this.lose('overrun', lines.length, lines.at(-1) !== this.#feed.limits.delimiter)
    while (lines.length > 0 && !this.#publisher.isAborted) lines = lines.subarray(this.#splitter.take(lines, Infinity))
    this.#dropMore('refused', lines.length)
    this.#runStages()
  }

  #runStages () {
    if (this.#staged.length === 0) return
    let lines = this.#staged.length === 1 ? this.#staged[0] : Buffer.concat(this.#staged)
    this.#staged = []
    for (const stage of this.#stages) if (lines.length > 0) lines = stage(lines)
    if (lines.length > 0) this.#feed.push(lines)
  }

  /** @param {DropReason} reason @param {number} bytes @param {string} [cause] */
  #drop (reason, bytes, cause) {
    this.#counters.drop(reason, { ...this.#identity(), bytes, ...cause && { cause } })
  }

  /** @param {DropReason} reason @param {number} bytes more of a drop that has been counted */
  #dropMore (reason, bytes) {
    this.#counters.add(reason, 0, bytes, this.#publisher.input.name)
  }

  #identity () {
    return { role: /** @type {const} */ ('publisher'), peer: this.#publisher.peer, endpoint: this.#publisher.input.name }
  }
}
