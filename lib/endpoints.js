/**
 * @import { Addresses, CreateSplitter, Stats, StoreStats } from './public.js'
 * @import { Feed } from './core/feed.js'
 * @import { Hub } from './core/hub.js'
 * @import { Core, Plan } from './open-endpoint.js'
 * @import { Endpoint } from './options/endpoint.js'
 * @import { Config } from './options/table.js'
 * @import { Steps } from './pipeline/pipeline.js'
 * @import { Handle, Services, Transport } from './transports/transport.js'
 */
import { OpenEndpoint } from './open-endpoint.js'
import { formatAddress } from './options/address.js'
import { hasNmeaSource } from './options/endpoint.js'
import { SCHEMES } from './options/schemes.js'
import { Pipeline } from './pipeline/pipeline.js'
import { createStepLoader } from './pipeline/steps.js'
import { LoopGuard } from './transports/loop-guard.js'

/**
 * What the addresses need of the server that they belong to.
 * @typedef {object} Owner
 * @property {Config} config
 * @property {() => Promise<CreateSplitter>} loadSplitter
 * @property {{ stats: () => StoreStats }} [store] once it is open
 * @property {{ cause: string, time: number }} [reloadFailure]
 * @property {(open: OpenEndpoint, failure?: Error) => void} onEnd one has ended by itself, as a pipe does
 */

/** The open addresses of one server. Any one can be opened, changed or closed while the rest run. */
export class Endpoints {
  /** @type {Set<OpenEndpoint>} */
  all = new Set()

  #hub
  #owner
  #services
  #loadSteps
  /** @type {Feed | undefined} in a cluster, where the lines that are published here go first */
  #localFeed
  /** @type {Handle | undefined} */
  #cluster
  /** @type {Set<Promise<void>>} */
  #closing = new Set()

  /** @param {Hub} hub @param {Pick<Services, 'gate' | 'log' | 'counters' | 'ledger'>} services @param {Owner} owner */
  constructor (hub, services, owner) {
    const loops = new LoopGuard(() => this.bound())
    const report = {
      stats: () => this.stats(),
      addresses: () => this.addresses(),
      connections: () => hub.connections(),
      silence: () => hub.silence(),
      storeFailure: () => owner.store?.stats().failure,
      reloadFailure: () => owner.reloadFailure,
      config: () => owner.config
    }
    this.#hub = hub
    this.#owner = owner
    this.#services = { ...services, loops, report, clientTurns: hub.shares.client, acceptWindow: hub.acceptWindow }
    this.#loadSteps = createStepLoader(services)
    this.#localFeed = owner.config.cluster.length > 0 ? hub.upstream() : undefined
  }

  /** Throws what is wrong with an address's filters, files or packages. @param {Endpoint} endpoint @returns {Promise<Plan>} */
  async plan (endpoint) {
    const { scheme, flag, role, isSink, match, exclude, delimiter } = endpoint
    /** @type {Transport} */
    const transport = await import(`./${endpoint.resume && flag !== 'http' ? `resume/${flag}.js` : SCHEMES.get(scheme)?.flags[flag]}`)
    await transport.check?.(endpoint)
    await this.#services.gate.locks.loadFor(endpoint)
    const hasFilter = role !== 'publisher' && (match || exclude)
    const plan = {
      endpoint,
      transport,
      steps: role === 'subscriber' ? undefined : await this.#loadSteps(endpoint, await this.#owner.loadSplitter()),
      select: hasFilter ? (await import('./filter/index.js')).createFilter(endpoint, delimiter, () => hasNmeaSource(this.#owner.config)) : undefined,
      dialler: isSink ? await transport.createDialler(endpoint, this.#services) : undefined
    }
    return transport.adapt?.(plan, this.#services) ?? plan
  }

  /** @param {Plan} plan @param {Endpoint} [placed] the same, with the port that it had before */
  async open (plan, placed) {
    const open = new OpenEndpoint(plan, this.#core)
    const onEnd = (/** @type {Error | undefined} */ failure) => this.#owner.onEnd(open, failure)
    await open.open({ ...this.#services, onEnd, isInputFinite: () => this.#isInputFinite() }, placed)
    this.all.add(open)
    return open
  }

  /** An input with no transport, for publishers in this process. @param {Endpoint} endpoint */
  async openInput (endpoint) {
    const steps = await this.#loadSteps(endpoint, await this.#owner.loadSplitter())
    return this.#core.createInput(endpoint, () => steps)
  }

  async joinCluster () {
    const { openLink } = await import('./cluster/link.js')
    this.#cluster = await openLink(this.#owner.config, { ...this.#services, hub: this.#hub, localFeed: /** @type {Feed} */ (this.#localFeed) })
  }

  /** After a start or a reload, lets go of what was kept for addresses that are no longer given. */
  forgetOthers () {
    const { ledger, log } = this.#services
    const sources = this.#owner.config.endpoints.filter(({ flag }) => flag === 'from').map((source) => ({ name: source.name, address: formatAddress(source) }))
    for (const upstream of ledger.keepSources(sources)) log.logger?.info(`forgot the position of --${upstream}, which is no longer given`)
    for (const { name } of ledger.forgetLastRun()) log.logger?.warn(`the store has forgotten the place of the sink ${name}, which is no longer given`)
    this.#forgetFigures()
  }

  reopen () {
    for (const handle of this.#handles()) handle.reopen?.()
  }

  /** @param {OpenEndpoint} open @param {number} timeout @returns {ReturnType<OpenEndpoint['close']>} */
  close (open, timeout) {
    this.all.delete(open)
    const { stopped, closed } = open.close(timeout, () => this.#hub.flush())
    this.#closing.add(closed)
    const forget = () => {
      this.#closing.delete(closed)
      this.#forgetFigures()
    }
    closed.then(forget, forget)
    return { stopped, closed }
  }

  /** @param {() => Promise<void>} closeHub is called when all have stopped taking clients and lines */
  async closeAll (closeHub) {
    const handles = this.#handles()
    this.#hub.windDown()
    await Promise.all([this.#cluster?.stop?.(), ...[...this.all].map((open) => open.stop(true))])
    await closeHub()
    await Promise.all([...handles.map((handle) => handle.close?.()), ...this.#closing])
  }

  /** Gives each sink its backlog, however long that takes, and ends it. */
  finishSinks () {
    return Promise.all([...this.all].filter(({ endpoint }) => endpoint.isSink).map(({ view }) => view?.finish()))
  }

  /** What sinks and standard input have lost against the user's wishes, a sentence each. */
  losses () {
    return this.#handles().flatMap((handle) => handle.loss?.() ?? [])
  }

  /** Each with the host and port that it really has. */
  bound () {
    return [...this.all].map(({ bound }) => bound)
  }

  /** @returns {Addresses} */
  addresses () {
    const [pub, sub, [http]] = ['pub', 'sub', 'http'].map((wanted) => {
      return this.bound().filter(({ flag, scheme }) => flag === wanted && scheme !== 'mounted').map(formatAddress)
    })
    return { pub, sub, ...http && { http } }
  }

  /** @returns {Stats} */
  stats () {
    const endpoints = [...this.all].map((open) => ({ ...open.stats(), bytesDropped: this.#services.counters.droppedAt.get(open.endpoint.name) ?? 0 }))
    return { ...this.#hub.stats(), links: this.#handles().flatMap(({ link }) => link ?? []), endpoints, ...this.#owner.store && { store: this.#owner.store.stats() } }
  }

  /** @type {Core} */
  #core = {
    createInput: ({ name, inputPolicy: policy }, /** @type {() => Steps} */ currentSteps) => this.#hub.input({
      name, policy, createPipeline: (publisher, feed) => new Pipeline(publisher, feed, currentSteps, this.#services.counters)
    }, this.#localFeed),
    createView: ({ name, readerPolicy: policy }, select) => this.#hub.view({ name, policy, select })
  }

  #forgetFigures () {
    this.#services.counters.keepOnly([...this.all].map(({ endpoint }) => endpoint.name))
  }

  /** Whether standard input is the only source. */
  #isInputFinite () {
    const { endpoints, cluster } = this.#owner.config
    const sources = endpoints.filter(({ publishes }) => publishes)
    return cluster.length === 0 && sources.length === 1 && sources[0].scheme === 'stdio'
  }

  #handles () {
    return [...this.#cluster ? [this.#cluster] : [], ...[...this.all].map(({ handle }) => handle)]
  }
}
