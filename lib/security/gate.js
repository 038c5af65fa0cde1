/**
 * @import { Socket } from 'node:net'
 * @import { CloseReason, Role } from '../public.js'
 * @import { Counters } from '../core/counters.js'
 * @import { Endpoint } from '../options/endpoint.js'
 * @import { Config } from '../options/table.js'
 * @import { AuthorizeRequest } from './authorize.js'
 * @import { Certificates } from './certificates.js'
 */
import { Deadline } from '../core/deadline.js'
import { causeOf, ClientDisconnected } from '../errors.js'
import { callAuthorize } from './authorize.js'
import { Client } from './client.js'
import { Locks } from './locks.js'
import { Grants, withName } from './grants.js'
import { peekByte, readPreamble, readToken } from './preamble.js'
import { parseProxyHeader } from './proxy-header.js'
import { ConnectionLimiter } from './connection-limiter.js'

/** The steps of a handshake: the close reason if one fails, and what the log says was awaited if it times out. */
const STEPS = /** @type {const} */ ({
  proxy: { reason: 'bad-proxy', awaited: 'PROXY header' },
  tls: { reason: 'tls-failed', awaited: 'TLS handshake' },
  token: { reason: 'bad-token', awaited: 'token' },
  hook: { reason: 'not-authorized', awaited: 'answer from authorize' }
})

// A connection from the proxy itself counts as a health check, unless it sends data or stays this many milliseconds.
const LONGEST_HEALTH_CHECK = 1000

/** Access control. It takes each client through its handshake and the locks, and finds room for it. */
export class Gate {
  #config
  #counters
  #limiter = new ConnectionLimiter()
  /** @type {WeakMap<Socket, Client>} those that have been let in */
  #clients = new WeakMap()

  /** @param {Config} config @param {Counters} counters */
  constructor (config, counters) {
    this.#config = config
    this.#counters = counters
    this.locks = new Locks(config)
    this.grants = new Grants(this.locks, counters, (socket) => this.#clients.get(socket))
    this.reconfigure(config)
  }

  get certificates () {
    return this.locks.certificates
  }

  get handshakeTimeout () {
    return this.#config.handshakeTimeout
  }

  /** Whether `authorize` has a hook to call. */
  get hasHook () {
    return this.#config.authorize !== undefined
  }

  /** @param {Config} config after a reload */
  reconfigure (config) {
    const { endpoints, cluster, maxConnections } = this.#config = config
    this.locks.reconfigure(config)
    this.#limiter.limit = maxConnections
    // The link to NATS has two connections while it moves to another server.
    this.#limiter.descriptors.forLinks = endpoints.filter(({ isDialled }) => isDialled).length + (cluster.length > 0 ? 2 : 0)
  }

  /** @param {Socket} socket @returns {string | undefined} its client's IP address, also behind a proxy */
  addressOf (socket) {
    return this.#clients.get(socket)?.address ?? socket.remoteAddress
  }

  /**
   * Finds room for an HTTP client whose request has passed the locks. Someone else's server has its own limits.
   * @param {Socket} socket @param {Role} role
   */
  takeSlot (socket, role) {
    const client = this.#clients.get(socket)
    return client && this.#limiter.takeSlot(client, role)
  }

  /** @returns {() => void} releases the slot, which until then counts towards `maxConnections` */
  reserveConnectionSlot () {
    return this.#limiter.reserveSlot()
  }

  /**
   * Asks the library's hook about one client or HTTP request, within `handshakeTimeout`. The caller counts a refusal.
   * @param {AuthorizeRequest} request
   * @param {Socket} [socket] whose close ends the wait
   * @returns {Promise<{ reason: CloseReason, cause: string } | undefined>} nothing if it is allowed
   */
  async authorize (request, socket) {
    const { authorize, handshakeTimeout } = this.#config
    if (!authorize) return
    return new Promise((resolve) => {
      /** @param {{ reason: CloseReason, cause: string }} [refusal] */
      const settle = (refusal) => {
        deadline.clear()
        socket?.off('close', onClose)
        resolve(refusal)
      }
      const onClose = () => settle({ reason: 'reset', cause: 'it left before authorize answered' })
      const deadline = new Deadline(handshakeTimeout, () => settle({ reason: 'handshake-timeout', cause: STEPS.hook.awaited }))
      socket?.on('close', onClose)
      callAuthorize(authorize, request).then((cause) => settle(cause ? { reason: STEPS.hook.reason, cause } : undefined))
    })
  }

  /**
   * Calls `serve` once the client has passed every check. Otherwise it resets the connection and counts why.
   * @param {Socket} socket @param {() => Endpoint} current @param {string} peer @param {(client: Client) => void} serve
   */
  admit (socket, current, peer, serve) {
    const client = new Client(socket, current, peer, this.#counters)
    const { endpoint } = client
    const { role, isSecure, proxy } = endpoint
    if (!(proxy ? this.locks.isIn(proxy, client.address) : this.#isAllowed(client))) {
      // A health check may have reset its connection before it is accepted.
      if (!client.address) return client.refuse('reset')
      return proxy ? client.refuse('bad-proxy', 'its address is not that of a proxy') : client.refuse('not-allowed')
    }
    const shortage = this.#limiter.enter(client)
    if (shortage) return client.refuse(shortage.reason, shortage.cause)

    if (proxy || isSecure || (role !== 'client' && (this.locks.tokensFor(endpoint, role) || this.hasHook))) this.#handshake(client, serve)
    else this.#letIn(client, undefined, serve)
  }

  /**
   * An HTTP client is checked at each request. A Unix socket has no address, and is guarded by its file's permissions.
   * @param {Client} client
   */
  #isAllowed ({ endpoint, address }) {
    return endpoint.role === 'client' || endpoint.path !== undefined || this.locks.allows(endpoint, endpoint.role, address)
  }

  /** @param {Client} client @param {string | undefined} token @param {(client: Client) => void} serve */
  #letIn (client, token, serve) {
    const { socket, current, address, endpoint } = client
    const { role } = endpoint
    if (role !== 'client') {
      // A reload may have come during its handshake.
      const name = this.locks.checkToken(endpoint, role, token)
      if (name === undefined) return client.refuse('bad-token', 'its token has just been withdrawn')
      if (!this.#isAllowed(client)) return client.refuse('not-allowed')
      const peer = client.peer = withName(client.peer, name)
      const shortage = this.#limiter.takeSlot(client, role)
      if (shortage) return client.refuse(shortage.reason, shortage.cause)
      this.grants.add(socket, { current, role, peer, address, token })
    }
    this.#clients.set(socket, client)
    serve(client)
  }

  /** @param {Client} client @param {(client: Client) => void} serve */
  async #handshake (client, serve) {
    const { role, proxy, isSecure, readsToken, delimiter, sourceDelimiter } = client.endpoint
    const { handshakeTimeout } = this.#config
    /** @type {typeof STEPS[keyof STEPS]} */
    let step = STEPS.proxy
    // Not an idle timeout, which a client could put off for ever by sending a byte now and then.
    const deadline = new Deadline(handshakeTimeout, () => client.refuse('handshake-timeout', step.awaited))

    let token
    try {
      const mayBeHealthCheck = proxy && !client.useProxiedAddress(await readPreamble(client.plain, parseProxyHeader))
      if (proxy && !mayBeHealthCheck && !this.#isAllowed(client)) return client.refuse('not-allowed')
      if (proxy) this.#limiter.updateAddress(client)

      step = STEPS.tls
      if (isSecure) await client.startTls(/** @type {Certificates} */ (this.certificates))

      if (role !== 'client') {
        step = STEPS.token
        if (mayBeHealthCheck) await peekByte(client.socket, Math.min(LONGEST_HEALTH_CHECK, handshakeTimeout / 2))
        if (mayBeHealthCheck && !this.#isAllowed(client)) return client.refuse('not-allowed')
        if (readsToken || this.locks.tokensFor(client.endpoint, role)) token = await readToken(client.socket, delimiter, sourceDelimiter)
        if (this.locks.checkToken(client.endpoint, role, token) === undefined) throw new Error('its first line is not a known token')

        step = STEPS.hook
        const refusal = await this.authorize({ role, address: client.address, token }, client.plain)
        if (refusal) return client.refuse(refusal.reason, refusal.cause)
      }
    } catch (error) {
      return error instanceof ClientDisconnected ? client.refuse('ended') : client.refuse(step.reason, causeOf(error))
    } finally {
      deadline.clear()
    }
    if (client.isRefused || client.socket.destroyed) return client.refuse('reset')
    this.#letIn(client, token, serve)
    // Node's HTTP server does not resume a socket that was paused after its PROXY header.
    if (proxy && role === 'client') client.socket.resume()
  }
}
