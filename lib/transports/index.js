/**
 * @import { CreateSplitter, Link, Stats } from '../public.js'
 * @import { Counters } from '../core/counters.js'
 * @import { Feed } from '../core/feed.js'
 * @import { Hub } from '../core/hub.js'
 * @import { Input } from '../core/input.js'
 * @import { View } from '../core/view.js'
 * @import { Log } from '../log/log.js'
 * @import { Endpoint } from '../options/endpoint.js'
 * @import { Config } from '../options/table.js'
 * @import { Gate } from '../security/gate.js'
 */
import { formatAddress } from '../options/address.js'
import { LoopGuard } from './loops.js'
import { SCHEMES } from './schemes.js'
import { inputSettings, viewSettings } from './settings.js'

/**
 * What a transport may ask for. Each names the few that it uses.
 * @typedef {object} Dependencies
 * @property {Input} input its publishers join here, if the endpoint `publishes`
 * @property {View} view its subscribers join here, if the endpoint `subscribes`
 * @property {Gate} gate
 * @property {Log} log
 * @property {Counters} counters
 * @property {LoopGuard} loops
 * @property {Pick<Transports, 'stats' | 'connections' | 'addresses'>} report
 * @property {(failure?: Error) => void} onEnd says that it has ended by itself, as a pipe does
 */

/**
 * @typedef {object} Handle an open transport
 * @property {{ host: string, port: number }} [bound] where it really listens
 * @property {Link} [link] the state of its connection, if it dials
 * @property {() => void} [start] all the others are open too
 * @property {() => unknown} [stop] takes no new clients or lines. A promise is awaited before its publishers are closed.
 * @property {() => unknown} [close] its subscribers are gone; lets go of the rest
 */

/** @typedef {(endpoint: Endpoint, dependencies: Dependencies) => Promise<Handle>} Open */
/** @typedef {{ handle: Handle, address: string, input?: Input, view?: View }} Opened */

/** The open transports of one server. Any one can be opened or closed while the rest run. */
export class Transports {
  /** @type {Map<Endpoint, Opened>} */
  #opened = new Map()
  /** @type {Handle | undefined} */
  #cluster
  #loops = new LoopGuard()
  #hub
  #localFeed
  #services
  #onEnd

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
  }

  /**
   * @param {Endpoint} endpoint
   * @param {CreateSplitter} createSplitter
   * @returns {Promise<Handle>} to be started. If it fails, nothing is left open.
   */
  async open (endpoint, createSplitter) {
    const open = /** @type {Open} */ (await SCHEMES.get(endpoint.scheme)?.flags[endpoint.flag]?.())
    const sources = endpoint.publishes && { ...await inputSettings(endpoint), createSplitter, feed: this.#localFeed }
    const view = endpoint.subscribes ? this.#hub.view(await viewSettings(endpoint)) : undefined
    const input = sources ? this.#hub.input(sources) : undefined
    const onEnd = (/** @type {Error | undefined} */ failure) => this.#onEnd(endpoint, failure)
    try {
      const dependencies = { ...this.#services, input, view, loops: this.#loops, report: this, onEnd }
      const handle = await open(endpoint, /** @type {Dependencies} */ (dependencies))
      this.#opened.set(endpoint, { handle, input, view, address: formatAddress({ ...endpoint, ...handle.bound }) })
      if (handle.bound) this.#loops.listeners.set(endpoint, { ...endpoint, ...handle.bound })
      return handle
    } catch (error) {
      input?.close()
      await view?.close(0)
      throw error
    }
  }

  /** @param {Config} config */
  async joinCluster (config) {
    const { openLink } = await import('./cluster/link.js')
    this.#cluster = await openLink(config, { ...this.#services, hub: this.#hub, localFeed: /** @type {Feed} */ (this.#localFeed) })
  }

  /**
   * Shuts one down as the server's shutdown would.
   * @param {Endpoint} endpoint
   * @param {number} timeout milliseconds that its subscribers get to take their backlog
   */
  async close (endpoint, timeout) {
    const { handle, input, view } = /** @type {Opened} */ (this.#opened.get(endpoint))
    this.#opened.delete(endpoint)
    this.#loops.listeners.delete(endpoint)
    await handle.stop?.()
    input?.close()
    this.#hub.flush()
    await view?.close(timeout)
    await handle.close?.()
  }

  /** @param {() => Promise<void>} closeHub */
  async closeAll (closeHub) {
    const handles = this.#handles()
    await Promise.all(handles.map((handle) => handle.stop?.()))
    await closeHub()
    await Promise.all(handles.map((handle) => handle.close?.()))
  }

  /** @returns {Endpoint[]} with the hosts and ports that they really have */
  endpoints () {
    return [...this.#opened].map(([endpoint, { handle }]) => ({ ...endpoint, ...handle.bound }))
  }

  /** @returns {import('../public.js').Addresses} */
  addresses () {
    const [pub, sub, [http]] = ['pub', 'sub', 'http'].map((flag) => {
      return [...this.#opened].filter(([endpoint]) => endpoint.flag === flag).map(([, { address }]) => address)
    })
    return { pub, sub, ...http && { http } }
  }

  /** @returns {Stats} */
  stats () {
    return { ...this.#hub.stats(), links: this.#handles().flatMap(({ link }) => link ? [{ ...link }] : []) }
  }

  connections () {
    return this.#hub.connections()
  }

  #handles () {
    return [...this.#cluster ? [this.#cluster] : [], ...[...this.#opened.values()].map(({ handle }) => handle)]
  }
}
