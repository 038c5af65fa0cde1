/** @import { Socket } from 'node:net' */
import { hash, timingSafeEqual } from 'node:crypto'
import { startError } from '../errors.js'
import { readTextFile } from '../files.js'
import { Departure } from './departure.js'

const LONGEST_TOKEN = 1024
// Room for a BOM, spaces and CRLF around it.
const LONGEST_LINE = LONGEST_TOKEN + 16

/** The tokens of one file, a line each. */
export class Tokens {
  #path
  #digests

  /**
   * @param {string} path
   * @param {string} option that names the file
   */
  constructor (path, option) {
    this.option = option
    this.#path = path
    this.#digests = this.#read()
  }

  reload () {
    this.#digests = this.#read()
  }

  /**
   * Digests have one length, and all are compared, so the time taken tells nothing of any token.
   * @param {string} token
   */
  accepts (token) {
    const offered = digest(token)
    return this.#digests.filter((known) => timingSafeEqual(known, offered)).length > 0
  }

  /**
   * Takes a stream's first line, and leaves the stream paused at the byte after it.
   * @param {Socket} socket
   * @param {number} delimiter ends the line, as LF and the end of the stream do
   * @returns {Promise<void>} rejects unless the line is a token
   */
  expect (socket, delimiter) {
    return new Promise((resolve, reject) => {
      let line = Buffer.alloc(0)

      /** @param {Buffer} block */
      const onData = (block) => {
        const room = block.subarray(0, LONGEST_LINE + 1 - line.length)
        const end = room.findIndex((byte) => byte === 0x0a || byte === delimiter)
        line = Buffer.concat([line, end === -1 ? room : room.subarray(0, end)])
        if (end === -1 && line.length <= LONGEST_LINE) return
        judge()
        if (end !== -1) socket.unshift(block.subarray(end + 1))
      }

      const judge = () => {
        socket.off('data', onData).off('end', judge).off('close', judge).pause()
        if (line.length > LONGEST_LINE) reject(new Error(`its first line is too long for a token, over ${LONGEST_TOKEN} bytes`))
        else if (this.accepts(line.toString().trim())) resolve()
        else if (socket.bytesRead === 0) reject(new Departure())
        else reject(new Error('its first line is not a known token'))
      }

      socket.on('data', onData).on('end', judge).on('close', judge)
    })
  }

  #read () {
    const lines = readTextFile(this.#path, this.option).split(/\r\n?|\n/).map((line) => line.trim())
    const isToken = (/** @type {string} */ line) => line !== '' && !line.startsWith('#')
    const faulty = lines.findIndex((line) => isToken(line) && (/[^!-~]/.test(line) || line.length > LONGEST_TOKEN))
    if (faulty !== -1) {
      throw startError(`${this.option} ${this.#path}, line ${faulty + 1}: a token is up to ${LONGEST_TOKEN} printable ASCII characters, with no spaces`)
    }
    const tokens = lines.filter(isToken)
    if (tokens.length === 0) throw startError(`${this.option} ${this.#path} holds no token; add one, such as the output of openssl rand -hex 32`)
    return tokens.map(digest)
  }
}

/** @param {string} token */
function digest (token) {
  return hash('sha256', token, 'buffer')
}
