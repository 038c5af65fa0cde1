/**
 * @import { DropReason } from '../../public.js'
 * @import { Endpoint } from '../../options/endpoint.js'
 * @import { Connection, Dependencies, Dialler, Handle } from '../transport.js'
 */
import { setImmediate as nextTurn } from 'node:timers/promises'
import { randomId } from '../../core/lineage.js'
import { causeOf, PubsubError } from '../../errors.js'
import { formatAddress } from '../../options/address.js'
import { formatDuration, formatSize } from '../../options/units.js'
import { Reconnector, RefusedAfterConnect } from '../reconnect.js'
import { ResendWindow } from './resend-window.js'
import { SinkConnection } from './connection.js'

const EXPIRED = 'the store no longer had its place; raise --store-size or --store-age'

/**
 * @typedef {Pick<Dependencies, 'view' | 'current' | 'onEnd' | 'log' | 'counters' | 'ledger'> & { isInputFinite: () => boolean }} Parts
 */

/**
 * Every `--to`, and standard output: one subscriber that keeps its place through all its connections. It redials, and
 * keeps account of what it loses. The scheme's dialler only makes the connections.
 * @implements {Handle}
 */
export class Sink {
  #parts
  #dialler
  #subscriber
  #reconnector
  #window
  /** @type {Connection | undefined} */
  #connection
  /** @type {Dialler[]} those that a reload has replaced, which are closed once their last connection has ended */
  #retired = []
  #refusedSince = Infinity
  /** @type {{ bytes: number, why: string } | undefined} what it has lost, apart from the gaps that its settings ask for */
  #lost
  /** @type {{ failure?: Error } | undefined} set once it has ended by itself */
  #ended
  #unfollow
  /** Names it to a far end that keeps its position, whatever a reload or a restart does to its name. */
  #key
  /** @type {Promise<unknown> | undefined} the one connection of standard output */
  #piping
  /** @type {number | undefined} the position to save, if the sink was closed while connected */
  #lastPlace
  /**
   * @type {NodeJS.Timeout | undefined} set at a shutdown with a store: the sink ends its present connection, and leaves
   *   its backlog on disk for the next run
   */
  #stopping

  /** @param {Dialler} dialler @param {Parts} parts */
  constructor (dialler, parts) {
    const { view, current, log, counters, ledger } = parts
    const { name, resume } = current()
    const last = ledger.lastPlaceOf(name, formatAddress(current()))
    const key = this.#key = last?.key ?? randomId()
    const position = last?.position ?? (ledger.isStored || resume ? view.feed.backlog.end : undefined)
    this.#parts = parts
    this.#dialler = dialler
    this.#subscriber = view.join(peerOf(current()), { position: position && view.feed.startOfLine(position), onDrop: (...drop) => this.#noteLoss(...drop) })
    this.#unfollow = ledger.follow(() => ({ name: current().name, address: formatAddress(current()), key, position: this.#place }))
    this.#window = new ResendWindow(this.#subscriber, log)
    this.#reconnector = new Reconnector('to', current, { log, counters }, (...attempt) => this.#attempt(...attempt), () => !this.#subscriber.isClosed)
  }

  get link () {
    return this.#parts.current().isDialled ? this.#reconnector.link : undefined
  }

  start () {
    if (this.link) this.#reconnector.start()
    else this.#piping = this.#attempt(() => {}, new AbortController().signal)
  }

  /**
   * Its rate and its `?resend` apply from the next line.
   * @param {Dialler} [dialler] if the new settings need a new connection. The present one is ended in good order first.
   */
  reconfigure (dialler) {
    this.#subscriber.rename(peerOf(this.#parts.current()))
    this.#connection?.reconfigure?.(this.#parts.current())
    if (!dialler) return
    this.#retired.push(this.#dialler)
    this.#dialler = dialler
    this.#refusedSince = Infinity
    this.#connection?.leave()
    this.#reconnector.redial()
  }

  reopen () {
    this.#connection?.outlet?.reopen?.()
  }

  /** Without a store it dials on, since a sink that is down may still come back in time for its backlog. */
  stop (isShutdown = false) {
    if (!isShutdown) return this.#unfollow()
    if (!this.#parts.ledger.isStored) return
    this.#subscriber.noteSaved()
    // In time to end between two lines, rather than be cut off in the middle of one.
    this.#stopping = setTimeout(() => this.#connection?.leave(), this.#parts.current().shutdownTimeout / 2)
    if (!this.#connection) this.#subscriber.close('shutdown')
  }

  async close () {
    clearTimeout(this.#stopping)
    await this.#reconnector.stop()
    // A write to a terminal that is stopped never ends.
    await Promise.race([this.#piping, nextTurn()])
    await Promise.all([...this.#retired, this.#dialler].map((dialler) => dialler.close?.()))
  }

  loss () {
    if (this.#ended) return this.#ended.failure?.message
    const lost = this.#lost ?? (this.#stopping ? this.#lostByStore() : this.#lostInDoubt())
    if (!lost) return undefined
    const { bytes, why } = lost
    return `sink ${this.#subscriber.peer} ${bytes > 0 ? `lost up to ${formatSize(bytes)}` : 'may have lost lines'}: ${why}`
  }

  /** The part of its backlog that the next run will not find. The store has closed by now. */
  #lostByStore () {
    const { expired = 0, unwritten = 0 } = this.#subscriber.cursor.feed.archive?.lackingFrom(this.#place) ?? {}
    if (expired > 0 && this.#parts.current().slowSubscriber !== 'skip') return { bytes: expired + unwritten, why: EXPIRED }
    if (unwritten > 0) return { bytes: unwritten, why: 'that much of its backlog could not be written to the store' }
  }

  #lostInDoubt () {
    if (this.#window.isInDoubt) return { bytes: 0, why: 'its connection broke, and it was not back in time for its ?resend' }
  }

  /** @param {() => void} connected @param {AbortSignal} signal @returns {Promise<string | undefined>} why it ended */
  async #attempt (connected, signal) {
    try {
      const dialled = await this.#dialler.connect(signal, this.#key).finally(() => this.#closeRetired())
      this.#refusedSince = Infinity
      const { current, counters } = this.#parts
      const connection = this.#connection = 'serve' in dialled
        ? dialled.serve(this.#subscriber, current())
        : new SinkConnection(dialled, this.#subscriber, this.#window, current(), counters)
      // A reload has replaced the dialler meanwhile.
      if (signal.aborted) connection.leave()
      const ending = await connection.run(connected)
      this.#connection = undefined

      if (!this.link) this.#end(ending.failure, ending.cause)
      // A write that was cut short is no loss, since the store has its lines.
      if (this.#stopping && this.#subscriber.inFlight > 0) this.#subscriber.close('shutdown')
      const cause = connection.account(ending)
      if (this.#subscriber.isClosed) this.#keepPlace(connection.place)
      if (this.#stopping) this.#subscriber.close('shutdown')
      if ('isUnproven' in dialled && dialled.isUnproven && ending.cause) throw new Error(ending.cause)
      return cause
    } catch (error) {
      this.#onFailedDial(error)
      throw error
    }
  }

  /** @param {number} place */
  #keepPlace (place) {
    const { cursor, peer } = this.#subscriber
    const bytes = cursor.position - place
    this.#lastPlace = place
    if (!this.#stopping || bytes <= 0 || this.#parts.current().resume) return
    this.#parts.log.logger?.warn({ bytes }, `sink ${peer} had not taken its last ${formatSize(bytes)} at the shutdown; the next run sends that again, so some of it may repeat`)
  }

  get #place () {
    return this.#lastPlace ?? this.#connection?.place ?? this.#subscriber.cursor.position
  }

  #closeRetired () {
    for (const dialler of this.#retired.splice(0)) dialler.close?.()
  }

  /** A server redials for ever, but a run with a finite input has to end. @param {unknown} error */
  #onFailedDial (error) {
    const { current, log, isInputFinite } = this.#parts
    const { peer, view, holdsUpPublishers } = this.#subscriber
    const now = performance.now()
    this.#refusedSince = error instanceof RefusedAfterConnect ? Math.min(this.#refusedSince, now) : Infinity

    if (now - this.#refusedSince >= current().shutdownTimeout && isInputFinite() && (view.isComplete || holdsUpPublishers)) {
      this.#end(new PubsubError('ERR_PUBSUB_CUT', `gave up on sink ${peer} before it had the whole input: ${causeOf(error)}`), causeOf(error))
    } else if (holdsUpPublishers) {
      log.warn(`waiting for ${peer}`, {
        reason: 'sink-down',
        incident: { role: 'subscriber', peer },
        describe: () => `publishers are paused until --to ${peer} is back; ?slow-subscriber=skip on it would let them go on`
      })
    }
  }

  /** @param {Error | undefined} failure @param {string | undefined} cause none if we had ended it */
  #end (failure, cause) {
    if (!cause || this.#subscriber.isClosed) return
    this.#ended = { failure }
    this.#parts.onEnd(failure)
    this.#subscriber.close(failure ? 'reset' : 'ended', cause)
  }

  /** @param {DropReason} reason @param {number} bytes @param {string} [cause] */
  #noteLoss (reason, bytes, cause) {
    const { slowSubscriber, maxLag, shutdownTimeout } = this.#parts.current()
    this.#connection?.noteDrop?.(reason, bytes, cause)
    if (reason === 'too-old' || (reason === 'skipped' && slowSubscriber === 'skip')) return
    this.#lost ??= { bytes: 0, why: explainLoss(reason, cause, { maxLag, shutdownTimeout, isStored: this.#parts.ledger.isStored }) }
    this.#lost.bytes += bytes
  }
}

/** @param {Endpoint} endpoint */
function peerOf (endpoint) {
  return endpoint.isDialled ? formatAddress(endpoint) : 'stdout'
}

/**
 * @param {DropReason} reason
 * @param {string | undefined} cause
 * @param {{ maxLag: number, shutdownTimeout: number, isStored: boolean }} limits
 */
function explainLoss (reason, cause, { maxLag, shutdownTimeout, isStored }) {
  if (reason === 'skipped' && isStored) return EXPIRED
  if (reason === 'skipped') return `it was over --max-lag ${formatSize(maxLag)} behind; ?slow-subscriber=wait on it would slow the input instead`
  if (reason === 'datagram-failed') return `a datagram failed: ${cause}`
  return cause ?? `it was still down or behind at --shutdown-timeout ${formatDuration(shutdownTimeout)}`
}
