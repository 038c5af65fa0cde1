/**
 * @import { DropReason } from '../public.js'
 * @import { Gap } from '../core/start.js'
 * @import { Subscriber } from '../core/subscriber.js'
 * @import { Wire } from './wire.js'
 */
import { parseMark } from '../core/lineage.js'
import { StreamOutlet } from '../transports/stream-outlet.js'
import { BATCH_SIZE, KEEP_ALIVE, PROTOCOL } from './wire.js'

/** The end of a link that has the feed. It sends a subscriber's lines in batches, each with the position after it. */
export class Sender {
  /** The position up to which the far end has been told of the feed, and that which it has confirmed. */
  sent = 0
  confirmed = 0

  #wire
  /** @type {Gap} that the far end has yet to be told of */
  #gap = 0

  /** @param {Wire} wire */
  constructor (wire) {
    this.#wire = wire
  }

  /** @param {DropReason} reason @param {number} bytes that its subscriber has lost */
  noteDrop (reason, bytes) {
    if ((reason === 'skipped' || reason === 'too-old') && this.#gap !== 'unknown') this.#gap += bytes
  }

  /**
   * @param {Subscriber} subscriber stands where the far end is to go on
   * @param {Gap} gap before that
   * @param {{ end: () => void, close: () => void, onConfirmed?: () => void, isEnding?: () => boolean }} hooks
   * @returns {Promise<never>} rejects when the link is over
   */
  async run (subscriber, gap, { end, close, onConfirmed, isEnding }) {
    const wire = this.#wire
    const { cursor } = subscriber
    this.#gap = gap
    this.sent = this.confirmed = cursor.position
    wire.send(PROTOCOL, 'feed', cursor.feed.limits.delimiter)
    this.tell(subscriber)

    const stream = new StreamOutlet(wire.socket, { end, close, encode: (lines) => Buffer.concat([this.#header(subscriber, lines), lines]) })
    const sender = this
    subscriber.attach({
      portion: BATCH_SIZE,
      copies: true,
      end,
      close,
      // A heartbeat would enter the far end's feed, and the link has its own.
      write: (lines, position, progress) => position === undefined || stream.write(lines, position, progress),
      acknowledgements: onConfirmed && { get outstanding () { return sender.sent - sender.confirmed }, look: async () => {}, interval: Infinity }
    }, (lines, position) => {
      if (isEnding?.()) return 0
      if (this.#gap !== 0) this.tell(subscriber, position)
      const kept = subscriber.select(lines, position)
      if (kept.length === 0) return lines.length
      this.sent = position + lines.length
      subscriber.send(kept, position)
      return lines.length
    })

    const keepAlive = setInterval(() => { if (subscriber.isReady) this.tell(subscriber) }, KEEP_ALIVE).unref()
    try {
      for (;;) {
        const [verb, mark = ''] = await wire.words()
        const offset = parseMark(mark)?.offset ?? 0
        if (verb !== 'got') throw new Error('it broke the protocol of ?resume')
        this.confirmed = Math.max(this.confirmed, Math.min(offset, this.sent))
        onConfirmed?.()
      }
    } finally {
      clearInterval(keepAlive)
    }
  }

  /** Says where the next line will be, and what is missing before it. No batch may be half written. @param {Subscriber} subscriber */
  tell ({ cursor }, position = cursor.position) {
    const mark = cursor.feed.lineage.format(this.sent = position)
    if (this.#gap === 0) this.#wire.send('at', mark)
    else this.#wire.send('gap', mark, this.#gap)
    this.#gap = 0
  }

  /** @param {Subscriber} subscriber @param {Buffer} lines */
  #header ({ cursor }, lines) {
    return Buffer.from(`lines ${cursor.feed.lineage.format(this.sent)} ${lines.length}\n`)
  }
}
