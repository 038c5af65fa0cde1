/** @import { Socket } from 'node:net' */
import { hash, timingSafeEqual } from 'node:crypto'
import { startError } from '../errors.js'
import { KeyFile } from './key-file.js'
import { LONGEST_TOKEN, readTokenLine } from './preamble.js'

// A `#` inside a word belongs to the token. Cutting there would silently leave a weaker one.
const COMMENT = /(^|\s)#.*/s

/** The tokens of one file, a line each. */
export class Tokens {
  #file
  #digests

  /** @param {string} path @param {string} option that names the file */
  constructor (path, option) {
    this.option = option
    this.#file = new KeyFile(path, option)
    this.#digests = this.#read()
  }

  get isFixed () {
    return this.#file.isFixed
  }

  reload () {
    this.#digests = this.#read()
  }

  /**
   * Compares digests, which are of equal length, and compares all of them, so that timing reveals nothing about a token.
   * @param {string} token
   */
  accepts (token) {
    const offered = digest(token)
    return this.#digests.filter((known) => timingSafeEqual(known, offered)).length > 0
  }

  /**
   * @param {Socket} socket
   * @param {number} delimiter
   * @returns {Promise<string>} the client's first line; rejects unless that is a known token
   */
  async expect (socket, delimiter) {
    const token = await readTokenLine(socket, delimiter)
    if (!this.accepts(token)) throw new Error('its first line is not a known token')
    return token
  }

  #read () {
    const file = this.#file.name
    const lines = this.#file.read().split(/\r\n?|\n/).map((line) => line.replace(COMMENT, '').trim())
    const faulty = lines.findIndex((line) => /[^!-~]/.test(line) || line.length > LONGEST_TOKEN)
    if (faulty !== -1) {
      throw startError(`${file}, line ${faulty + 1}: a token is up to ${LONGEST_TOKEN} printable ASCII characters, with no spaces`)
    }
    const tokens = lines.filter((line) => line !== '')
    if (tokens.length === 0) throw startError(`${file} holds no token; add one, such as the output of openssl rand -hex 32`)
    return tokens.map(digest)
  }
}

/** @param {string} token */
function digest (token) {
  return hash('sha256', token, 'buffer')
}
