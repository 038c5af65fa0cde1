/**
 * @import { Link } from '../public.js'
 * @import { Log } from '../log/log.js'
 */
import { setTimeout as delay } from 'node:timers/promises'
import { causeOf } from '../errors.js'

const SHORTEST_WAIT = 100
const LONGEST_WAIT = 5000

// A far end that accepts and hangs up is slowed too, but gently: this many brief connections double the wait.
const BRIEF_CONNECTION = 1000
const BRIEF_CONNECTIONS_PER_DOUBLING = 25
// After this many in a row, its changes of state are logged only at `debug`.
const FLAPPING = 10

/** The far end is there and will not do. Unlike its absence, that is worth a log line while already down. */
export class Rejection extends Error {}

/**
 * One connection, from dialling to its end.
 * @callback Attempt
 * @param {() => void} connected to be called once it is up
 * @param {AbortSignal} signal
 * @returns {Promise<string | undefined>} why it ended; rejects if it never came up
 */

/** Keeps one connection up for ever, and logs each change of its state. */
export class Reconnector {
  #log
  #attempt
  #isWanted
  #stopper = new AbortController()
  /** @type {Set<string>} what has been logged of this outage */
  #causes = new Set()
  #running = Promise.resolve()
  #briefConnections = 0
  /** @type {NodeJS.Timeout | undefined} */
  #lastingTimer

  /**
   * @param {Pick<Link, 'role' | 'address' | 'name'>} identity
   * @param {Log} log
   * @param {Attempt} attempt
   * @param {() => boolean} [isWanted] once it is not, it dials no more
   */
  constructor (identity, log, attempt, isWanted = () => true) {
    /** @type {Link} */
    this.link = { ...identity, connected: false, connects: 0 }
    this.#log = log
    this.#attempt = attempt
    this.#isWanted = isWanted
  }

  start () {
    this.#running = this.#run(this.#stopper.signal)
  }

  /** Dials no more. Resolves when the last connection has ended. */
  stop () {
    this.#stopper.abort()
    return this.#running
  }

  /** @param {AbortSignal} signal */
  async #run (signal) {
    let failures = 0
    while (!signal.aborted && this.#isWanted()) {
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
    Object.assign(this.link, { connected: true, connects: this.link.connects + 1, cause: undefined })
    this.#log.linkChanged(this.link)
    this.#causes.clear()
    const message = `--${this.link.role} ${this.link.address} connected`
    const isFlapping = ++this.#briefConnections > FLAPPING
    this.#write(isFlapping ? 'debug' : 'info', message)
    this.#lastingTimer = setTimeout(() => {
      this.#briefConnections = 0
      if (isFlapping) this.#write('info', message)
    }, BRIEF_CONNECTION).unref()
  }

  /**
   * @param {string} event
   * @param {string} cause
   * @param {boolean} isRejection
   */
  #down (event, cause, isRejection) {
    clearTimeout(this.#lastingTimer)
    const wasConnected = this.link.connected
    Object.assign(this.link, { connected: false, cause })
    const isNews = this.#causes.size === 0 || (isRejection && !this.#causes.has(cause))
    if (isNews || wasConnected) this.#log.linkChanged(this.link)
    if (!isNews || this.#stopper.signal.aborted || !this.#isWanted()) return
    this.#causes.add(cause)
    const level = this.#briefConnections > FLAPPING && !isRejection ? 'debug' : 'warn'
    const more = this.#briefConnections === FLAPPING ? '; it keeps hanging up, so that is logged only at debug until a connection lasts' : ''
    this.#write(level, `--${this.link.role} ${this.link.address} ${event}: ${cause}; redialling${more}`)
  }

  /**
   * @param {'debug' | 'info' | 'warn'} level
   * @param {string} message
   */
  #write (level, message) {
    const { role, address, name, cause } = this.link
    this.#log.logger?.[level]({ role, address, endpoint: name, cause }, message)
  }
}
