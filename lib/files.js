import { isUtf8 } from 'node:buffer'
import { createWriteStream, readFileSync } from 'node:fs'
import { isatty } from 'node:tty'
import { getSystemErrorMap } from 'node:util'
import { causeOf, startError } from './errors.js'

/**
 * Reads UTF-8, with or without a BOM.
 * @param {string} path
 * @param {string} option that names the file, for the message
 * @param {(message: string) => Error} [fail]
 */
export function readTextFile (path, option, fail = startError) {
  let bytes
  try {
    bytes = readFileSync(path)
  } catch (/** @type {any} */ error) {
    const [, cause = causeOf(error)] = getSystemErrorMap().get(error.errno) ?? []
    throw fail(`cannot read ${option} ${path}: ${cause}`)
  }
  if (!isUtf8(bytes) || bytes.includes(0)) throw fail(`${option} ${path} is not UTF-8 text; save it as that`)
  return new TextDecoder().decode(bytes)
}

/**
 * Standard output or error, written without blocking the event loop. Node's own streams block on a terminal,
 * where Ctrl-S would then stop the server.
 * @param {1 | 2} fd
 * @returns {import('node:stream').Writable}
 */
export function openStandardStream (fd) {
  if (isatty(fd)) return createWriteStream('', { fd, autoClose: false })
  return fd === 1 ? process.stdout : process.stderr
}
