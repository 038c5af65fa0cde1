import { hash } from 'node:crypto'
import { isDeepStrictEqual } from 'node:util'
import { startError } from '../errors.js'
import { KeyFile } from './key-file.js'
import { LONGEST_TOKEN } from './preamble.js'

// A `#` inside a word belongs to the token. Cutting there would silently leave a weaker one.
const COMMENT = /(^|\s)#.*/s
const SHORTEST_NAMED = 16
const ENTRY = /^([!-~]+)(?:[ \t]+([\w.-]{1,31}))?$/

/** The tokens of one file, a line each, with their names. */
export class Tokens {
  #file
  /** By digest, so that the time of a search reveals nothing about a token. */
  #names

  /** @param {string} path @param {string} option that names the file */
  constructor (path, option) {
    this.option = option
    this.#file = new KeyFile(path, option)
    this.name = this.#file.name
    this.#names = this.#read()
  }

  get isFixed () {
    return this.#file.isFixed
  }

  get isEmpty () {
    return this.#names.size === 0
  }

  /** @returns {boolean} whether they have changed */
  reload () {
    const before = this.#names
    this.#names = this.#read()
    return !isDeepStrictEqual(before, this.#names)
  }

  /** @param {string} token @returns {string | undefined} empty if it has no name; undefined if it is not known */
  nameOf (token) {
    return this.#names.get(hash('sha256', token))
  }

  #read () {
    /** @type {Map<string, string>} */
    const names = new Map()
    this.#file.read().split(/\r\n?|\n/).map((line) => line.replace(COMMENT, '').trim()).forEach((line, index) => {
      if (line === '') return
      const [, token = '', name = ''] = ENTRY.exec(line) ?? []
      // A passphrase, or a line that is the wrong way round, would give a weak token and put a secret in the log.
      if (token.length < (name ? Math.max(SHORTEST_NAMED, name.length + 1) : 1) || token.length > LONGEST_TOKEN) {
        throw startError(`${this.name}, line ${index + 1}: a token is up to ${LONGEST_TOKEN} printable ASCII characters, with no spaces; if it has ${SHORTEST_NAMED} or more, a shorter name may follow it`)
      }
      names.set(hash('sha256', token), name)
    })
    return names
  }
}
