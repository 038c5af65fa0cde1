/**
 * @import { Socket } from 'node:net'
 * @import { Logger } from 'pino'
 * @import { CloseReason, Role } from '../public.js'
 * @import { Counters } from '../core/counters.js'
 * @import { Config } from '../options/table.js'
 * @import { Range } from '../options/values.js'
 * @import { Certificates } from './certificates.js'
 * @import { Tokens } from './tokens.js'
 */
import { BlockList, isIPv6 } from 'node:net'
import { Deadline } from '../core/turns.js'
import { causeOf, Departure } from '../errors.js'

/**
 * @typedef {object} Arrival
 * @property {Role | 'client'} role `client` when only a request will tell, and be checked then
 * @property {string} peer
 * @property {boolean} isSecure
 * @property {boolean} isLocal on a Unix socket, which has no address and is guarded by its file's permissions
 */

/** Every lock: the connection limit, the address ranges, TLS and the tokens. */
export class Gate {
  /** @type {Certificates | undefined} */
  certificates
  /** @type {Partial<Record<Role, Tokens>>} */
  tokens = {}

  #config
  #counters
  /** @type {Partial<Record<Role, BlockList | null>>} */
  #ranges = {}
  #connections = 0

  /**
   * @param {Config} config
   * @param {Counters} counters
   */
  constructor (config, counters) {
    this.#config = config
    this.#counters = counters
    this.setAllowLists(config)
  }

  /** Whether there is anything for `reload` to read. */
  get hasFiles () {
    return Boolean(this.certificates ?? this.tokens.publisher ?? this.tokens.subscriber)
  }

  /** @param {Config} config */
  setAllowLists ({ pubAllow, subAllow }) {
    this.#ranges = { publisher: listOf(pubAllow), subscriber: listOf(subAllow) }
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
    const locks = [this.certificates, this.tokens.publisher, this.tokens.subscriber].filter((lock) => lock !== undefined)
    if (locks.length === 0) logger?.info('there are no certificates or tokens to reload')
    for (const lock of locks) {
      try {
        lock.reload()
        logger?.info(`reloaded ${lock.option}`)
      } catch (error) {
        logger?.error(`${causeOf(error)}; the old ${lock.option} stays in force`)
      }
    }
  }

  /**
   * @param {Role} role
   * @param {string | undefined} ip
   */
  allows (role, ip) {
    const ranges = this.#ranges[role]
    return !ranges || (ip !== undefined && ranges.check(ip, isIPv6(ip) ? 'ipv6' : 'ipv4'))
  }

  /**
   * Calls `serve` once the client has passed every lock. Otherwise it closes the socket and counts why.
   * @param {Socket} socket
   * @param {Arrival} arrival
   * @param {(socket: Socket) => void} serve
   */
  admit (socket, arrival, serve) {
    const { role, isSecure, isLocal } = arrival
    if (role !== 'client' && !isLocal && !this.allows(role, socket.remoteAddress)) {
      return this.#refuse(socket, arrival, socket.remoteAddress ? 'not-allowed' : 'reset')
    }
    if (this.#connections >= this.#config.maxConnections) {
      return this.#refuse(socket, arrival, 'max-connections')
    }
    socket.on('close', this.takePlace())

    const tokens = role === 'client' ? undefined : this.tokens[role]
    if (isSecure || tokens) this.#shakeHands(socket, arrival, tokens, serve)
    else serve(socket)
  }

  /** @returns {() => void} frees the place, which counts for `maxConnections` until then */
  takePlace () {
    this.#connections++
    return this.#release
  }

  #release = () => {
    this.#connections--
  }

  /**
   * @param {Socket} plain
   * @param {Arrival} arrival
   * @param {Tokens | undefined} tokens
   * @param {(socket: Socket) => void} serve
   */
  async #shakeHands (plain, arrival, tokens, serve) {
    /** @type {'tls-failed' | 'bad-token'} */
    let reason = 'tls-failed'
    let isLate = false
    // A deadline, not an idle timeout, which a byte now and then would put off for ever.
    const deadline = new Deadline(this.#config.handshakeTimeout, () => {
      isLate = true
      plain.destroy()
    })

    let socket = plain
    try {
      if (arrival.isSecure) socket = await /** @type {Certificates} */ (this.certificates).accept(plain)
      reason = 'bad-token'
      await tokens?.expect(socket, this.#config.delimiter)
    } catch (error) {
      if (isLate) return this.#refuse(socket, arrival, 'handshake-timeout', reason === 'bad-token' ? 'token' : 'TLS handshake')
      if (error instanceof Departure) return this.#refuse(socket, arrival, 'ended')
      return this.#refuse(socket, arrival, reason, causeOf(error))
    } finally {
      deadline.clear()
    }
    if (socket.destroyed) this.#refuse(socket, arrival, 'reset')
    else serve(socket)
  }

  /**
   * @param {Socket} socket
   * @param {Arrival} arrival
   * @param {CloseReason} reason
   * @param {string} [cause]
   */
  #refuse (socket, { role, peer }, reason, cause) {
    this.#counters.close(reason, { role, peer, cause })
    socket.destroy()
  }
}

/**
 * Node's list also matches an IPv4 range against a mapped IPv6 address, and the other way round.
 * @param {Range[]} ranges
 */
function listOf (ranges) {
  if (ranges.length === 0) return null
  const list = new BlockList()
  for (const { address, prefix, family } of ranges) list.addSubnet(address, prefix, family)
  return list
}
