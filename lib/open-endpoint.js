/**
 * @import { Select } from './core/branch.js'
 * @import { Input } from './core/input.js'
 * @import { View } from './core/view.js'
 * @import { Endpoint } from './options/endpoint.js'
 * @import { Steps } from './pipeline/pipeline.js'
 * @import { Dependencies, Dialler, Handle, Services, Transport } from './transports/transport.js'
 */
import { isDeepStrictEqual } from 'node:util'
import { toEpoch } from './core/clock.js'
import { formatAddress } from './options/address.js'
import { canShareSocket } from './options/endpoint.js'
import { holdBackStale } from './transports/socket/stale.js'

/**
 * All that an address needs and that can be wrong, loaded and checked. Nothing is bound or dialled yet.
 * @typedef {object} Plan
 * @property {Endpoint} endpoint
 * @property {Transport} transport
 * @property {Steps} [steps] if it can have publishers
 * @property {Select} [select] if its subscribers have a filter
 * @property {Dialler} [dialler] if it is a sink
 */

/**
 * @typedef {object} Core how an address joins the feed
 * @property {(endpoint: Endpoint, currentSteps: () => Steps) => Input} createInput
 * @property {(endpoint: Endpoint, select?: Select) => View} createView
 */

/** One address that is open: its transport, and the input and the view by which that joins the core. */
export class OpenEndpoint {
  /** @type {Handle} */
  handle = {}
  /** @type {import('./transports/sink/index.js').Sink | undefined} */
  #sink
  #plan
  /** @type {(() => void) | undefined} */
  #stopHoldingBack

  /** @param {Plan} plan @param {Core} core */
  constructor (plan, core) {
    const { endpoint, steps, select } = this.#plan = plan
    this.input = steps && core.createInput(endpoint, () => /** @type {Steps} */ (this.#plan.steps))
    this.view = endpoint.role === 'publisher' ? undefined : core.createView(endpoint, select)
  }

  get endpoint () {
    return this.#plan.endpoint
  }

  /** With the host and port that it really has. */
  get bound () {
    return { ...this.endpoint, ...this.handle.bound }
  }

  /**
   * Binds it. It dials nothing until its handle is started. If this fails, nothing is left open.
   * @param {Services & Pick<Dependencies, 'onEnd'> & { isInputFinite: () => boolean }} services
   * @param {Endpoint} [placed] the same, with the port that it had before
   */
  async open (services, placed = this.endpoint) {
    const { transport, dialler } = this.#plan
    const own = /** @type {Pick<Dependencies, 'input' | 'view'>} */ ({ input: this.input, view: this.view })
    const dependencies = { ...services, ...own, current: () => this.endpoint }
    try {
      await dialler?.open?.()
      this.#sink = dialler && new (await import('./transports/sink/index.js')).Sink(dialler, dependencies)
      this.handle = this.#sink ?? await transport.open(placed, dependencies)
      this.#applyMaxAge()
    } catch (error) {
      this.input?.close()
      await this.view?.close(0)
      throw error
    }
  }

  /**
   * Changes its settings in place: a listener stays bound, clients stay connected, and a sink keeps its position.
   * @param {Plan} plan
   */
  reconfigure (plan) {
    const old = this.endpoint
    const { endpoint, select, dialler } = this.#plan = plan
    const { name, inputPolicy, readerPolicy } = endpoint

    // --http-pub or --http-sub has been turned off.
    if (!endpoint.publishes) this.input?.dismiss()
    if (!endpoint.subscribes) this.view?.subscribers.forEach((subscriber) => subscriber.close('shutdown'))

    this.input?.reconfigure({ name, policy: inputPolicy })
    if (!isDeepStrictEqual(filterOf(endpoint), filterOf(old))) this.view?.changeFilter(select, endpoint.isSink ? 'backlog' : 'new-lines')
    this.view?.reconfigure({ name, policy: readerPolicy })
    this.#applyMaxAge()
    if (this.#sink) this.#sink.reconfigure(canShareSocket(old, endpoint) ? undefined : dialler)
    else this.handle.reconfigure?.()
  }

  /** Takes no more clients, and lets its publishers finish. */
  async stop (isShutdown = false) {
    this.#stopHoldingBack?.()
    await this.handle.stop?.(isShutdown)
  }

  /**
   * Shuts it down while the rest of the server runs.
   * @param {number} timeout milliseconds that its subscribers get to take their backlog
   * @param {() => void} flush sends what its publishers have left in the feed
   * @returns {{ stopped: Promise<void>, closed: Promise<void> }} the first resolves once its port is free
   */
  close (timeout, flush) {
    const stopped = this.stop().then(() => this.input?.close())
    const closed = stopped.then(async () => {
      flush()
      await this.view?.close(timeout)
      await this.handle.close?.()
    })
    return { stopped, closed }
  }

  /** @returns {Omit<import('./public.js').EndpointStats, 'bytesDropped'>} */
  stats () {
    const { input, view, endpoint: { name, flag } } = this
    let clients = input?.connections.size ?? 0
    for (const { isConnected } of view?.subscribers ?? []) clients += Number(isConnected)
    const lastData = toEpoch(Math.max(input?.lastData ?? 0, view?.lastData ?? 0))
    return { name, flag, address: formatAddress(this.bound), clients, bytesIn: input?.bytes ?? 0, bytesOut: view?.bytes ?? 0, lastData }
  }

  #applyMaxAge () {
    const { view, endpoint: { maxAge, isSink } } = this
    this.#stopHoldingBack?.()
    this.#stopHoldingBack = view && maxAge && !isSink ? holdBackStale(view, maxAge) : undefined
  }
}

/** A device's sink also leaves out that device's own lines. @param {Endpoint} endpoint */
function filterOf ({ match, exclude, scheme, path }) {
  return [match, exclude, scheme === 'serial' && path]
}
