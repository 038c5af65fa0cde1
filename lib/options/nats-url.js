/** @import { Parser } from './values.js' */
import { decode, parseQuery, splitOnce } from './address.js'
import { usageError } from '../errors.js'
import { quote } from '../secrets.js'
import { file, flag, text } from './values.js'

/**
 * @typedef {object} NatsServer
 * @property {string} scheme `nats` or `tls`
 * @property {string} server host and port
 * @property {{ user?: string, pass?: string, token?: string }} login
 * @property {{ creds?: string, ca?: string }} files
 * @property {boolean} isTlsFirst whether TLS starts before NATS's greeting, as its `handshake_first` demands
 */

const DEFAULT_PORT = 4222

/**
 * Reads URLs separated by commas, as NATS's own tools do.
 * @type {Parser<NatsServer[]>}
 */
export function natsServers (value, origin) {
  return text(value).split(',').map((written) => {
    const [place, search = ''] = splitOnce(written.trim(), '?')
    const url = URL.parse(place.includes('://') ? place : `nats://${place}`)
    if (!url?.hostname || !/^(nats|tls):$/.test(url.protocol) || url.pathname.length > 1 || url.hash) {
      // The whole list is quoted, since a comma in a password would hide that this part of it is a login.
      throw usageError(`${quote(text(value))} is not a NATS URL, or a list of them; write nats://host:4222 or tls://user:password@host:4222`)
    }

    /** @type {NatsServer['files']} */
    const files = {}
    let isTlsFirst = false
    for (const [key, setting] of parseQuery(search)) {
      if (key !== 'creds' && key !== 'ca' && key !== 'tls-first') throw usageError('a NATS URL takes only the settings creds, ca and tls-first')
      if (key !== 'creds' && url.protocol !== 'tls:') throw usageError(`?${key} needs a tls:// URL`)
      if (key === 'tls-first') isTlsFirst = flag(setting, origin)
      else files[key] = file(setting, origin)
    }

    const [user, pass] = [url.username, url.password].map(decode)
    const login = pass ? { user, pass } : { token: user || undefined }
    return { scheme: url.protocol.slice(0, -1), server: `${url.hostname}:${url.port || DEFAULT_PORT}`, login, files, isTlsFirst }
  })
}
