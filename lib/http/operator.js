// Who may see other clients' addresses, and those of sinks and sources, and what everyone else sees in their place.
/**
 * @import { IncomingMessage } from 'node:http'
 * @import { Stats } from '../public.js'
 * @import { Endpoint } from '../options/endpoint.js'
 * @import { Locks } from '../security/locks.js'
 * @import { Report } from '../transports/transport.js'
 */
import { isLoopback } from '../network.js'
import { isLocalHost } from './access.js'

// The page tells its visitors how to subscribe to such a port, which anyone could find.
const OPEN_PORT = /^\w+:\/\/(0\.0\.0\.0|\[::\]):\d+$/

const FORWARDING = /^(forwarded|via|x-forwarded-.*|x-real-ip|.*client-ip|.*connecting-ip)$/

/** @param {IncomingMessage} request @param {string | undefined} token @param {Endpoint} endpoint @param {Locks} locks */
export function isOperator (request, token, { origins, proxy }, { admins }) {
  if (admins) return admins.nameOf(token ?? '') !== undefined
  // Behind a proxy, every client comes from this machine.
  if (origins.length > 0 || proxy || mayBeProxied(request)) return false
  const { socket } = request
  return socket.remoteAddress === undefined ? !socket.destroyed : isLoopback(socket.remoteAddress)
}

/**
 * A proxy adds a header, or passes on the public name that its visitor asked for. With no settings nginx does neither,
 * but before version 1.29.7 it then speaks HTTP/1.0.
 * @param {IncomingMessage} request
 */
function mayBeProxied ({ headers, httpVersion }) {
  return Object.keys(headers).some((name) => FORWARDING.test(name)) || !isLocalHost(headers.host ?? '') || httpVersion === '1.0'
}

/** Gives each address a label that tells nothing of it: its `?name`, or else one such as `to-1`, which it then keeps. */
export class Labels {
  #report
  /** @type {Map<string, string>} */
  #given = new Map()
  /** @type {Record<string, number>} */
  #counts = {}

  /** @param {Pick<Report, 'config'>} report */
  constructor (report) {
    this.#report = report
  }

  /** @param {Stats} stats @returns {Stats} with labels for names and addresses, and no causes, which can quote them */
  conceal ({ endpoints, links, store, ...totals }) {
    const chosen = this.#report.config().endpoints.map(({ givenName }) => givenName)
    const labels = new Map(endpoints.map(({ name, flag }) => [name, chosen.includes(name) ? name : this.#labelOf(name, flag, chosen)]))
    return {
      ...totals,
      endpoints: endpoints.map((endpoint) => {
        const name = String(labels.get(endpoint.name))
        return { ...endpoint, name, address: endpoint.flag === 'sub' && OPEN_PORT.test(endpoint.address) ? endpoint.address : name }
      }),
      links: links.map(({ role, name, connected, connects }) => {
        const label = name && labels.get(name)
        return { role, address: label ?? role, ...label && { name: label }, connected, connects }
      }),
      ...store && { store: { ...store, ...store.failure && { failure: 'see the log' } } }
    }
  }

  /** @param {string} name @param {string} flag @param {unknown[]} taken */
  #labelOf (name, flag, taken) {
    while (!this.#given.has(name) || taken.includes(this.#given.get(name))) this.#given.set(name, `${flag}-${this.#counts[flag] = (this.#counts[flag] ?? 0) + 1}`)
    return this.#given.get(name)
  }
}
