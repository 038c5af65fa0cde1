/**
 * @import { Logger } from 'pino'
 * @import { Role } from '../public.js'
 * @import { Range } from '../network.js'
 * @import { Endpoint } from '../options/endpoint.js'
 * @import { Config } from '../options/table.js'
 * @import { Certificates } from './certificates.js'
 * @import { Tokens } from './tokens.js'
 */
import assert from 'node:assert'
import { causeOf } from '../errors.js'
import { matcherOf } from '../network.js'

/** The allow lists, tokens and certificates. An address's own list or file takes the place of its role's. */
export class Locks {
  /** @type {Certificates | undefined} */
  certificates
  /** @type {Tokens | undefined} */
  admins

  #config
  /** @type {Partial<Record<Role, Tokens>>} */
  #ofRoles = {}
  /** @type {Map<string, Tokens>} by their files */
  #ofAddresses = new Map()
  /** @type {WeakMap<Range[], (ip: string) => boolean>} */
  #matchers = new WeakMap()

  /** @param {Config} config */
  constructor (config) {
    this.#config = config
  }

  /** Whether there is anything for `reload` to read. */
  get hasFiles () {
    return this.#files().length > 0
  }

  /** @param {Config} config after a reload */
  reconfigure (config) {
    this.#config = config
  }

  /** Reads the files that the options name. */
  async load () {
    const { tlsCert, tlsKey, tlsCa, pubTokenFile, subTokenFile, adminTokenFile } = this.#config
    if (tlsCert && tlsKey) this.certificates = new (await import('./certificates.js')).Certificates(tlsCert, tlsKey, tlsCa)
    if (pubTokenFile) this.#ofRoles.publisher = await readTokens(pubTokenFile, '--pub-token-file')
    if (subTokenFile) this.#ofRoles.subscriber = await readTokens(subTokenFile, '--sub-token-file')
    if (adminTokenFile) this.admins = await readTokens(adminTokenFile, '--admin-token-file')
  }

  /** Reads an address's own file, unless that is in use already. @param {Endpoint} endpoint */
  async loadFor ({ tokenFile }) {
    if (tokenFile && !this.#isInUse(tokenFile)) this.#ofAddresses.set(tokenFile, await readTokens(tokenFile, '?token-file'))
  }

  /** Reads each file again, by itself. @param {Logger} [logger] @returns {{ changed: string[], failure?: string }} */
  reload (logger) {
    const files = this.#files()
    /** @type {ReturnType<Locks['reload']>} */
    const result = { changed: [] }
    if (files.length === 0) logger?.info('there are no certificates or tokens to reload')
    for (const file of files) {
      if (file.isFixed) {
        logger?.info(`${file.option} stays as it is: it was given through a pipe or as text, and only a file can be read again`)
        continue
      }
      try {
        if (file.reload()) result.changed.push(file.option)
        logger?.info(`reloaded ${file.option}`)
      } catch (error) {
        logger?.error(result.failure = `${causeOf(error)}; the old ${file.option} stays in force`)
      }
    }
    return result
  }

  /** @param {Logger} [logger] */
  warnIfEmpty (logger) {
    for (const file of this.#files()) {
      if ('isEmpty' in file && file.isEmpty) logger?.warn(`${file.name} holds no token, and so admits nobody; add one, such as the output of openssl rand -hex 32`)
    }
  }

  /** @param {Endpoint} endpoint @param {Role} role @param {string | undefined} ip */
  allows ({ allowed }, role, ip) {
    return allowed[role].length === 0 || this.isIn(allowed[role], ip)
  }

  /** @param {Range[]} ranges @param {string | undefined} ip */
  isIn (ranges, ip) {
    const matches = this.#matchers.get(ranges) ?? matcherOf(ranges)
    this.#matchers.set(ranges, matches)
    return ip !== undefined && matches(ip)
  }

  /** @param {Endpoint} endpoint @param {Role} role */
  tokensFor ({ tokenFile }, role) {
    if (!tokenFile) return this.#ofRoles[role]
    assert(this.#ofAddresses.has(tokenFile), 'an address is open only once its tokens are loaded')
    return this.#ofAddresses.get(tokenFile)
  }

  /**
   * A browser has only one password for a site, so over HTTP an operator's token is a subscriber's too.
   * @param {Endpoint} endpoint @param {Role} role @param {string} [token]
   * @returns {string | undefined} the token's name, which may be empty; undefined if it is refused
   */
  checkToken (endpoint, role, token = '') {
    const tokens = this.tokensFor(endpoint, role)
    const asAdmin = endpoint.role === 'client' && role === 'subscriber' ? this.admins?.nameOf(token) : undefined
    return asAdmin ?? (tokens ? tokens.nameOf(token) : '')
  }

  /** @param {string} path */
  #isInUse (path) {
    return this.#ofAddresses.has(path) && this.#config.endpoints.some(({ tokenFile }) => tokenFile === path)
  }

  /** Those of addresses that have been removed stay in the map, for their last clients, but are not read again. */
  #files () {
    const ofAddresses = [...this.#ofAddresses].filter(([path]) => this.#isInUse(path)).map(([, tokens]) => tokens)
    return [this.certificates, this.#ofRoles.publisher, this.#ofRoles.subscriber, this.admins, ...ofAddresses].filter((file) => file !== undefined)
  }
}

/** @param {string} path @param {string} option */
async function readTokens (path, option) {
  return new (await import('./tokens.js')).Tokens(path, option)
}
