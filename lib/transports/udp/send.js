/**
 * @import { Endpoint } from '../../options/endpoint.js'
 * @import { CreateDialler, Ending, Services, SinkOutlet, SinkProgress } from '../transport.js'
 * @import { Route } from './route.js'
 */
import { isIP } from 'node:net'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { withoutDelimiter } from '../../core/lines.js'
import { formatAddress } from '../../options/address.js'
import { causeOf } from '../../errors.js'
import { addressesOf } from './addresses.js'
import { openRoute } from './route.js'

const DATAGRAMS_PER_TURN = 32
// Milliseconds. Nothing fails when a receiver moves, so only its name can tell.
export const LOOKUP_INTERVAL = 12_000

/**
 * `--to` on UDP. There is no connection, but the name may not resolve and the network may be down, so
 * it is redialled.
 * @type {CreateDialler}
 */
export async function createDialler (endpoint, services) {
  return { connect: async () => new DatagramOutlet(await openRoute(endpoint, await addressesOf(endpoint), services.loops), endpoint, services) }
}

/**
 * @param {Buffer} batch @param {number} start @param {Endpoint} endpoint
 * @returns {number} where the lines that fit in `?pack` end, or else the first line
 */
function endOfDatagram (batch, start, { pack, delimiter }) {
  const packed = pack ? batch.subarray(start, start + pack).lastIndexOf(delimiter) + 1 : 0
  return packed > 0 ? start + packed : batch.indexOf(delimiter, start) + 1 || batch.length
}

/** @implements {SinkOutlet} */
class DatagramOutlet {
  isEnding = false

  #route
  #endpoint
  #services
  #isOpen = true
  /** The write in flight, and those of its datagrams that the socket has been given. */
  #writing = Promise.resolve()
  #sending = Promise.resolve()
  /** @type {NodeJS.Timeout | undefined} */
  #lookupTimer
  /** @type {(ending: Ending) => void} */
  #onClosed = () => {}
  /** @type {Promise<Ending>} */
  closed = new Promise((resolve) => { this.#onClosed = resolve })

  /** @param {Route} route is closed with it @param {Endpoint} endpoint @param {Pick<Services, 'loops' | 'log'>} services */
  constructor (route, endpoint, services) {
    this.#route = route
    this.#endpoint = endpoint
    this.#services = services
    if (!isIP(String(endpoint.host))) this.#followNameLater()
  }

  /** @param {Buffer} lines @param {number | undefined} _position @param {SinkProgress} progress */
  write (lines, _position, progress) {
    this.#writing = this.#sendAll(lines, progress).catch((error) => this.#hangUp(causeOf(error)))
    return false
  }

  end () {
    this.isEnding = true
    this.#writing.then(() => this.#hangUp())
  }

  close () {
    this.#hangUp()
  }

  /** @param {string} [cause] */
  #hangUp (cause) {
    if (!this.#isOpen) return
    this.#isOpen = false
    this.isEnding = true
    clearTimeout(this.#lookupTimer)
    this.#route.socket.close()
    this.#onClosed({ reason: cause ? 'reset' : 'ended', cause })
  }

  /** @param {Buffer} batch @param {SinkProgress} progress */
  async #sendAll (batch, progress) {
    for (let start = 0; start < batch.length;) {
      if (start > 0) await nextTurn()
      if (!this.#isOpen) return
      const datagrams = []
      while (start < batch.length && datagrams.length < DATAGRAMS_PER_TURN) {
        datagrams.push(batch.subarray(start, start = endOfDatagram(batch, start, this.#endpoint)))
      }
      await (this.#sending = this.#send(datagrams, progress))
    }
    if (this.#isOpen) progress.written()
  }

  /** @param {Buffer[]} datagrams @param {SinkProgress} progress @returns {Promise<void>} rejects if the fault is not a line's own */
  #send (datagrams, progress) {
    const { socket, address, port } = this.#route
    const { framing, delimiter } = this.#endpoint
    let pending = datagrams.length
    return new Promise((resolve, reject) => {
      for (const lines of datagrams) {
        // A syslog receiver would take the delimiter for part of the message.
        socket.send(framing === 'syslog' ? withoutDelimiter(lines, delimiter) : lines, port, address, (/** @type {NodeJS.ErrnoException | null} */ error) => {
          if (error?.code === 'EMSGSIZE') progress.dropInFlight?.('datagram-failed', lines.length, 'too long')
          else if (error) reject(error)
          if (--pending === 0) resolve()
        })
      }
    })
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
    const address = formatAddress(this.#endpoint)
    this.#services.log.logger?.info({ role: 'to', address, endpoint: this.#endpoint.name }, `--to ${address} has moved to ${route.address}`)
    await this.#sending.finally(() => old.socket.close()).catch(() => {})
  }
}
