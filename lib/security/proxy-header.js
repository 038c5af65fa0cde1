// The PROXY protocol, by which a load balancer passes on its client's address:
// https://www.haproxy.org/download/2.6/doc/proxy-protocol.txt
import { isIP, SocketAddress } from 'node:net'
import { ipOfBytes } from '../network.js'

/** @typedef {{ address: string, port: number }} ProxiedAddress */

const TEXT_SIGNATURE = Buffer.from('PROXY ')
const LONGEST_TEXT = 107
const TEXT = /^PROXY TCP([46]) ([\da-fA-F:.]+) ([\da-fA-F:.]+) (0|[1-9]\d*) (0|[1-9]\d*)\r\n$/

const BINARY_SIGNATURE = Buffer.from('\r\n\r\n\0\r\nQUIT\n')
const FIXED_LENGTH = 16
// The format allows 64 KiB, but a header is meant to fit one packet.
const LONGEST_BINARY = 16 * 1024
const LOCAL = 0x20
const PROXY = 0x21
/** The bytes of one address, by family: unspecified, IPv4, IPv6 and Unix. */
const ADDRESS_SIZES = [0, 4, 16, 0]

/**
 * Reads version 1 or 2. The header of a health check, or of a client with no IP address, gives no address.
 * @type {import('./preamble.js').Parse<ProxiedAddress | undefined>}
 */
export function parseProxyHeader (bytes, isFinal) {
  const mayStartWith = (/** @type {Buffer} */ signature) => bytes.subarray(0, signature.length).equals(signature.subarray(0, bytes.length))
  if (!mayStartWith(TEXT_SIGNATURE) && !mayStartWith(BINARY_SIGNATURE)) throw new Error('it sent no PROXY header')
  const header = mayStartWith(TEXT_SIGNATURE) ? parseText(bytes) : parseBinary(bytes)
  if (!header && isFinal) throw new Error('it closed in the middle of its PROXY header')
  return header
}

/** @param {Buffer} bytes */
function parseText (bytes) {
  const length = bytes.subarray(0, LONGEST_TEXT).indexOf('\n') + 1
  if (length === 0 && bytes.length < LONGEST_TEXT) return
  const line = bytes.toString('latin1', 0, length)
  if (/^PROXY UNKNOWN( .*)?\r\n$/s.test(line)) return { length, value: undefined }

  const [, version, source = '', target = '', ...ports] = TEXT.exec(line) ?? []
  if ([source, target].some((ip) => isIP(ip) !== Number(version)) || ports.some((port) => Number(port) > 65535)) {
    throw new Error('its PROXY header, of version 1, is malformed')
  }
  return { length, value: { address: canonical(source), port: Number(ports[0]) } }
}

/** @param {Buffer} bytes */
function parseBinary (bytes) {
  if (bytes.length < FIXED_LENGTH) return
  const [command, protocol] = bytes.subarray(BINARY_SIGNATURE.length)
  const length = FIXED_LENGTH + bytes.readUInt16BE(FIXED_LENGTH - 2)
  const size = command === LOCAL ? 0 : ADDRESS_SIZES[protocol >> 4]
  const isKnown = command === LOCAL || (command === PROXY && size !== undefined && (protocol & 0x0f) <= 2)
  const ports = FIXED_LENGTH + 2 * size
  if (!isKnown || (size > 0 && length < ports + 4)) throw new Error('its PROXY header, of version 2, is malformed')
  if (length > LONGEST_BINARY) throw new Error(`its PROXY header is over the limit of ${LONGEST_BINARY} bytes`)
  if (bytes.length < length) return
  if (size === 0) return { length, value: undefined }

  const address = canonical(ipOfBytes(bytes.subarray(FIXED_LENGTH, FIXED_LENGTH + size)))
  return { length, value: { address, port: bytes.readUInt16BE(ports) } }
}

/**
 * Spells an address as a socket would report it.
 * @param {string} address
 */
function canonical (address) {
  return new SocketAddress({ address, family: isIP(address) === 6 ? 'ipv6' : 'ipv4' }).address
}
