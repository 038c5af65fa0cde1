/** @import { Parser } from './values.js' */
import { decode, parseQuery, splitOnce } from './address.js'
import { usageError } from '../errors.js'
import { quote } from '../secrets.js'
import { file, flag, size, text } from './values.js'

/**
 * @typedef {object} NatsServer
 * @property {string} scheme `nats` or `tls`
 * @property {string} server host and port
 * @property {{ user?: string, pass?: string, token?: string }} login
 * @property {{ creds?: string, ca?: string }} files
 * @property {boolean} isTlsFirst whether TLS starts before NATS's greeting, as its `handshake_first` demands
 * @property {number} [maxPayload] of the node in the whole NATS system that takes least
 */

const DEFAULT_PORT = 4222
// Well above the header of a message.
const SMALLEST_PAYLOAD = 256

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
    let maxPayload
    for (const [key, setting] of parseQuery(search)) {
      if (key !== 'creds' && key !== 'ca' && key !== 'tls-first' && key !== 'max-payload') {
        throw usageError('a NATS URL takes only the settings creds, ca, tls-first and max-payload')
      }
      if ((key === 'ca' || key === 'tls-first') && url.protocol !== 'tls:') throw usageError(`?${key} needs a tls:// URL`)
      if (key === 'tls-first') isTlsFirst = flag(setting, origin)
      else if (key === 'max-payload') maxPayload = size()(setting, origin)
      else files[key] = file(setting, origin)
    }
    if (maxPayload && maxPayload < SMALLEST_PAYLOAD) throw usageError(`?max-payload must be ${SMALLEST_PAYLOAD} bytes or more`)

    const [user, pass] = [url.username, url.password].map(decode)
    const login = pass ? { user, pass } : { token: user || undefined }
    return { scheme: url.protocol.slice(0, -1), server: `${url.hostname}:${url.port || DEFAULT_PORT}`, login, files, isTlsFirst, maxPayload }
  })
}
