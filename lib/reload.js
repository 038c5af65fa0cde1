/**
 * @import { Addresses } from './public.js'
 * @import { Endpoint } from './options/endpoint.js'
 * @import { Config } from './options/table.js'
 * @import { Runtime } from './runtime.js'
 */
import { isDeepStrictEqual } from 'node:util'
import { causeOf, PubsubError, usageError } from './errors.js'
import { warnIfUnlocked } from './log/start-up.js'
import { formatAddress } from './options/address.js'
import { nameOf, uniqueName } from './options/endpoint.js'
import { flagOf, OPTIONS } from './options/table.js'
import { refuseLoops } from './transports/loops.js'

const ADDRESSES = ['pub', 'sub', 'from', 'to', 'http', 'host']
// These change with the --http address, but routes in someone else's server have none.
const ROUTES = ['httpSub', 'httpPub', 'httpOrigin']
const OTHERS = /** @type {const} */ (['pubAllow', 'subAllow', 'logLevel'])

/** Changes a running server's options: all of them, or none. */
export class Reloader {
  #runtime
  /** @type {Promise<unknown>} one reload runs at a time */
  #last = Promise.resolve()
  /** @type {Set<Promise<void>>} removed addresses, whose subscribers are taking their backlog */
  #leaving = new Set()

  /** @param {Runtime} runtime */
  constructor (runtime) {
    this.#runtime = runtime
    runtime.dependants.push({ settle: () => this.#last })
  }

  /** Certificates, tokens and files that are written to. Each succeeds or fails by itself. */
  reloadFiles (isAll = true) {
    const { gate, log, transports } = this.#runtime
    if (isAll || gate.hasFiles) gate.reload(log.logger)
    transports.reopen()
  }

  /**
   * @param {() => Config} readConfig
   * @returns {Promise<Addresses>} rejects, with the old set-up running, if any part cannot be had
   */
  reload (readConfig) {
    const runtime = this.#runtime
    const reloading = this.#last.then(async () => {
      await runtime.listening
      if (runtime.closing) throw new PubsubError('ERR_PUBSUB_CLOSED', 'the server is closed')
      this.reloadFiles(false)
      try {
        await this.#apply(readConfig())
      } catch (error) {
        runtime.log.logger?.error(`cannot reload: ${causeOf(error)}; the old set-up keeps running`)
        throw error
      }
    })
    this.#last = reloading.catch(() => {})
    return reloading.then(() => Promise.all(this.#leaving)).then(() => runtime.transports.addresses())
  }

  /** @param {Config} next */
  async #apply (next) {
    const runtime = this.#runtime
    const { config, log, gate } = runtime
    const { endpoints, added, removed } = compare(config.endpoints, next.endpoints)
    const isMounted = runtime.transports.endpoints().some(({ scheme }) => scheme === 'mounted')
    refuseRestart(config, next, [...ADDRESSES, ...OTHERS, ...isMounted ? [] : ROUTES], runtime.listening ? [...added, ...removed] : [])
    await refuseLoops(endpoints)
    const handles = runtime.listening ? await this.#swap(added, removed) : []

    const changed = OTHERS.filter((name) => !isDeepStrictEqual(config[name], next[name]))
    runtime.config = log.config = Object.freeze({ ...next, endpoints })
    gate.setAllowLists(next)
    if (log.logger && changed.includes('logLevel')) log.logger.level = next.logLevel
    for (const handle of handles) handle.start?.()

    const changes = { added: added.map(nameOf), removed: removed.map(nameOf), changed: changed.map((name) => `--${flagOf(name)}`) }
    const summary = Object.entries(changes).filter(([, list]) => list.length > 0).map(([verb, list]) => `${verb} ${list.join(', ')}`)
    log.logger?.info({ ...runtime.transports.addresses(), ...changes }, `reloaded: ${summary.join('; ') || 'nothing has changed'}`)
    if (log.logger && summary.length > 0) warnIfUnlocked(log.logger, next, runtime.transports.endpoints())
  }

  /**
   * @param {Endpoint[]} added
   * @param {Endpoint[]} removed
   * @returns {Promise<import('./transports/index.js').Handle[]>} those that were added, to be started
   */
  async #swap (added, removed) {
    const { transports, config } = this.#runtime
    const createSplitter = await this.#runtime.loadSplitter()
    const bound = new Map(removed.map((endpoint) => [endpoint, transports.boundAs(endpoint)]))
    const clash = (/** @type {Endpoint} */ endpoint, /** @type {Endpoint} */ old) => needsSamePlace(endpoint, bound.get(old) ?? old)
    const inTheWay = removed.filter((old) => added.some((endpoint) => clash(endpoint, old)))
    const blocked = added.filter((endpoint) => inTheWay.some((old) => clash(endpoint, old)))

    const handles = new Map()
    /** @type {Endpoint[]} */
    const closed = []
    try {
      // All that can fail is tried before any client is disturbed.
      for (const endpoint of added) await transports.check(endpoint)
      for (const endpoint of added.filter((one) => !blocked.includes(one))) handles.set(endpoint, await transports.open(endpoint, createSplitter))
      const sinks = blocked.filter(({ isSink }) => isSink)
      for (const old of inTheWay) {
        const index = old.isSink ? sinks.findIndex((endpoint) => clash(endpoint, old)) : -1
        closed.push(old)
        await this.#remove(old, config.shutdownTimeout, index === -1 ? undefined : sinks.splice(index, 1)[0])
      }
      for (const endpoint of blocked) handles.set(endpoint, await transports.open(endpoint, createSplitter))
    } catch (error) {
      for (const endpoint of handles.keys()) await this.#remove(endpoint, 0)
      for (const endpoint of closed) await this.#restore(endpoint, bound.get(endpoint))
      transports.dropSuccessors()
      throw error
    }
    await Promise.all(removed.filter((endpoint) => !closed.includes(endpoint)).map((endpoint) => this.#remove(endpoint, config.shutdownTimeout)))
    return [...handles.values()]
  }

  /**
   * @param {Endpoint} endpoint
   * @param {Endpoint} [placed] as it was bound
   */
  async #restore (endpoint, placed) {
    const runtime = this.#runtime
    try {
      const handle = await runtime.transports.open(endpoint, await runtime.loadSplitter(), placed)
      handle.start?.()
    } catch (error) {
      runtime.log.logger?.error(`${causeOf(error)}; it stays closed until the next reload`)
      const endpoints = runtime.config.endpoints.filter((other) => other !== endpoint)
      runtime.config = runtime.log.config = Object.freeze({ ...runtime.config, endpoints })
    }
  }

  /**
   * @param {Endpoint} endpoint
   * @param {number} timeout
   * @param {Endpoint} [successor]
   * @returns {Promise<unknown>} resolves once its place is free. Its subscribers may take longer.
   */
  #remove (endpoint, timeout, successor) {
    return new Promise((resolve) => {
      const leaving = this.#runtime.transports.close(endpoint, timeout, { successor, onStopped: () => resolve(undefined) })
        .then(() => { this.#leaving.delete(leaving) })
      this.#leaving.add(leaving)
    })
  }
}

/**
 * An address that has not changed keeps its very object, by which its transport is known.
 * @param {Endpoint[]} old
 * @param {Endpoint[]} wanted
 */
function compare (old, wanted) {
  const removed = [...old]
  const endpoints = wanted.map((endpoint) => {
    // A twin's number follows from its place in the list, so it alone is no change.
    const index = removed.findIndex((other) => isDeepStrictEqual({ ...other, name: other.givenName }, { ...endpoint, name: endpoint.givenName }))
    return index === -1 ? endpoint : removed.splice(index, 1)[0]
  })
  const names = new Set(endpoints.filter((endpoint) => old.includes(endpoint)).map(({ name }) => name))
  const named = endpoints.map((endpoint) => old.includes(endpoint) ? endpoint : Object.freeze({ ...endpoint, name: uniqueName(endpoint, names) }))
  return { endpoints: named, added: named.filter((endpoint) => !old.includes(endpoint)), removed }
}

/**
 * @param {Config} config
 * @param {Config} next
 * @param {string[]} changeable
 * @param {Endpoint[]} changed
 */
function refuseRestart (config, next, changeable, changed) {
  const names = /** @type {(keyof Config)[]} */ ([...OPTIONS.keys(), 'authorize'])
  const fixed = names.filter((name) => !changeable.includes(name) && !isDeepStrictEqual(config[name], next[name]))
  const pipes = changed.filter(({ scheme }) => scheme === 'stdio').map(nameOf)
  const all = new Set([...fixed.map((name) => `--${flagOf(name)}`), ...pipes])
  if (all.size > 0) throw usageError(`a change of ${[...all].join(', ')} needs a restart; addresses, allow lists and --log-level can change`)
}

/**
 * Hosts are not compared, since one can stand for another, or for all.
 * @param {Endpoint} one
 * @param {Endpoint} other
 */
function needsSamePlace (one, other) {
  if (one.isSink && other.isSink) return formatAddress(one) === formatAddress(other)
  // A device or a file has one user at a time, as a listener's port has.
  if (one.path || other.path) return one.path === other.path && (one.scheme !== 'unix' || !(one.isDialled || other.isDialled))
  return !one.isDialled && !other.isDialled && one.port === other.port && one.isDatagram === other.isDatagram
}
