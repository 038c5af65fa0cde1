/**
 * @import { IncomingMessage, ServerResponse } from 'node:http'
 * @import { Role } from '../public.js'
 * @import { Dependencies } from '../transports/transport.js'
 * @import { Handler, RequestContext, Route, Visit } from './route.js'
 */
import { hasNmeaSource } from '../options/endpoint.js'
import { withName } from '../security/grants.js'
import { checkAccess, checkHook, corsHeaders, refuseAsNoOperator, tokenOf } from './access.js'
import { asksForFilter, readFilter } from './client-filter.js'
import { isOperator, Labels } from './operator.js'
import { Refusal, refuse } from './refusal.js'
import { createRoutes, unlessOff } from './routes.js'

const USUAL_HEADERS = { 'cache-control': 'no-store', 'x-content-type-options': 'nosniff' }

/** The routes behind their guards, for our own server or for someone else's. */
export class Service {
  #dependencies
  #routes
  #isStopped = false
  #closing = new AbortController()

  /** @param {Dependencies} dependencies */
  constructor (dependencies) {
    this.#dependencies = dependencies
    this.#routes = createRoutes({ ...dependencies, labels: new Labels(dependencies.report), signal: this.#closing.signal })
  }

  /** @param {IncomingMessage} request @param {ServerResponse} response @param {RequestContext} context */
  serveRequest (request, response, context) {
    return this.#serve(request, response, context, (route, visit) => handlerFor(request.method, route)(request, response, visit))
  }

  /** @param {IncomingMessage} request @param {Buffer} head @param {RequestContext} context */
  serveUpgrade (request, head, context) {
    return this.#serve(request, undefined, context, (route, visit) => {
      if (!route.upgrade) throw new Refusal(400, `${visit.url.pathname} is not a WebSocket`, { reason: 'bad-request' })
      route.upgrade(request, head, visit)
    })
  }

  /** Takes no more requests, and resolves when publishers have had their moment to finish. */
  stop () {
    this.#isStopped = true
    return Promise.all([...this.#routes.values()].map((route) => route.stop?.()))
  }

  reconfigure () {
    for (const route of this.#routes.values()) route.reconfigure?.()
  }

  close () {
    this.#closing.abort()
  }

  /**
   * @param {IncomingMessage} request
   * @param {ServerResponse | undefined} response
   * @param {Role} role
   * @param {RequestContext} context
   * @param {boolean} isMonitoring
   */
  #letIn (request, response, role, context, isMonitoring) {
    const { gate, current } = this.#dependencies
    // A reload may have changed the locks while it waited.
    checkAccess(request, role, context, current(), gate.locks)
    const shortage = !isMonitoring && gate.takeSlot(request.socket, role)
    if (shortage) throw new Refusal(503, 'the server is full', { ...shortage, role })
    const end = gate.grants.add(request.socket, { current, role, peer: context.peer, address: context.address, token: tokenOf(request) })
    response?.on('finish', end)
  }

  /** @param {string} path */
  #routeAt (path) {
    const route = this.#routes.get(path)
    return route && unlessOff(route, this.#dependencies.current())
  }

  /**
   * @param {IncomingMessage} request
   * @param {ServerResponse | undefined} response
   * @param {RequestContext} context
   * @param {(route: Route, visit: Visit) => unknown} act
   */
  async #serve (request, response, context, act) {
    const { gate, counters, current, report } = this.#dependencies
    const { origins, name: endpoint, delimiter } = current()
    const { socket } = request
    let { peer } = context
    const url = URL.parse(context.target, 'http://localhost')
    const route = url ? this.#routeAt(url.pathname) : undefined
    try {
      response?.setHeaders(new Map(Object.entries({ ...USUAL_HEADERS, ...corsHeaders(request, origins) })))
      const role = request.method === 'OPTIONS' ? undefined : route?.role
      peer = withName(peer, checkAccess(request, role, context, current(), gate.locks))
      if (!url || !route) throw new Refusal(404, `not found; there are ${[...this.#routes.keys()].filter((path) => !path.includes('.')).join(' ')}`)

      if (role && gate.hasHook) await checkHook(request, role, context, gate)
      const filter = role && route.takesFilter && asksForFilter(url) ? await readFilter(url, delimiter, counters, { peer, endpoint }, () => hasNmeaSource(report.config())) : undefined
      // Nothing would tell a subscriber or publisher of a close that came during those waits.
      if (socket.destroyed) return counters.close('reset', { role: role ?? 'client', peer, endpoint })
      if (this.#isStopped) throw new Refusal(503, 'the server is shutting down')
      const visit = { url, peer, filter, isOperator: isOperator(request, tokenOf(request), current(), gate.locks) }
      if (url.searchParams.has('admin') && !visit.isOperator) throw refuseAsNoOperator(request, gate.locks)
      if (role) this.#letIn(request, response, role, { ...context, peer }, visit.isOperator && !route.needs)
      // A reload may have turned it off meanwhile.
      await act(this.#routeAt(url.pathname) ?? route, visit)
    } catch (error) {
      if (route?.isRetried && error instanceof Refusal && error.status === 503) socket.destroy()
      refuse(error, response ?? socket, counters, { peer, endpoint })
    }
  }
}

/** @param {string | undefined} method @param {Route} route @returns {Handler} */
function handlerFor (method, { get, post }) {
  if (get && (method === 'GET' || method === 'HEAD')) return get
  if (post && method === 'POST') return post
  const allow = post ? 'POST' : 'GET, HEAD'
  if (method === 'OPTIONS') return (_request, response) => response.writeHead(204, { allow }).end()
  throw new Refusal(405, `this takes ${allow}, not ${method}`, { headers: { allow } })
}
