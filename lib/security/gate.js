/**
 * @import { Socket } from 'node:net'
 * @import { Logger } from 'pino'
 * @import { CloseReason, Role } from '../public.js'
 * @import { Counters } from '../core/counters.js'
 * @import { Range } from '../network.js'
 * @import { Endpoint } from '../options/endpoint.js'
 * @import { Config } from '../options/table.js'
 * @import { AuthorizeRequest } from './authorize.js'
 * @import { Certificates } from './certificates.js'
 * @import { Tokens } from './tokens.js'
 */
import { Deadline } from '../core/deadline.js'
import { causeOf, ClientDisconnected } from '../errors.js'
import { matcherOf } from '../network.js'
import { callAuthorize } from './authorize.js'
import { Descriptors } from './descriptors.js'
import { Client } from './client.js'
import { peekByte, readPreamble, readTokenLine } from './preamble.js'
import { parseProxyHeader } from './proxy-header.js'

/** @typedef {(ip: string | undefined) => boolean} AllowList */

/** The steps of a handshake: the close reason if one fails, and what the log says was awaited if it times out. */
const STEPS = /** @type {const} */ ({
  proxy: { reason: 'bad-proxy', awaited: 'PROXY header' },
  tls: { reason: 'tls-failed', awaited: 'TLS handshake' },
  token: { reason: 'bad-token', awaited: 'token' },
  hook: { reason: 'not-authorized', awaited: 'answer from authorize' }
})

// A connection from the proxy itself counts as a health check, unless it sends data or stays this many milliseconds.
const LONGEST_HEALTH_CHECK = 1000

/** Access control: the limits on connections, the allow lists, PROXY headers, TLS, the tokens and the library's `authorize`. */
export class Gate {
  /** @type {Certificates | undefined} */
  certificates
  /** @type {Partial<Record<Role, Tokens>>} */
  tokens = {}

  #config
  #counters
  /** @type {Partial<Record<Role, AllowList>>} */
  #allowLists = {}
  #connections = 0
  /** @type {WeakMap<Socket, string | undefined>} */
  #proxiedAddresses = new WeakMap()
  /** @type {WeakMap<Endpoint, AllowList>} */
  #proxyLists = new WeakMap()
  #descriptors = new Descriptors()
  /** @type {WeakSet<Socket>} HTTP connections that were accepted while file descriptors were scarce */
  #monitoringOnly = new WeakSet()

  /** @param {Config} config @param {Counters} counters */
  constructor (config, counters) {
    this.#config = config
    this.#counters = counters
    this.setAllowLists(config)
  }

  /** Whether there is anything for `reload` to read. */
  get hasFiles () {
    return Boolean(this.certificates ?? this.tokens.publisher ?? this.tokens.subscriber)
  }

  /** Whether `authorize` has a hook to call. */
  get hasHook () {
    return this.#config.authorize !== undefined
  }

  /** @param {Config} config at the start, and after each reload */
  setAllowLists ({ pubAllow, subAllow, endpoints, cluster }) {
    // The link to NATS has two connections while it moves to another server.
    this.#descriptors.forLinks = endpoints.filter(({ isDialled }) => isDialled).length + (cluster.length > 0 ? 2 : 0)
    this.#allowLists = { publisher: allowListOf(pubAllow), subscriber: allowListOf(subAllow) }
  }

  /** Reads the files that the options name. */
  async load () {
    const { tlsCert, tlsKey, tlsCa, pubTokenFile, subTokenFile } = this.#config
    if (tlsCert && tlsKey) this.certificates = new (await import('./certificates.js')).Certificates(tlsCert, tlsKey, tlsCa)
    if (!pubTokenFile && !subTokenFile) return
    const { Tokens } = await import('./tokens.js')
    if (pubTokenFile) this.tokens.publisher = new Tokens(pubTokenFile, '--pub-token-file')
    if (subTokenFile) this.tokens.subscriber = new Tokens(subTokenFile, '--sub-token-file')
  }

  /** @param {Logger} [logger] */
  reload (logger) {
    const credentials = [this.certificates, this.tokens.publisher, this.tokens.subscriber].filter((credential) => credential !== undefined)
    if (credentials.length === 0) logger?.info('there are no certificates or tokens to reload')
    for (const credential of credentials) {
      if (credential.isFixed) {
        logger?.info(`${credential.option} stays as it is: it was given through a pipe or as text, and only a file can be read again`)
        continue
      }
      try {
        credential.reload()
        logger?.info(`reloaded ${credential.option}`)
      } catch (error) {
        logger?.error(`${causeOf(error)}; the old ${credential.option} stays in force`)
      }
    }
  }

  /** @param {Role} role @param {string | undefined} ip */
  allows (role, ip) {
    return this.#allowLists[role]?.(ip) ?? true
  }

  /** @param {Socket} socket @returns {string | undefined} its client's IP address, also behind a proxy */
  addressOf (socket) {
    return this.#proxiedAddresses.get(socket) ?? socket.remoteAddress
  }

  /**
   * @param {Socket} socket of an HTTP client
   * @returns {string | undefined} why it may only ask for `/healthz` and `/metrics`, if so
   */
  shortageFor (socket) {
    return this.#monitoringOnly.has(socket) ? this.#descriptors.shortage : undefined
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
   * @param {Socket} socket
   * @param {Endpoint} endpoint
   * @param {string} peer
   * @param {(client: Client) => void} serve
   */
  admit (socket, endpoint, peer, serve) {
    const { role, isSecure, proxy } = endpoint
    const client = new Client(socket, endpoint, peer, this.#counters)
    if (!(proxy ? this.#isFromProxy(client) : this.#isAllowed(client))) {
      // A health check may have reset its connection before it is accepted.
      if (!client.address) return client.refuse('reset')
      return proxy ? client.refuse('bad-proxy', 'its address is not that of a proxy') : client.refuse('not-allowed')
    }
    if (this.#connections >= this.#config.maxConnections) return client.refuse('max-connections')
    const { room } = this.#descriptors
    if (room === 'none' || (room === 'scarce' && role !== 'client')) return client.refuse('no-descriptors', this.#descriptors.shortage)
    socket.on('close', this.reserveConnectionSlot())

    const accept = () => {
      if (proxy) this.#proxiedAddresses.set(client.socket, client.address)
      if (room === 'scarce') this.#monitoringOnly.add(client.socket)
      serve(client)
    }
    if (proxy || isSecure || (role !== 'client' && (this.tokens[role] || this.hasHook))) this.#handshake(client, accept)
    else accept()
  }

  /** @returns {() => void} releases the slot, which until then counts towards `maxConnections` */
  reserveConnectionSlot () {
    this.#connections++
    return this.#release
  }

  #release = () => {
    this.#connections--
  }

  /**
   * An HTTP client is checked at each request. A Unix socket has no address, and is guarded by its file's permissions.
   * @param {Client} client
   */
  #isAllowed ({ endpoint: { role, path }, address }) {
    return role === 'client' || path !== undefined || this.allows(role, address)
  }

  /** @param {Client} client */
  #isFromProxy ({ endpoint, address }) {
    const isProxy = this.#proxyLists.get(endpoint) ?? allowListOf(endpoint.proxy ?? [])
    this.#proxyLists.set(endpoint, isProxy)
    return isProxy(address)
  }

  /** @param {Client} client @param {() => void} accept */
  async #handshake (client, accept) {
    const { role, proxy, isSecure, readsToken, delimiter } = client.endpoint
    const { handshakeTimeout } = this.#config
    /** @type {typeof STEPS[keyof STEPS]} */
    let step = STEPS.proxy
    // Not an idle timeout, which a client could put off for ever by sending a byte now and then.
    const deadline = new Deadline(handshakeTimeout, () => client.refuse('handshake-timeout', step.awaited))

    try {
      const mayBeHealthCheck = proxy && !client.useProxiedAddress(await readPreamble(client.plain, parseProxyHeader))
      if (proxy && !mayBeHealthCheck && !this.#isAllowed(client)) return client.refuse('not-allowed')

      step = STEPS.tls
      if (isSecure) await client.startTls(/** @type {Certificates} */ (this.certificates))

      if (role !== 'client') {
        step = STEPS.token
        if (mayBeHealthCheck) await peekByte(client.socket, Math.min(LONGEST_HEALTH_CHECK, handshakeTimeout / 2))
        if (mayBeHealthCheck && !this.#isAllowed(client)) return client.refuse('not-allowed')
        let token = await this.tokens[role]?.expect(client.socket, delimiter)
        if (readsToken) token ??= await readTokenLine(client.socket, delimiter)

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
    accept()
    // Node's HTTP server does not resume a socket that was paused after its PROXY header.
    if (proxy && role === 'client') client.socket.resume()
  }
}

/** @param {Range[]} ranges none allows everyone @returns {AllowList} */
function allowListOf (ranges) {
  const isInRange = matcherOf(ranges)
  return (ip) => ranges.length === 0 || (ip !== undefined && isInRange(ip))
}
