import { bytesOf } from '../../pipeline/latin1.js'

/** Writes a sink's lines as syslog messages, each `LENGTH SP MESSAGE`, as RFC 6587 and RFC 5425 ask. One serves one connection. */
export class OctetCounter {
  /**
   * An upper bound on feed bytes minus wire bytes, over any suffix of what was written. It converts the kernel's
   * unacknowledged bytes to feed bytes. A message is
   * never shorter than its line, but an empty line gives none: there is no count of zero.
   */
  shortfall = 0

  #ending

  /** @param {number} delimiter */
  constructor (delimiter) {
    this.#ending = String.fromCharCode(delimiter)
  }

  /** @param {Buffer} lines */
  encode = (lines) => {
    const text = lines.toString('latin1')
    let messages = ''
    for (let start = 0, end; start < text.length; start = end) {
      end = text.indexOf(this.#ending, start) + 1 || text.length
      const line = text.slice(start, end - 2 >= start && text[end - 2] === '\r' ? end - 2 : end - 1)
      const message = line && `${line.length} ${line}`
      this.shortfall = Math.max(0, this.shortfall + end - start - message.length)
      messages += message
    }
    return bytesOf(messages)
  }
}
