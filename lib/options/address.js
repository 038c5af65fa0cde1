import { isIPv6 } from 'node:net'
import { unescape } from 'node:querystring'
import { usageError } from '../errors.js'
import { quote } from '../secrets.js'

/**
 * @typedef {object} Address
 * @property {string} scheme `tcp` when none is named, and `stdio` for `-`
 * @property {string} [host] without brackets
 * @property {number} [port]
 * @property {string} [path] of a Unix socket, a device or a file
 * @property {[string, string][]} query keys in lower case, values decoded
 */

// `new URL` is unsuitable: it refuses an empty host, and gives `+` and `#` meanings that break expressions.
const NETWORK = /^(?:(?<scheme>[a-z]+):\/\/)?(?:(?:\[(?<ipv6>[^\]]+)\]|(?<name>[\w.-]*)):)?(?<port>\d+)\/?$/i

/** @param {string} text @returns {Address} */
export function parseAddress (text) {
  const [written, search = ''] = splitOnce(text, '?')
  const place = written.trim()
  const query = parseQuery(search)
  if (place === '-') return { scheme: 'stdio', query }

  const [, scheme, path] = /^(unix|serial|file):(?:\/\/)?(.+)$/i.exec(place) ?? []
  if (path) return { scheme: scheme.toLowerCase(), path, query }

  const parts = NETWORK.exec(place)?.groups
  if (!parts || (parts.ipv6 && !isIPv6(parts.ipv6))) {
    throw usageError(`${quote(text)} is not an address; write one like 7000, host:7000, [::1]:7000, unix:/path, file:/path or serial:/dev/ttyUSB0`)
  }
  const port = Number(parts.port)
  if (port > 65535) throw usageError(`port ${port} is over 65535`)
  return { scheme: parts.scheme?.toLowerCase() ?? 'tcp', host: parts.ipv6 ?? (parts.name || undefined), port, query }
}

/** @param {string} search the text after `?` @returns {[string, string][]} */
export function parseQuery (search) {
  return search.split('&').filter(Boolean).map((pair) => {
    const [key, value = ''] = splitOnce(pair, '=')
    return [decode(key).toLowerCase(), decode(value)]
  })
}

/**
 * An address as logs show it: without its query, which can hold a login.
 * @param {Omit<Address, 'query'>} address
 */
export function formatAddress ({ scheme, host, port, path }) {
  if (scheme === 'stdio') return '-'
  if (path) return `${scheme}:${path}`
  return host === undefined && port === undefined ? scheme : `${scheme}://${formatPeer(host, port)}`
}

/**
 * @param {string | undefined} host unknown once a peer has reset its connection
 * @param {number | undefined} port
 */
export function formatPeer (host, port) {
  if (host === undefined) return 'unknown'
  return host.includes(':') ? `[${host}]:${port}` : `${host}:${port}`
}

/** @param {string} text @param {string} separator */
export function splitOnce (text, separator) {
  const at = text.indexOf(separator)
  return at === -1 ? [text] : [text.slice(0, at), text.slice(at + separator.length)]
}

/**
 * Decodes `%XX`, and leaves any other `%` as typed.
 * @param {string} text
 */
export function decode (text) {
  // Given the whole text, `unescape` would garble characters outside ASCII whenever there is a stray `%`.
  return text.replace(/(?:%[\da-f]{2})+/gi, (escapes) => unescape(escapes))
}
