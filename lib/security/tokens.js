/** @import { Socket } from 'node:net' */
import { hash, timingSafeEqual } from 'node:crypto'
import { Departure, startError } from '../errors.js'
import { readTextFile } from '../files.js'

const LONGEST_TOKEN = 1024
// Room for a BOM, spaces and CRLF around it.
const LONGEST_LINE = LONGEST_TOKEN + 16
// A `#` inside a word belongs to the token. Cutting there would silently leave a weaker one.
const COMMENT = /(^|\s)#.*/s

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
  async expect (socket, delimiter) {
    const line = await takeFirstLine(socket, delimiter)
    if (!this.accepts(line.toString().trim())) throw new Error('its first line is not a known token')
  }

  #read () {
    const file = `${this.option} ${this.#path}`
    const lines = readTextFile(this.#path, this.option).split(/\r\n?|\n/).map((line) => line.replace(COMMENT, '').trim())
    const faulty = lines.findIndex((line) => /[^!-~]/.test(line) || line.length > LONGEST_TOKEN)
    if (faulty !== -1) {
      throw startError(`${file}, line ${faulty + 1}: a token is up to ${LONGEST_TOKEN} printable ASCII characters, with no spaces`)
    }
    const tokens = lines.filter((line) => line !== '')
    if (tokens.length === 0) throw startError(`${file} holds no token; add one, such as the output of openssl rand -hex 32`)
    return tokens.map(digest)
  }
}

/**
 * @param {Socket} socket
 * @param {number} delimiter
 * @returns {Promise<Buffer>}
 */
function takeFirstLine (socket, delimiter) {
  return new Promise((resolve, reject) => {
    let line = Buffer.alloc(0)
    socket.on('data', onData).on('end', onEnd).on('close', onClose)

    /** @param {Buffer} block */
    function onData (block) {
      const room = block.subarray(0, LONGEST_LINE + 1 - line.length)
      const end = room.findIndex((byte) => byte === 0x0a || byte === delimiter)
      line = Buffer.concat([line, end === -1 ? room : room.subarray(0, end)])
      if (line.length > LONGEST_LINE) {
        stopReading()
        reject(new Error(`its first line is too long for a token, over ${LONGEST_TOKEN} bytes`))
      } else if (end !== -1) {
        stopReading()
        socket.unshift(block.subarray(end + 1))
        resolve(line)
      }
    }

    function onEnd () {
      if (line.length === 0) return onClose()
      stopReading()
      resolve(line)
    }

    function onClose () {
      stopReading()
      reject(new Departure())
    }

    function stopReading () {
      socket.off('data', onData).off('end', onEnd).off('close', onClose).pause()
    }
  })
}

/** @param {string} token */
function digest (token) {
  return hash('sha256', token, 'buffer')
}
