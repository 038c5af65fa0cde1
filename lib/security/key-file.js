import { existsSync, statSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { getSystemErrorMap } from 'node:util'
import { startError } from '../errors.js'
import { readTextFile } from '../files.js'
import { isPem } from '../options/values.js'

/** The tokens, certificate or key that an option gives: in a file, through a pipe, or as PEM text itself. */
export class KeyFile {
  /** How messages call it. */
  name
  #path
  #option
  /** @type {string | undefined} the text, if it cannot be read again */
  #fixed

  /**
   * @param {string} value a path, or PEM text
   * @param {string} option
   * @param {boolean} [mayBePem]
   */
  constructor (value, option, mayBePem = false) {
    this.#path = value
    this.#option = option
    this.name = `${option} ${value}`
    if (mayBePem && isPem(value)) {
      this.name = `the text of ${option}`
      this.#fixed = withPlainLines(value)
    } else if (!isRegularFile(value, option)) {
      this.#fixed = readTextFile(value, option)
    }
  }

  get isFixed () {
    return this.#fixed !== undefined
  }

  read () {
    if (this.#fixed !== undefined) return this.#fixed
    // Reading a pipe would stop the whole server until somebody wrote to it.
    if (!isRegularFile(this.#path, this.#option)) throw startError(`${this.name} is no longer a regular file`)
    return readTextFile(this.#path, this.#option)
  }
}

/**
 * @param {string} path
 * @param {string} option
 */
function isRegularFile (path, option) {
  try {
    return statSync(path).isFile()
  } catch (/** @type {any} */ error) {
    // What names no file may be the secret itself, so only the part that exists is repeated, unless it
    // ends as files' names do.
    let folder = dirname(path)
    while (!existsSync(folder) && folder !== dirname(folder)) folder = dirname(folder)
    const [, cause = 'it is no path'] = getSystemErrorMap().get(error.errno) ?? []
    throw startError(`cannot read ${option} ${/\.[a-z]{1,6}$/.test(path) ? path : join(folder, '...')}: ${cause}`)
  }
}

/**
 * OpenSSL takes no PEM that is indented, or whose line ends have become spaces, as YAML and the shell can leave it.
 * @param {string} text
 */
function withPlainLines (text) {
  const words = text.replaceAll('\\r', '').match(/-----[A-Z\d ]{1,40}-----|[^\s-]+/g) ?? []
  return `${words.join('\n')}\n`
}
