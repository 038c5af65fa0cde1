/**
 * @import { IncomingMessage, ServerResponse } from 'node:http'
 * @import { Endpoint } from '../options/endpoint.js'
 * @import { Dependencies } from '../transports/index.js'
 * @import { Handler, Route, Visit } from './routes.js'
 */
import { checkAccess, checkHook, corsHeaders } from './access.js'
import { asksForFilter, readFilter } from './client-filter.js'
import { Refusal, refuse } from './refusal.js'
import { createRoutes } from './routes.js'

const USUAL_HEADERS = { 'cache-control': 'no-store', 'x-content-type-options': 'nosniff' }

/**
 * What the server that took a request knows of it.
 * @typedef {object} Arrival
 * @property {string} target its path and query, without any base
 * @property {string} peer
 * @property {string | undefined} address the client's
 * @property {string | undefined} host the local address that it came to
 * @property {string} scheme
 */

/** The routes behind their guards, for our own server or for someone else's. */
export class Service {
  #endpoint
  #dependencies
  #routes
  #isStopped = false
  #closing = new AbortController()

  /**
   * @param {Endpoint} endpoint
   * @param {Dependencies} dependencies
   */
  constructor (endpoint, dependencies) {
    this.#endpoint = endpoint
    this.#dependencies = dependencies
    this.#routes = createRoutes(endpoint, { ...dependencies, signal: this.#closing.signal })
  }

  /**
   * @param {IncomingMessage} request
   * @param {ServerResponse} response
   * @param {Arrival} arrival
   */
  serveRequest (request, response, arrival) {
    return this.#serve(request, response, arrival, (route, visit) => handlerFor(request.method, route)(request, response, visit))
  }

  /**
   * @param {IncomingMessage} request
   * @param {Buffer} head
   * @param {Arrival} arrival
   */
  serveUpgrade (request, head, arrival) {
    return this.#serve(request, undefined, arrival, (route, visit) => {
      if (!route.upgrade) throw new Refusal(400, `${visit.url.pathname} is not a WebSocket`, { reason: 'bad-request' })
      route.upgrade(request, head, visit)
    })
  }

  /** Takes no more requests, and resolves when publishers have had their moment to finish. */
  stop () {
    this.#isStopped = true
    return Promise.all([...this.#routes.values()].map((route) => route.stop?.()))
  }

  close () {
    this.#closing.abort()
  }

  /**
   * @param {IncomingMessage} request
   * @param {ServerResponse | undefined} response
   * @param {Arrival} arrival
   * @param {(route: Route, visit: Visit) => unknown} act
   */
  async #serve (request, response, arrival, act) {
    const { origins, name: endpoint, delimiter } = this.#endpoint
    const { gate, counters } = this.#dependencies
    const { socket } = request
    const { peer } = arrival
    const url = URL.parse(arrival.target, 'http://localhost')
    const route = url ? this.#routes.get(url.pathname) : undefined
    try {
      response?.setHeaders(new Map(Object.entries({ ...USUAL_HEADERS, ...corsHeaders(request, origins) })))
      const role = request.method === 'OPTIONS' ? undefined : route?.role
      checkAccess(request, role, arrival, origins, gate)
      if (!url || !route) throw new Refusal(404, `not found; there are ${[...this.#routes.keys()].filter((path) => !path.includes('.')).join(' ')}`)

      if (role && gate.hasHook) await checkHook(request, role, arrival, gate)
      const filter = role && route.takesFilter && asksForFilter(url) ? await readFilter(url, delimiter, counters, { peer, endpoint }) : undefined
      // Nothing would tell a subscriber or publisher of a close that came during those waits.
      if (socket.destroyed) return counters.close('reset', { role: role ?? 'client', peer, endpoint })
      if (this.#isStopped) throw new Refusal(503, 'the server is shutting down')
      await act(route, { url, peer, filter })
    } catch (error) {
      if (route?.isRetried && error instanceof Refusal && error.status === 503) socket.destroy()
      refuse(error, response ?? socket, counters, { peer, endpoint })
    }
  }
}

/**
 * @param {string | undefined} method
 * @param {Route} route
 * @returns {Handler}
 */
function handlerFor (method, { get, post }) {
  if (get && (method === 'GET' || method === 'HEAD')) return get
  if (post && method === 'POST') return post
  const allow = post ? 'POST' : 'GET, HEAD'
  if (method === 'OPTIONS') return (_request, response) => response.writeHead(204, { allow }).end()
  throw new Refusal(405, `this takes ${allow}, not ${method}`, { headers: { allow } })
}
