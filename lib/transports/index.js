/**
 * @import { Addresses, CreateSplitter, Link, Stats } from '../public.js'
 * @import { Counters } from '../core/counters.js'
 * @import { Feed } from '../core/feed.js'
 * @import { Hub } from '../core/hub.js'
 * @import { Input, InputSettings } from '../core/input.js'
 * @import { Subscriber } from '../core/subscriber.js'
 * @import { View } from '../core/view.js'
 * @import { Log } from '../log/log.js'
 * @import { Endpoint } from '../options/endpoint.js'
 * @import { Config } from '../options/table.js'
 * @import { Gate } from '../security/gate.js'
 */
import { formatAddress } from '../options/address.js'
import { createInputSettings } from './input-settings.js'
import { LoopGuard } from './loops.js'
import { SCHEMES } from './schemes.js'
import { viewSettings } from './view-settings.js'

/**
 * What a transport may ask for. Each names the few that it uses.
 * @typedef {object} Dependencies
 * @property {Input} input its publishers join here, if the endpoint `publishes`
 * @property {View} view its subscribers join here, if the endpoint `subscribes`
 * @property {Gate} gate
 * @property {Log} log
 * @property {Counters} counters
 * @property {LoopGuard} loops
 * @property {Pick<Transports, 'stats' | 'connections' | 'addresses' | 'silence'>} report
 * @property {(failure?: Error) => void} onEnd says that it has ended by itself, as a pipe does
 */

/**
 * @typedef {object} Handle an open transport
 * @property {{ host: string, port: number, hosts?: string[] }} [bound] where it really listens; a name can have several hosts
 * @property {Link} [link] the state of its connection, if it dials
 * @property {() => void} [start] all the others are open too
 * @property {() => unknown} [stop] takes no new clients, and frees its port. A promise is awaited before its
 *   publishers are closed.
 * @property {() => void} [reopen] at a reload, for a file that may have been rotated
 * @property {() => unknown} [close] its subscribers are gone; lets go of the rest
 */

/** @typedef {(endpoint: Endpoint, dependencies: Dependencies) => Promise<Handle>} Open */
/** @typedef {{ open: Open, check?: (endpoint: Endpoint) => unknown }} Transport `check` throws what `open` would, and opens nothing */
/** @typedef {{ handle: Handle, address: string, input?: Input, view?: View }} Opened */

/** The open transports of one server. Any one can be opened or closed while the rest run. */
export class Transports {
  /** @type {Map<Endpoint, Opened>} */
  #opened = new Map()
  /** @type {Handle | undefined} */
  #cluster
  #loops = new LoopGuard()
  #since = Date.now()
  #hub
  #localFeed
  #services
  #onEnd
  #inputSettings
  /** @type {Set<Promise<void>>} */
  #closing = new Set()
  /** @type {Map<Endpoint, Subscriber>} sinks that have their place in the feed, and are yet to be opened */
  #successors = new Map()

  /**
   * @param {Hub} hub
   * @param {Feed | undefined} localFeed where lines that are published here go first, in a cluster
   * @param {Pick<Dependencies, 'gate' | 'log' | 'counters'>} services
   * @param {(endpoint: Endpoint, failure?: Error) => void} onEnd
   */
  constructor (hub, localFeed, services, onEnd) {
    this.#hub = hub
    this.#localFeed = localFeed
    this.#services = services
    this.#onEnd = onEnd
    this.#inputSettings = createInputSettings(services)
  }

  /**
   * @param {Endpoint} endpoint
   * @param {CreateSplitter} createSplitter
   * @param {Endpoint} [placed] the same, with the port that it had before
   * @returns {Promise<Handle>} to be started. If it fails, nothing is left open.
   */
  async open (endpoint, createSplitter, placed = endpoint) {
    const { open } = await load(endpoint)
    const onEnd = (/** @type {Error | undefined} */ failure) => this.#onEnd(endpoint, failure)
    const sink = this.#successors.get(endpoint)
    this.#successors.delete(endpoint)
    let input
    let view = sink?.view
    try {
      if (endpoint.publishes) input = await this.openInput(endpoint, createSplitter)
      if (endpoint.subscribes) view ??= this.#hub.view(await viewSettings(endpoint))
      const dependencies = { ...this.#services, input, view: sink ? { join: () => sink } : view, loops: this.#loops, report: this, onEnd }
      const handle = await open(placed, /** @type {Dependencies} */ (dependencies))
      this.#opened.set(endpoint, { handle, input, view, address: formatAddress({ ...endpoint, ...handle.bound }) })
      if (handle.bound) this.#loops.listeners.set(endpoint, this.boundAs(endpoint))
      return handle
    } catch (error) {
      input?.close()
      await view?.close(0)
      throw error
    }
  }

  /**
   * @param {Endpoint} endpoint
   * @param {CreateSplitter} createSplitter
   * @param {Partial<InputSettings>} [settings]
   */
  async openInput (endpoint, createSplitter, settings) {
    return this.#hub.input({ ...await this.#inputSettings(endpoint), createSplitter, feed: this.#localFeed, ...settings })
  }

  /**
   * Throws what is wrong with an address's filters, files or packages. It binds and dials nothing.
   * @param {Endpoint} endpoint
   */
  async check (endpoint) {
    if (endpoint.publishes) await this.#inputSettings(endpoint)
    if (endpoint.subscribes) await viewSettings(endpoint)
    await (await load(endpoint)).check?.(endpoint)
  }

  reopen () {
    for (const handle of this.#handles()) handle.reopen?.()
  }

  /** @param {Config} config */
  async joinCluster (config) {
    const { openLink } = await import('../cluster/link.js')
    this.#cluster = await openLink(config, { ...this.#services, hub: this.#hub, localFeed: /** @type {Feed} */ (this.#localFeed) })
  }

  /**
   * Shuts one down as the server's shutdown would.
   * @param {Endpoint} endpoint
   * @param {number} timeout milliseconds that its subscribers get to take their backlog
   * @param {object} [options]
   * @param {() => void} [options.onStopped] its port is free
   * @param {Endpoint} [options.successor] a sink that is to go on from the line after this one's last, once it is opened
   */
  close (endpoint, timeout, { onStopped, successor } = {}) {
    const { handle, input, view } = /** @type {Opened} */ (this.#opened.get(endpoint))
    this.#opened.delete(endpoint)
    this.#loops.listeners.delete(endpoint)
    const closing = (async () => {
      const settings = successor && await viewSettings(successor)
      await handle.stop?.()
      input?.close()
      this.#hub.flush()
      const ending = view?.close(timeout)
      if (successor && settings) {
        const next = this.#hub.view(settings)
        this.#successors.set(successor, next.join(formatAddress(successor), { resumeAt: next.end }))
      }
      // A device or a file is free only once it is closed.
      const isExclusive = endpoint.path !== undefined && endpoint.scheme !== 'unix'
      if (!isExclusive) onStopped?.()
      await ending
      await handle.close?.()
      if (isExclusive) onStopped?.()
    })().finally(() => this.#closing.delete(closing))
    this.#closing.add(closing)
    return closing
  }

  /** Gives up the successors that were never opened. What they were owed is counted. */
  dropSuccessors () {
    for (const { view } of this.#successors.values()) view.close(0)
    this.#successors.clear()
  }

  /** @param {() => Promise<void>} closeHub */
  async closeAll (closeHub) {
    const handles = this.#handles()
    await Promise.all(handles.map((handle) => handle.stop?.()))
    await closeHub()
    await Promise.all([...handles.map((handle) => handle.close?.()), ...this.#closing])
  }

  /**
   * @param {Endpoint} endpoint
   * @returns {Endpoint} with the host and port that it really has
   */
  boundAs (endpoint) {
    return { ...endpoint, ...this.#opened.get(endpoint)?.handle.bound }
  }

  endpoints () {
    return [...this.#opened.keys()].map((endpoint) => this.boundAs(endpoint))
  }

  /** @returns {Addresses} */
  addresses () {
    const [pub, sub, [http]] = ['pub', 'sub', 'http'].map((flag) => {
      return [...this.#opened].filter(([endpoint]) => endpoint.flag === flag && endpoint.scheme !== 'mounted').map(([, { address }]) => address)
    })
    return { pub, sub, ...http && { http } }
  }

  /** @returns {Stats} */
  stats () {
    const links = this.#handles().flatMap(({ link }) => link ? [{ ...link }] : [])
    const endpoints = [...this.#opened].map(([{ name, flag }, { address, input, view }]) => {
      const clients = [...input?.publishers ?? []].filter(({ isCounted }) => isCounted).length +
        [...view?.subscribers ?? []].filter(({ isConnected }) => isConnected).length
      const lastData = Math.max(input?.lastData ?? 0, view?.lastData ?? 0) || this.#since
      return { name, flag, address, clients, bytesIn: input?.bytes ?? 0, bytesOut: view?.bytes ?? 0, lastData }
    })
    return { ...this.#hub.stats(), links, endpoints }
  }

  silence () {
    return this.#hub.silence()
  }

  connections () {
    return this.#hub.connections()
  }

  #handles () {
    return [...this.#cluster ? [this.#cluster] : [], ...[...this.#opened.values()].map(({ handle }) => handle)]
  }
}

/** @param {Endpoint} endpoint */
function load ({ scheme, flag }) {
  return /** @type {Promise<Transport>} */ (SCHEMES.get(scheme)?.flags[flag]?.())
}
