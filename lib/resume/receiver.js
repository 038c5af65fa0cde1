/**
 * @import { CloseReason } from '../public.js'
 * @import { Endpoint } from '../options/endpoint.js'
 * @import { Dependencies } from '../transports/transport.js'
 * @import { Wire } from './wire.js'
 */
import { causeOf } from '../errors.js'
import { noteMember } from '../security/members.js'
import { Rejection } from '../transports/reconnect.js'
import { batchesOf } from './batches.js'
import { KEEP_ALIVE, PROTOCOL } from './wire.js'

// What has entered the feed is confirmed this soon, so that the sender can let go of it.
const CONFIRM_INTERVAL = 50

/**
 * Asks the far end for its feed.
 * @param {Wire} wire @param {string} from @param {Pick<Endpoint, 'handshakeTimeout'>} endpoint @param {string} remedy
 * @returns {Promise<number>} its delimiter
 */
export async function askForFeed (wire, from, { handshakeTimeout }, remedy) {
  wire.send(PROTOCOL, 'from', from)
  return Number(await wire.handshake('feed', handshakeTimeout, remedy))
}

/** @param {number} theirs @param {Endpoint} endpoint */
export function refuseOtherDelimiter (theirs, { delimiter }) {
  if (theirs !== delimiter) throw new Rejection('its server has another --delimiter; give both the same')
}

/** The end of a link that publishes what it is sent, and keeps the position that goes with it. */
export class Receiver {
  #wire
  #upstream
  #parts
  #publisher
  /** @type {string | undefined} after the last batch that the publisher was given */
  #mark
  #isOpen = true
  #wake = () => {}
  /** @type {NodeJS.Timeout | undefined} */
  #nextConfirmation
  #isConfirmingSoon = false
  /** @type {(cause?: string) => void} */
  #onClosed = () => {}
  /** @type {Promise<string | undefined>} resolves, with the cause, once all that it took is in the feed */
  closed = new Promise((resolve) => { this.#onClosed = resolve })

  /**
   * @param {Wire} wire @param {string} peer
   * @param {() => string} upstream the name under which its position is kept
   * @param {Pick<Dependencies, 'input' | 'counters' | 'ledger' | 'current'>} parts
   */
  constructor (wire, peer, upstream, parts) {
    this.#wire = wire
    this.#upstream = upstream
    this.#parts = parts
    this.#publisher = parts.input.connect(peer, {
      resume: () => this.#advance(),
      stop: () => this.#hangUp(),
      close: (reason, cause) => {
        this.#hangUp()
        this.#advance()
        this.#onClosed(cause ?? (reason === 'ended' ? undefined : reason))
      }
    })
    noteMember(wire.socket, this)
    this.#confirm()
    this.#run().then(() => this.close('ended'), (error) => this.close('reset', causeOf(error)))
  }

  /** @param {CloseReason} reason @param {string} [cause] */
  close (reason, cause) {
    this.#publisher.close(reason, cause)
  }

  async #run () {
    const { counters, current, input } = this.#parts
    const publisher = this.#publisher
    const drop = (/** @type {'gap' | 'line-too-long'} */ reason, /** @type {number} */ bytes) => {
      counters.drop(reason, { role: 'publisher', peer: publisher.peer, endpoint: input.name, bytes })
    }
    const onHeld = (/** @type {number} */ bytes) => {
      publisher.assemble(bytes)
      return this.#room()
    }

    for await (const { mark, lines, gap, tooLong } of batchesOf(this.#wire, current(), onHeld)) {
      // What still comes after we have hung up is read, so that it causes no reset, and will be sent again.
      if (!this.#isOpen) continue
      if (gap !== 0) drop('gap', gap === 'unknown' ? 0 : gap)
      if (tooLong > 0) drop('line-too-long', tooLong)
      this.#mark = mark
      if (lines.length > 0) publisher.writeMessage(lines)
      else if (tooLong > 0) publisher.assemble(0)
      if (publisher.isPaused) await this.#room()
      else this.#advance()
    }
  }

  async #room () {
    if (this.#publisher.isPaused && this.#isOpen) await new Promise((resolve) => { this.#wake = () => resolve(undefined) })
  }

  /** All that the publisher was given is in the feed. */
  #advance () {
    const mark = this.#mark
    if (mark) this.#parts.ledger.advance(this.#upstream(), mark)
    this.#wake()
    if (this.#isOpen && !this.#isConfirmingSoon) this.#confirmIn(CONFIRM_INTERVAL)
  }

  #confirm () {
    const confirmed = this.#parts.ledger.confirmed(this.#upstream())
    this.#wire.send('got', confirmed ?? 'nothing')
    this.#confirmIn(this.#mark && this.#mark !== confirmed && !this.#publisher.isPaused ? CONFIRM_INTERVAL : KEEP_ALIVE)
  }

  /** @param {number} delay */
  #confirmIn (delay) {
    clearTimeout(this.#nextConfirmation)
    this.#isConfirmingSoon = delay === CONFIRM_INTERVAL
    this.#nextConfirmation = setTimeout(() => this.#confirm(), delay).unref()
  }

  /** Without a store, this last confirmation is all that keeps the sender from repeating lines to our next run. */
  #hangUp () {
    if (!this.#isOpen) return
    this.#isOpen = false
    clearTimeout(this.#nextConfirmation)
    // Part of a batch is no loss, since it will be sent again.
    this.#publisher.assemble(0)
    if (this.#mark && !this.#parts.ledger.isStored) this.#wire.send('got', this.#mark)
    this.#wire.socket.end()
    this.#wake()
  }
}
