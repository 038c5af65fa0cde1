/**
 * @import { Log } from '../log/log.js'
 * @import { Endpoint } from '../options/endpoint.js'
 */

const LONGEST_SIGN = 16

/** @type {{ reason: string, signs: RegExp | string[], advise: (endpoint: Endpoint) => string | false }[]} */
const HINTS = [{
  reason: 'proxy-header',
  signs: ['PROXY TCP4 ', 'PROXY TCP6 ', 'PROXY UNKNOWN', '\r\n\r\n\0\r\nQUIT\n'],
  advise: ({ proxy, flag, scheme }) => !proxy && `a PROXY header, which is taken for data; ${flag === 'pub' && scheme === 'tcp'
    ? 'add ?proxy=CIDR to the address, with the range of the proxy'
    : 'turn that off in the proxy, or have it send to a TCP, TLS or HTTP listener with ?proxy=CIDR'}`
}, {
  reason: 'octet-count',
  signs: /^[1-9]\d{0,8} <\d{1,3}>/,
  advise: ({ framing }) => framing !== 'syslog' && 'a syslog octet count, so its messages may have no line ends; add ?framing=syslog to the address'
}, {
  reason: 'utf-16',
  signs: ['\xff\xfe', '\xfe\xff'],
  advise: () => 'a UTF-16 byte order mark, and its lines will be cut in mid-character; send UTF-8, as iconv -f UTF-16 -t UTF-8 makes it'
}]

/**
 * Warns of a source whose first bytes show that it needs a setting which its address lacks.
 * @param {Endpoint} endpoint
 * @param {Log} log
 * @returns {(chunk: Buffer, peer: string) => void}
 */
export function createHints (endpoint, log) {
  return (chunk, peer) => {
    const start = chunk.toString('latin1', 0, LONGEST_SIGN)
    const hint = HINTS.find(({ signs }) => Array.isArray(signs) ? signs.some((sign) => start.startsWith(sign)) : signs.test(start))
    const advice = hint?.advise(endpoint)
    if (!hint || !advice) return
    /** @type {import('../core/counters.js').Incident} */
    const incident = { role: 'publisher', peer, endpoint: endpoint.name }
    const describe = () => log.describe(({ who }) => `${who} began with ${advice}`, incident)
    log.warn(`${hint.reason} on ${endpoint.name}`, { reason: hint.reason, incident, describe })
  }
}
