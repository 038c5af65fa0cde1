/**
 * @import { Link } from '../public.js'
 * @import { Counters } from '../core/counters.js'
 * @import { Log } from '../log/log.js'
 * @import { Endpoint } from '../options/endpoint.js'
 */
import { setTimeout as delay } from 'node:timers/promises'
import { causeOf } from '../errors.js'
import { formatAddress } from '../options/address.js'

const SHORTEST_WAIT = 100
const LONGEST_WAIT = 5000

// A far end that accepts and hangs up is slowed too, but gently: this many brief connections double the wait.
const BRIEF_CONNECTION = 1000
const BRIEF_CONNECTIONS_PER_DOUBLING = 25
// After this many in a row, its changes of state are logged only at `debug`.
const FLAPPING = 10

/** The far end is there and will not do. Unlike its absence, that is worth a log line while already down. */
export class Rejection extends Error {}

/** The far end took the connection, and then turned it away. */
export class RefusedAfterConnect extends Rejection {}

/**
 * One connection, from dialling to its end.
 * @callback Attempt
 * @param {() => void} connected to be called once it is up
 * @param {AbortSignal} signal aborts when this connection is no longer wanted
 * @returns {Promise<string | undefined>} why it ended; rejects if it never came up
 */

/** Keeps one connection up for ever, and logs each change of its state. */
export class Reconnector {
  #role
  #target
  #log
  #counters
  #attempt
  #isWanted
  /** @type {Pick<Link, 'connected' | 'connects' | 'cause'>} */
  #state = { connected: false, connects: 0 }
  /** Of the present attempt, and the wait after it. */
  #aborter = new AbortController()
  #isStopped = false
  /** @type {Set<string>} what has been logged of this outage */
  #causes = new Set()
  #running = Promise.resolve()
  #briefConnections = 0
  /** @type {NodeJS.Timeout | undefined} */
  #lastingTimer

  /**
   * @param {Link['role']} role
   * @param {() => Endpoint | string} target the address that it dials, which a reload can change
   * @param {{ log: Log, counters: Counters }} services
   * @param {Attempt} attempt
   * @param {() => boolean} [isWanted] once it is not, it dials no more
   */
  constructor (role, target, { log, counters }, attempt, isWanted = () => true) {
    this.#role = role
    this.#target = target
    this.#log = log
    this.#counters = counters
    this.#attempt = attempt
    this.#isWanted = () => !this.#isStopped && isWanted()
  }

  /** @returns {Link} */
  get link () {
    const target = this.#target()
    const identity = typeof target === 'string' ? { address: target } : { address: formatAddress(target), name: target.name }
    return { role: this.#role, ...identity, ...this.#state }
  }

  start () {
    this.#running = this.#run()
  }

  /** Gives up the present dial or wait. The next dial follows as soon as the last connection has ended. */
  redial () {
    this.#aborter.abort()
    this.#causes.clear()
  }

  /** Dials no more. Resolves when the last connection has ended. */
  stop () {
    this.#isStopped = true
    this.#aborter.abort()
    return this.#running
  }

  async #run () {
    let failures = 0
    while (this.#isWanted()) {
      if (this.#aborter.signal.aborted) failures = 0
      const { signal } = this.#aborter = new AbortController()
      try {
        const cause = await this.#attempt(() => this.#up(), signal)
        failures = 0
        this.#down('lost', cause ?? 'the far end closed the connection', false)
      } catch (error) {
        failures++
        this.#down('cannot connect', causeOf(error), error instanceof Rejection)
      }
      const doublings = failures + this.#briefConnections / BRIEF_CONNECTIONS_PER_DOUBLING
      const wait = Math.min(LONGEST_WAIT, SHORTEST_WAIT * 2 ** doublings)
      // The jitter keeps many servers from all coming back at one moment.
      await delay(wait * (0.5 + Math.random() / 2), undefined, { signal }).catch(() => {})
    }
  }

  #up () {
    this.#state = { connected: true, connects: this.#state.connects + 1, cause: undefined }
    this.#counters.link(this.link)
    this.#causes.clear()
    const message = `--${this.link.role} ${this.link.address} connected`
    const isFlapping = ++this.#briefConnections > FLAPPING
    this.#write(isFlapping ? 'debug' : 'info', message)
    this.#lastingTimer = setTimeout(() => {
      this.#briefConnections = 0
      if (isFlapping) this.#write('info', message)
    }, BRIEF_CONNECTION).unref()
  }

  /** @param {string} event @param {string} cause @param {boolean} isRejection */
  #down (event, cause, isRejection) {
    clearTimeout(this.#lastingTimer)
    const wasConnected = this.link.connected
    this.#state = { ...this.#state, connected: false, cause }
    const isNews = this.#causes.size === 0 || (isRejection && !this.#causes.has(cause))
    if (isNews || wasConnected) this.#counters.link(this.link)
    if (!isNews || this.#aborter.signal.aborted || !this.#isWanted()) return
    this.#causes.add(cause)
    const level = this.#briefConnections > FLAPPING && !isRejection ? 'debug' : 'warn'
    const more = this.#briefConnections === FLAPPING ? '; it keeps hanging up, so that is logged only at debug until a connection lasts' : ''
    this.#write(level, `--${this.link.role} ${this.link.address} ${event}: ${cause}; redialling${more}`)
  }

  /** @param {'debug' | 'info' | 'warn'} level @param {string} message */
  #write (level, message) {
    const { role, address, name, cause } = this.link
    this.#log.logger?.[level]({ role, address, endpoint: name, cause }, message)
  }
}
