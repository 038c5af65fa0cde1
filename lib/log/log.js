/**
 * @import { Logger } from 'pino'
 * @import { DropReason } from '../public.js'
 * @import { Counters, Incident } from '../core/counters.js'
 * @import { Config } from '../options/table.js'
 * @import { Warning } from './messages.js'
 */
import { formatSize } from '../options/units.js'
import { CLOSE_WARNINGS, DROP_WARNINGS, NOTICES } from './messages.js'

// Repeats are summed up over a time that doubles while they go on.
const FIRST_INTERVAL = 10_000
const LONGEST_INTERVAL = 600_000

/** @typedef {{ reason: string, incident: Incident, describe: () => string }} Entry */
/** @typedef {{ repeats: number, bytes: number, last: Entry, timer: NodeJS.Timeout }} Tally */

/** The server's log. Turns what is counted into warnings, and sums up those that repeat. */
export class Log {
  /** @type {Map<string, Tally>} */
  #tallies = new Map()
  #counters
  #config
  #areLossesMuted = false

  /**
   * @param {Logger | undefined} logger
   * @param {Counters} counters
   * @param {() => Config} config from which messages quote the limits
   */
  constructor (logger, counters, config) {
    this.logger = logger
    this.#counters = counters
    this.#config = config
    if (!logger) return
    counters.on('open', (incident) => logger.debug(incident, `${this.#who(incident)} connected`))
    counters.on('drop', (reason, incident) => this.#areLossesMuted || this.#note('lost bytes', reason, incident, this.dropWarning(reason)))
    counters.on('close', (reason, incident) => {
      if (!this.#areLossesMuted || reason !== 'shutdown-timeout') this.#note('closed', reason, incident, CLOSE_WARNINGS[reason])
    })
    counters.on('notice', (reason, incident) => this.#note('waits', reason, incident, NOTICES[reason]))
  }

  /**
   * Logs the first warning of a kind at once, and the rest as a sum.
   * @param {string} kind
   * @param {Entry} entry
   */
  warn (kind, entry) {
    const tally = this.#tallies.get(kind)
    if (tally) {
      tally.repeats++
      tally.bytes += entry.incident.bytes ?? 0
      tally.last = entry
    } else {
      this.logger?.warn(fieldsOf(entry), entry.describe())
      this.#startTally(kind, entry, FIRST_INTERVAL)
    }
  }

  /** @param {DropReason} reason @returns {Warning | undefined} none if such a drop is routine */
  dropWarning (reason) {
    // Whoever asks for a replay or for ?resume means older lines to go.
    return reason === 'no-subscriber' && (this.#config().replay > 0 || this.#config().endpoints.some(({ resume, subscribes }) => resume && subscribes)) ? undefined : DROP_WARNINGS[reason]
  }

  /** @param {Warning} warning @param {Incident} incident @returns {string} who, why, and the remedy */
  describe (warning, incident) {
    return warning({ ...incident, who: this.#who(incident), size: formatSize(incident.bytes ?? 0) }, this.#config())
  }

  /** From now on drops, and publishers that the shutdown cuts off, are counted without a log line. */
  muteLosses () {
    this.#counters.announce()
    this.#areLossesMuted = true
  }

  close () {
    this.#counters.announce()
    for (const kind of [...this.#tallies.keys()]) this.#sumUp(kind)
  }

  /** @param {string} event @param {string} reason @param {Incident} incident @param {Warning} [warning] */
  #note (event, reason, incident, warning) {
    if (!warning) return this.logger?.debug({ reason, ...incident }, `${this.#who(incident)} ${event}: ${reason}`)
    this.warn(`${event} ${reason}`, { reason, incident, describe: () => this.describe(warning, incident) })
  }

  /** @param {Incident} incident */
  #who ({ role, peer, endpoint: name }) {
    const endpoint = this.#config().endpoints.find((candidate) => candidate.name === name)
    // One that a reload has just removed is known by its address being its peer.
    const isSink = endpoint?.isSink ?? (role === 'subscriber' && /^\w+:\/[^#]*$/.test(peer))
    return `${isSink ? 'sink' : role} ${peer}${endpoint?.givenName ? ` (${name})` : ''}`
  }

  /** @param {string} kind @param {Entry} last @param {number} interval */
  #startTally (kind, last, interval) {
    const timer = setTimeout(() => {
      if (this.#sumUp(kind)) this.#startTally(kind, last, Math.min(2 * interval, LONGEST_INTERVAL))
    }, interval).unref()
    this.#tallies.set(kind, { repeats: 0, bytes: 0, last, timer })
  }

  /** @param {string} kind @returns {boolean} whether there were repeats */
  #sumUp (kind) {
    const { repeats, bytes, last, timer } = /** @type {Tally} */ (this.#tallies.get(kind))
    this.#tallies.delete(kind)
    clearTimeout(timer)
    if (repeats === 0) return false
    const sum = `${repeats} more ${repeats === 1 ? 'time' : 'times'}${bytes > 0 ? `, ${formatSize(bytes)} in all` : ''}`
    this.logger?.warn({ ...fieldsOf(last), repeats, bytes }, `${sum}, most recently: ${last.describe()}`)
    return true
  }
}

/** pino prints an error's stack only under the name `err`. @param {Entry} entry */
function fieldsOf ({ reason, incident: { error, ...incident } }) {
  return { reason, ...incident, ...error !== undefined && { err: error } }
}
