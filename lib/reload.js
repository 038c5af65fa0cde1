/**
 * @import { Addresses } from './public.js'
 * @import { OpenEndpoint, Plan } from './open-endpoint.js'
 * @import { Endpoint } from './options/endpoint.js'
 * @import { Config } from './options/table.js'
 * @import { Runtime } from './runtime.js'
 */
import { isDeepStrictEqual } from 'node:util'
import { causeOf, PubsubError, usageError } from './errors.js'
import { warnIfUnlocked } from './log/lifecycle.js'
import { differsOnlyInLimits, findChanges, needsSamePlace } from './options/changes.js'
import { internalEndpoint, nameOf } from './options/endpoint.js'
import { flagOf, OPTIONS } from './options/table.js'
import { refuseLoops } from './transports/loop-guard.js'

// Options that a reload can change: those that show as changes to addresses, and the rest.
const OF_ADDRESSES = ['pub', 'sub', 'from', 'to', 'http', 'host', 'httpSub', 'httpPub', 'httpOrigin']
const OTHERS = /** @type {const} */ (['pubAllow', 'subAllow', 'logLevel', 'maxLag', 'maxConnections', 'stallTimeout', 'handshakeTimeout', 'shutdownTimeout'])

/** Changes a running server's options: all of them, or none. */
export class Reloader {
  #runtime
  /** @type {Promise<unknown>} one reload runs at a time */
  #last = Promise.resolve()
  /** @type {Promise<unknown>} removed addresses, whose subscribers are taking their backlog */
  #leaving = Promise.resolve()

  /** @param {Runtime} runtime */
  constructor (runtime) {
    this.#runtime = runtime
    runtime.dependants.push({ settle: () => this.#last })
  }

  /** Certificates, tokens and files that are written to. Each succeeds or fails by itself. */
  reloadFiles () {
    this.#finish(this.#readFiles().failure)
  }

  /**
   * @param {() => Config} readConfig
   * @param {boolean} [givesLevel] without a level a program's logger decides, so giving the default one is a change too
   * @returns {Promise<Addresses>} rejects, with the old set-up running, if any part cannot be had
   */
  reload (readConfig, givesLevel = false) {
    const runtime = this.#runtime
    const reloading = this.#last.then(async () => {
      await runtime.listening
      if (runtime.closing) throw new PubsubError('ERR_PUBSUB_CLOSED', 'the server is closed')
      const { changed, failure } = this.#readFiles(runtime.gate.locks.hasFiles)
      try {
        const changes = await this.#apply(readConfig(), givesLevel)
        this.#finish(failure)
        this.#report({ ...changes, changed: [...changes.changed, ...new Set(changed)] })
      } catch (error) {
        this.#finish(causeOf(error))
        runtime.log.logger?.error(`cannot reload: ${causeOf(error)}; the old set-up keeps running`)
        throw error
      }
    })
    this.#last = reloading.catch(() => {})
    return reloading.then(() => this.#leaving).then(() => runtime.endpoints.addresses())
  }

  #readFiles (hasLocks = true) {
    const { gate, log, endpoints } = this.#runtime
    endpoints.reopen()
    return hasLocks ? gate.locks.reload(log.logger) : { changed: [] }
  }

  /** Only now are clients checked, since a token may have moved from one file to another. @param {string | undefined} failure */
  #finish (failure) {
    const { gate, log: { logger } } = this.#runtime
    this.#runtime.reloadFailure = failure ? { cause: failure, time: Date.now() } : undefined
    gate.locks.warnIfEmpty(logger)
    const revoked = gate.grants.revoke()
    if (revoked > 0) logger?.info({ revoked }, `disconnected ${revoked} ${revoked === 1 ? 'client' : 'clients'} whose token or address is no longer allowed`)
  }

  /** @param {Config} next @param {boolean} givesLevel */
  async #apply (next, givesLevel) {
    const runtime = this.#runtime
    const { config, log, gate } = runtime
    // A program can publish, subscribe and mount the routes without ever opening the addresses.
    const hasListened = runtime.listening !== undefined
    const running = [...runtime.endpoints.all]
    const mounted = running.some(({ endpoint }) => endpoint.scheme === 'mounted') ? [internalEndpoint('mounted', next)] : []
    const { endpoints, added, changed, removed } = findChanges(running, [...hasListened ? next.endpoints : [], ...mounted])
    const gone = removed.map(({ endpoint }) => endpoint)

    // All that can fail is tried before any client is disturbed.
    refuseRestart(config, next, [...added, ...gone])
    await refuseLoops(next.endpoints)
    /** @type {Map<Endpoint, Plan>} */
    const plans = new Map()
    for (const endpoint of [...added, ...changed.values()]) plans.set(endpoint, await runtime.endpoints.plan(endpoint))
    const planFor = (/** @type {Endpoint} */ endpoint) => /** @type {Plan} */ (plans.get(endpoint))
    const opened = await this.#swap(added.map(planFor), removed)

    runtime.config = hasListened ? Object.freeze({ ...next, endpoints: endpoints.filter(({ scheme }) => scheme !== 'mounted') }) : next
    const edited = [...changed].filter(([open, endpoint]) => !differsOnlyInLimits(open.endpoint, endpoint)).map(([, endpoint]) => endpoint)
    runtime.hub.setMaxLag(next.maxLag)
    for (const [open, endpoint] of changed) open.reconfigure(planFor(endpoint))
    gate.reconfigure(runtime.config)
    for (const dependant of runtime.dependants) dependant.reconfigure?.()
    const others = OTHERS.filter((name) => !isDeepStrictEqual(config[name], next[name]))
    if (log.logger && (givesLevel || others.includes('logLevel'))) log.logger.level = next.logLevel
    if (hasListened) runtime.endpoints.forgetOthers()
    for (const { handle } of opened) handle.start?.()

    return { removed: gone.map(nameOf), added: added.map(nameOf), changed: [...edited.map(nameOf), ...others.map((name) => `--${flagOf(name)}`)] }
  }

  /** @param {Record<'added' | 'removed' | 'changed', string[]>} changes */
  #report (changes) {
    const { log: { logger }, endpoints, config } = this.#runtime
    const summary = Object.entries(changes).filter(([, list]) => list.length > 0).map(([verb, list]) => `${verb} ${list.join(', ')}`)
    logger?.info({ ...endpoints.addresses(), ...changes }, `reloaded: ${summary.join('; ') || 'nothing has changed'}`)
    if (logger && summary.length > 0) warnIfUnlocked(logger, config, endpoints.bound())
  }

  /**
   * Opens the new addresses, and then closes the old. A listener whose port a new one needs is closed first, and bound
   * again if that fails.
   * @param {Plan[]} added @param {OpenEndpoint[]} removed
   * @returns {Promise<OpenEndpoint[]>} those that were added, to be started
   */
  async #swap (added, removed) {
    const { endpoints, config: { shutdownTimeout } } = this.#runtime
    const inTheWay = removed.filter(({ bound }) => added.some(({ endpoint }) => needsSamePlace(endpoint, bound)))
    const blocked = added.filter(({ endpoint }) => inTheWay.some(({ bound }) => needsSamePlace(endpoint, bound)))
    const opened = []
    /** @type {OpenEndpoint[]} */
    let closed = []
    try {
      for (const plan of added) if (!blocked.includes(plan)) opened.push(await endpoints.open(plan))
      closed = inTheWay
      await this.#remove(closed, shutdownTimeout)
      for (const plan of blocked) opened.push(await endpoints.open(plan))
    } catch (error) {
      await this.#remove(opened, 0)
      for (const open of closed) await this.#restore(open)
      throw error
    }
    await this.#remove(removed.filter((open) => !inTheWay.includes(open)), shutdownTimeout)
    return opened
  }

  /** @param {OpenEndpoint} closed */
  async #restore ({ endpoint, bound }) {
    const { endpoints, log } = this.#runtime
    try {
      const { handle } = await endpoints.open(await endpoints.plan(endpoint), bound)
      handle.start?.()
    } catch (error) {
      log.logger?.error(`${causeOf(error)}; it stays closed until the next reload`)
    }
  }

  /** Resolves once their ports are free. Their subscribers may take longer. @param {OpenEndpoint[]} removed @param {number} timeout */
  #remove (removed, timeout) {
    const closings = removed.map((open) => this.#runtime.endpoints.close(open, timeout))
    this.#leaving = Promise.all([this.#leaving, ...closings.map(({ closed }) => closed)]).then(() => {})
    return Promise.all(closings.map(({ stopped }) => stopped))
  }
}

/** @param {Config} config @param {Config} next @param {Endpoint[]} addedOrRemoved */
function refuseRestart (config, next, addedOrRemoved) {
  const names = /** @type {(keyof Config)[]} */ ([...OPTIONS.keys(), 'authorize'])
  const changeable = [...OF_ADDRESSES, ...OTHERS]
  const fixed = names.filter((name) => !changeable.includes(name) && !isDeepStrictEqual(config[name], next[name]))
  const pipes = addedOrRemoved.filter(({ scheme }) => scheme === 'stdio').map(nameOf)
  const all = new Set([...fixed.map((name) => `--${flagOf(name)}`), ...pipes])
  if (all.size > 0) throw usageError(`a change of ${[...all].join(', ')} needs a restart; addresses, allow lists, --max-lag, --max-connections, the timeouts and --log-level can change`)
}
