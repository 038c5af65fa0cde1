/**
 * @import { StoreStats } from '../public.js'
 * @import { Archive } from '../core/archive.js'
 * @import { Counters } from '../core/counters.js'
 * @import { Hub } from '../core/hub.js'
 * @import { Log } from '../log/log.js'
 * @import { Config } from '../options/table.js'
 * @import { Ledger } from '../transports/ledger.js'
 */
import { access, constants, mkdir } from 'node:fs/promises'
import { dirname } from 'node:path'
import { setTimeout as delay } from 'node:timers/promises'
import { startError } from '../errors.js'
import { systemCauseOf } from '../files.js'
import { sharedReads } from './blocks.js'
import { lock } from './lock.js'
import { readIdentity, write, writeTimes } from './records.js'
import { recover } from './recover.js'
import { Segments } from './segments.js'
import { Writer } from './writer.js'

// Positions are saved this often, which bounds what is repeated after a crash. Everything is synced once a second.
const SAVE_INTERVAL = 250
const SYNC_INTERVAL = 1000
const TIMES_INTERVAL = 10_000
const FINEST_TIME = 1000

// The most that publishers can add in a turn after a reader has fallen behind, in units of `behindAt`.
const BURST = 4

/** @typedef {{ counters: Counters, log: Log, ledger: Ledger }} Services */

/** Throws what `openStore` would, but changes nothing and takes no lock. @param {Config} config */
export async function checkStore ({ store = '', delimiter }) {
  try {
    await readIdentity(store, delimiter)
    let folder = store
    while (await access(folder).then(() => false, () => folder !== dirname(folder))) folder = dirname(folder)
    await access(folder, constants.W_OK)
  } catch (error) {
    throw cannotUse(store, error)
  }
}

/**
 * Opens the folder, and makes the feed go on from where it ended.
 * @param {Config} config
 * @param {Hub} hub
 * @param {Services} services
 */
export async function openStore (config, hub, services) {
  const { store: folder = '' } = config
  const core = hub.forStore()
  let unlock
  try {
    await mkdir(folder, { recursive: true, mode: 0o700 })
    unlock = await lock(folder)
    const segments = new Segments(folder, core.feed.limits)
    await recover(folder, segments, core.feed, services)
    return new Store(config, core, segments, unlock, services)
  } catch (error) {
    await unlock?.()
    throw cannotUse(folder, error)
  }
}

/** @param {string} folder @param {unknown} error */
function cannotUse (folder, error) {
  return startError(`cannot use --store ${folder}: ${systemCauseOf(error)}`, error)
}

/**
 * `--store`: the feed on disk, with the positions that go with it.
 * @implements {Archive}
 */
export class Store {
  #folder
  #size
  #core
  #segments
  #unlock
  #services
  #writer
  #closer = new AbortController()
  /** @type {Promise<unknown>} */
  #loops
  /** @type {import('./records.js').Positions | undefined} the last that were saved */
  #positions
  /** What each small file was last given. @type {Record<string, string>} */
  #written = {}
  /** @type {Map<Function, string>} why each kind of upkeep last failed */
  #failures = new Map()
  /** @type {Map<Function, Promise<void>>} so that each kind runs once at a time */
  #running = new Map()

  /**
   * @param {Config} config
   * @param {ReturnType<Hub['forStore']>} core
   * @param {Segments} segments
   * @param {() => Promise<void>} unlock
   * @param {Services} services
   */
  constructor ({ store = '', storeSize: size, storeAge: age }, core, segments, unlock, services) {
    this.#folder = store
    this.#core = core
    this.#segments = segments
    this.#unlock = unlock
    this.#services = services
    this.#writer = new Writer(core, segments, { size, age }, services)
    this.#size = size
    core.feed.archive = this
    this.#loops = Promise.all([this.#repeat(this.#save, SAVE_INTERVAL), this.#repeat(this.#sync, SYNC_INTERVAL), this.#repeat(this.#saveTimes, TIMES_INTERVAL)])
  }

  get reach () {
    return this.#size - 2 * this.#writer.segmentSize - (BURST + 1) * this.#core.feed.limits.behindAt
  }

  get start () {
    return this.#segments.start
  }

  get isFailing () {
    return this.#writer.failure !== undefined
  }

  /** @param {number} position */
  firstUnwritten (position) {
    const end = this.#segments.endOfRun(Math.max(position, this.#segments.expiredUpTo))
    return end < this.#writer.position || this.isFailing ? end : Infinity
  }

  /** @param {number} position */
  lackingFrom (position) {
    const from = Math.max(position, this.#segments.expiredUpTo)
    return { expired: from - position, unwritten: Math.max(0, this.#writer.position - from - this.#segments.bytesFrom(from)) }
  }

  read = sharedReads((position) => this.#segments.read(position))

  /** @returns {StoreStats} */
  stats () {
    const { bytes, start } = this.#segments
    const failure = this.#writer.failure ?? [...this.#failures.values()][0]
    const oldestAgeMs = bytes > 0 ? Math.max(0, Math.round(performance.now() - this.#core.feed.timeline.spanAt(start).time)) : 0
    return { bytes, oldestAgeMs, ...failure && { failure } }
  }

  /** Saves the positions now, so that a new sink is known before its first line. */
  save () {
    return this.#attempt(this.#save)
  }

  /** The feed has ended, and the sinks have closed. */
  async close () {
    this.#closer.abort()
    await this.#loops
    await this.#writer.settle()
    for (const step of [this.#save, this.#sync, this.#saveTimes]) await this.#attempt(step)
    await this.#writer.close()
    await this.#segments.close()
    await this.#unlock()
  }

  /** An upstream's position is saved only once the lines before it are written. */
  #save = async () => {
    const { feed, flush } = this.#core
    const { ledger } = this.#services
    flush()
    const positions = ledger.snapshot(feed.backlog.end)
    await this.#writer.settle()
    if (this.#writer.failure) Object.assign(positions, { end: this.#segments.end, upstreams: this.#positions?.upstreams ?? [] })
    if (this.#isNew('latest', positions)) await write(this.#folder, 'positions.latest.json', positions)
    this.#written.latest = JSON.stringify(positions)
    ledger.noteSaved(this.#positions = positions)
  }

  #sync = async () => {
    const positions = this.#positions
    if (!this.#closer.signal.aborted) this.#writer.maintain()
    if (!positions || !this.#isNew('synced', positions)) return
    await this.#segments.sync()
    await write(this.#folder, 'positions.json', positions, true)
    this.#written.synced = JSON.stringify(positions)
  }

  #saveTimes = async () => {
    const { backlog: { end }, timeline } = this.#core.feed
    if (this.#isNew('times', end)) await writeTimes(this.#folder, end, timeline.summary(FINEST_TIME))
    this.#written.times = JSON.stringify(end)
  }

  /** @param {string} file @param {unknown} content */
  #isNew (file, content) {
    return this.#written[file] !== JSON.stringify(content)
  }

  /** @param {() => Promise<void>} step @param {number} interval */
  async #repeat (step, interval) {
    const { signal } = this.#closer
    while (await delay(interval, true, { signal, ref: false }).catch(() => false)) await this.#attempt(step)
  }

  /** @param {() => Promise<void>} step */
  #attempt (step) {
    const attempt = Promise.resolve(this.#running.get(step)).then(step).then(() => { this.#failures.delete(step) }, (error) => {
      const cause = systemCauseOf(error)
      this.#failures.set(step, cause)
      const incident = { role: /** @type {const} */ ('subscriber'), peer: 'the store', cause }
      this.#services.log.warn('store upkeep', { reason: 'store-failed', incident, describe: () => `cannot save positions in ${this.#folder}: ${cause}; a restart would repeat lines` })
    })
    this.#running.set(step, attempt)
    return attempt
  }
}
