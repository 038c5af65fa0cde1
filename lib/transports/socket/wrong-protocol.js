const REQUEST_LINE = /^[A-Z-]+ (?:[/*]|\S+:)\S* HTTP\/\d\.\d$/
const REQUEST_LINE_SO_FAR = /^[A-Z-]*(?: \S*(?: [HTP/\d.]{0,8})?)?$/

// A URL can be megabytes long. Its two ends are enough to know it by.
const KEPT_AT_EACH_END = 64

/**
 * Watches the first line of a connection for an HTTP request line, however it is cut into chunks. Without
 * this any web page could publish to a local port, and a browser would broadcast its cookies.
 * @param {number} delimiter
 * @returns {(chunk: Buffer) => boolean} true for the chunk that completes one
 */
export function watchForRequestLine (delimiter) {
  /** @type {string | null} the first line so far, until it is known what it is */
  let line = ''

  return (chunk) => {
    if (line === null) return false
    const end = chunk.findIndex((byte) => byte === 0x0d || byte === 0x0a || byte === delimiter)
    const text = line + chunk.toString('latin1', 0, end === -1 ? chunk.length : end)
    const isPossible = REQUEST_LINE_SO_FAR.test(text)
    const abridged = text.length > 2 * KEPT_AT_EACH_END ? text.slice(0, KEPT_AT_EACH_END) + text.slice(-KEPT_AT_EACH_END) : text
    line = isPossible && end === -1 ? abridged : null
    return isPossible && end !== -1 && REQUEST_LINE.test(abridged)
  }
}
