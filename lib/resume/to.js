/**
 * @import { Mark } from '../core/lineage.js'
 * @import { Gap } from '../core/start.js'
 * @import { Subscriber } from '../core/subscriber.js'
 * @import { Connection, CreateDialler, Ending } from '../transports/transport.js'
 */
import { Deadline } from '../core/deadline.js'
import { parseMark } from '../core/lineage.js'
import { findStart } from '../core/start.js'
import { causeOf } from '../errors.js'
import { RefusedAfterConnect, Rejection } from '../transports/reconnect.js'
import { asRefusal } from '../transports/socket/breaks.js'
import { createConnector } from '../transports/socket/connect.js'
import { Sender } from './sender.js'
import { Closed, PROTOCOL, Wire } from './wire.js'

const REMEDY = 'add ?resume to its --pub, or leave it out here'

/**
 * `--to` with `?resume`.
 * @type {CreateDialler}
 */
export async function createDialler (endpoint, { gate, loops }) {
  const connect = await createConnector(endpoint, { gate, loops })
  /** @type {Sender | undefined} */
  let last

  return {
    async connect (signal, key) {
      const wire = new Wire(await connect(signal))
      const hangUp = () => wire.socket.destroy()
      signal.addEventListener('abort', hangUp)
      try {
        await wire.handshake('ready', gate.handshakeTimeout, REMEDY)
        wire.send(PROTOCOL, 'sender', key)
        const [from = ''] = await wire.handshake('from', gate.handshakeTimeout, REMEDY)
        const previous = last
        const sender = last = new Sender(wire)
        return { serve: (subscriber, { shutdownTimeout }) => new LinkConnection(wire, sender, subscriber, { mark: parseMark(from), previous, timeout: shutdownTimeout }) }
      } catch (error) {
        hangUp()
        throw error instanceof Rejection ? new RefusedAfterConnect(error.message) : asRefusal(error, endpoint)
      } finally {
        signal.removeEventListener('abort', hangUp)
      }
    }
  }
}

/**
 * One connection of such a sink. The far end says where it starts, and confirms what it has, so nothing is in doubt.
 * @implements {Connection}
 */
class LinkConnection {
  #wire
  #sender
  #subscriber
  #timeout
  /** @type {Gap} */
  #gap = 0
  #isEnding = false
  /** @type {Deadline | undefined} */
  #leaving

  /**
   * @param {Wire} wire @param {Sender} sender @param {Subscriber} subscriber
   * @param {{ mark?: Mark, previous?: Sender, timeout: number }} start `mark` is how far the far end has got, if it knows
   */
  constructor (wire, sender, subscriber, { mark, previous, timeout }) {
    this.#wire = wire
    this.#sender = sender
    this.#subscriber = subscriber
    this.#timeout = timeout

    const { cursor, policy } = subscriber
    let wanted = previous?.confirmed ?? cursor.position
    if (mark) {
      const { position, gap } = findStart(cursor.feed, mark, policy.maxAge)
      if (gap === 'unknown') {
        // A mark from one of our earlier runs, past that run's recovered end: the far end already has all that survived, so skip it.
        const isPastOurs = cursor.feed.lineage.ancestors.some(({ id }) => id === mark.id)
        wanted = isPastOurs ? Math.max(position, cursor.position) : cursor.position
        cursor.moveTo(wanted)
        this.#gap = gap
      } else {
        // Its own backlog can reach further back than what the feed keeps for others.
        cursor.moveTo(gap === 0 ? position : Math.max(mark.offset, Math.min(position, cursor.position)))
        wanted = mark.offset
      }
    }
    if (cursor.position > wanted) this.#gap = cursor.position - wanted
    // Lines that it never sent were counted when it skipped them.
    const lost = Math.min(cursor.position, previous?.sent ?? 0) - wanted
    if (lost > 0) subscriber.drop('undelivered', lost, 'its link broke, and the lines that were on their way are no longer kept')
    cursor.keepNothing()
    cursor.keepFrom(0)
    sender.confirmed = cursor.position
  }

  get place () {
    return this.#sender.confirmed
  }

  /** @param {() => void} connected @returns {Promise<Ending>} */
  run (connected) {
    connected()
    const hooks = {
      end: () => this.#end(),
      close: () => this.#wire.socket.destroy(),
      isEnding: () => this.#isEnding,
      onConfirmed: () => this.#onConfirmed()
    }
    return this.#sender.run(this.#subscriber, this.#gap, hooks).catch((error) => {
      this.#wire.socket.destroy()
      this.#leaving?.clear()
      return error instanceof Closed ? { reason: 'ended' } : { reason: 'reset', cause: causeOf(error) }
    })
  }

  /** @type {Sender['noteDrop']} */
  noteDrop (reason, bytes) {
    this.#sender.noteDrop(reason, bytes)
  }

  /** @param {{ shutdownTimeout: number }} endpoint */
  reconfigure ({ shutdownTimeout }) {
    this.#timeout = shutdownTimeout
  }

  leave () {
    this.#leaving ??= new Deadline(this.#timeout, () => this.#wire.socket.destroy())
    this.#end()
  }

  /** @param {Ending} ending */
  account ({ reason, cause }) {
    const { cursor } = this.#subscriber
    this.#subscriber.detach(reason, { cause, resumeAt: Math.min(cursor.keptFrom, cursor.position), repeatsEnd: 0 })
    return cause
  }

  #end () {
    this.#isEnding = true
    if (this.#subscriber.inFlight === 0) this.#sender.tell(this.#subscriber)
    this.#onConfirmed()
  }

  #onConfirmed () {
    const { sent, confirmed } = this.#sender
    if (!this.#subscriber.isClosed) this.#subscriber.cursor.keepFrom(confirmed)
    if (this.#isEnding && confirmed === sent) this.#wire.socket.end()
  }
}
