/** @import { CloseReason } from '../../public.js' */

/**
 * A protocol that is known by its first line, which must not be published.
 * @typedef {{ line: RegExp, lineSoFar: RegExp, reason: CloseReason, cause?: string }} Protocol
 */

/** @type {Protocol} Otherwise any web page could publish to a local port, and a browser would broadcast its cookies. */
export const HTTP = {
  line: /^[A-Z-]+ (?:[/*]|\S+:)\S* HTTP\/\d\.\d$/,
  lineSoFar: /^[A-Z-]*(?: \S*(?: [HTP/\d.]{0,8})?)?$/,
  reason: 'http-request'
}

/** @type {Protocol} With `?resume`, a `--from` and a `--pub` speak first, and so does any link that has a token. */
export const RESUME = {
  line: /^pubsub-resume\/\d+ (?:ready|from \S+|token .+)$/,
  lineSoFar: /^(?:p[a-z-]{0,12}(?:\/.*)?)?$/,
  reason: 'bad-request',
  cause: 'it is a pubsub with ?resume, which both ends of a link need; --from dials a --sub, and --to dials a --pub'
}

// A URL can be megabytes long. Its two ends are enough to know it by.
const KEPT_AT_EACH_END = 64

/**
 * Watches the first line of a connection for these protocols, however it is cut into chunks.
 * @param {Protocol[]} protocols @param {number} delimiter
 * @returns {(chunk: Buffer) => Protocol | undefined} gives the protocol for the chunk that completes its line
 */
export function watchFirstLine (protocols, delimiter) {
  /** @type {string | null} the first line so far, until it is known what it is */
  let line = ''

  return (chunk) => {
    if (line === null) return undefined
    const end = chunk.findIndex((byte) => byte === 0x0d || byte === 0x0a || byte === delimiter)
    const text = line + chunk.toString('latin1', 0, end === -1 ? chunk.length : end)
    const possible = protocols.filter(({ lineSoFar }) => lineSoFar.test(text))
    const abridged = text.length > 2 * KEPT_AT_EACH_END ? text.slice(0, KEPT_AT_EACH_END) + text.slice(-KEPT_AT_EACH_END) : text
    line = possible.length > 0 && end === -1 ? abridged : null
    return end === -1 ? undefined : possible.find((protocol) => protocol.line.test(abridged))
  }
}
