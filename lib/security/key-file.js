import { statSync } from 'node:fs'
import { getSystemErrorMap } from 'node:util'
import { startError } from '../errors.js'
import { readTextFile } from '../files.js'
import { isPem } from '../options/values.js'
import { describeMissingKeyFile } from '../secrets.js'

/** The tokens, certificate or key that an option gives: in a file, through a pipe, or as PEM text itself. */
export class KeyFile {
  /** Its name in messages. */
  name
  #path
  #option
  /** @type {string | undefined} the text, if it cannot be read again */
  #fixed

  /** @param {string} value a path, or PEM text @param {string} option @param {boolean} [mayBePem] */
  constructor (value, option, mayBePem = false) {
    this.#path = value
    this.#option = option
    this.name = `${option} ${value}`
    if (mayBePem && isPem(value)) {
      this.name = `the text of ${option}`
      this.#fixed = normalizePem(value)
    } else if (!isRegularFile(value, option)) {
      this.#fixed = readTextFile(value, option)
    }
  }

  /** True for PEM text or a pipe, which a reload cannot read again. */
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

/** @param {string} path @param {string} option */
function isRegularFile (path, option) {
  try {
    return statSync(path).isFile()
  } catch (/** @type {any} */ error) {
    // Node's own message would repeat the path.
    const [, cause = 'it is no path'] = getSystemErrorMap().get(error.errno) ?? []
    throw startError(`cannot read ${option} ${describeMissingKeyFile(path)}: ${cause}`)
  }
}

/**
 * YAML and the shell can indent PEM text, or turn its line ends into spaces. OpenSSL refuses both.
 * @param {string} text
 */
function normalizePem (text) {
  const words = text.replaceAll('\\r', '').match(/-----[A-Z\d ]{1,40}-----|[^\s-]+/g) ?? []
  return `${words.join('\n')}\n`
}
