/**
 * @import { Outlet, Subscriber } from '../../core/subscriber.js'
 * @import { Endpoint } from '../../options/endpoint.js'
 * @import { Dependencies, Open } from '../index.js'
 * @import { Route } from './route.js'
 */
import { isIP } from 'node:net'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { formatAddress } from '../../options/address.js'
import { causeOf } from '../../errors.js'
import { Reconnector } from '../reconnect.js'
import { addressesOf } from './addresses.js'
import { openRoute } from './route.js'

const DATAGRAMS_PER_TURN = 32
// Milliseconds. Nothing fails when a receiver moves, so only its name can tell.
export const LOOKUP_INTERVAL = 12_000

/**
 * `--to` on UDP. There is no connection, but the name may not resolve and the network may be down, so
 * it is redialled.
 * @type {Open}
 */
export async function open (endpoint, { view, loops, log, counters }) {
  const sink = view.join(formatAddress(endpoint))

  /** @type {Reconnector} */
  const reconnector = new Reconnector({ role: 'to', address: sink.peer, name: endpoint.name }, log, async (connected) => {
    const route = await openRoute(endpoint, await addressesOf(endpoint), loops)
    connected()
    /** @type {string | undefined} */
    const cause = await new Promise((resolve) => sink.attach(new DatagramOutlet(route, endpoint, sink, { loops, log, counters }, resolve)))
    // An outlet that was closed for good has lost no link.
    if (sink.isClosed) reconnector.stop()
    sink.detach('reset', cause)
    return cause
  })
  return { link: reconnector.link, start: () => reconnector.start(), close: () => reconnector.stop() }
}

/** @implements {Outlet} */
class DatagramOutlet {
  #route
  #endpoint
  #sink
  #services
  #onHangUp
  #isOpen = true
  /** The datagrams that the socket has been given. */
  #sending = Promise.resolve()
  /** @type {NodeJS.Timeout | undefined} */
  #lookupTimer

  /**
   * @param {Route} route is closed with it
   * @param {Endpoint} endpoint
   * @param {Subscriber} sink
   * @param {Pick<Dependencies, 'loops' | 'log' | 'counters'>} services
   * @param {(cause?: string) => void} onHangUp
   */
  constructor (route, endpoint, sink, services, onHangUp) {
    this.#route = route
    this.#endpoint = endpoint
    this.#sink = sink
    this.#services = services
    this.#onHangUp = onHangUp
    if (!isIP(String(endpoint.host))) this.#followNameLater()
  }

  /** @param {Buffer} lines */
  write (lines) {
    this.#sendAll(lines).catch((error) => this.#hangUp(causeOf(error)))
    return false
  }

  end () {
    this.#sink.close('shutdown')
  }

  close () {
    this.#hangUp()
  }

  /** @param {string} [cause] */
  #hangUp (cause) {
    if (!this.#isOpen) return
    this.#isOpen = false
    clearTimeout(this.#lookupTimer)
    this.#route.socket.close()
    this.#onHangUp(cause)
  }

  /** @param {Buffer} batch */
  async #sendAll (batch) {
    for (let start = 0; start < batch.length;) {
      if (start > 0) await nextTurn()
      if (!this.#isOpen) return
      const lines = []
      while (start < batch.length && lines.length < DATAGRAMS_PER_TURN) {
        lines.push(batch.subarray(start, start = batch.indexOf(this.#endpoint.delimiter, start) + 1 || batch.length))
      }
      await (this.#sending = this.#send(lines))
    }
    if (this.#isOpen) this.#sink.written()
  }

  /**
   * @param {Buffer[]} lines
   * @returns {Promise<void>} rejects if the fault is not a line's own
   */
  #send (lines) {
    const { socket, address, port } = this.#route
    let pending = lines.length
    return new Promise((resolve, reject) => {
      for (const line of lines) {
        socket.send(line, port, address, (/** @type {NodeJS.ErrnoException | null} */ error) => {
          if (error?.code === 'EMSGSIZE') this.#dropTooLong(line.length)
          else if (error) reject(error)
          if (--pending === 0) resolve()
        })
      }
    })
  }

  /** @param {number} bytes */
  #dropTooLong (bytes) {
    if (!this.#isOpen) return
    const sink = this.#sink
    // They must not be counted again with the rest of the write, as sent or as undelivered.
    sink.inFlight -= bytes
    this.#services.counters.drop('datagram-failed', { role: 'subscriber', peer: sink.peer, endpoint: this.#endpoint.name, bytes, cause: 'too long' })
  }

  #followNameLater () {
    this.#lookupTimer = setTimeout(async () => {
      await this.#followName().catch((error) => this.#hangUp(causeOf(error)))
      if (this.#isOpen) this.#followNameLater()
    }, LOOKUP_INTERVAL).unref()
  }

  /** Keeps its address for as long as the name has that among others, or cannot be looked up. */
  async #followName () {
    const old = this.#route
    const addresses = await addressesOf(this.#endpoint).catch(() => [old.address])
    if (addresses.includes(old.address)) return
    const route = await openRoute(this.#endpoint, addresses, this.#services.loops)
    if (!this.#isOpen) return route.socket.close()
    this.#route = route
    const { peer: address } = this.#sink
    this.#services.log.logger?.info({ role: 'to', address, endpoint: this.#endpoint.name }, `--to ${address} has moved to ${route.address}`)
    await this.#sending.finally(() => old.socket.close()).catch(() => {})
  }
}
