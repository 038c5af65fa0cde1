import { readFileSync } from 'node:fs'
import { causeOf, startError } from './errors.js'

/**
 * Reads UTF-8, with or without a BOM.
 * @param {string} path
 * @param {string} option that names the file, for the message
 * @param {(message: string) => Error} [fail]
 */
export function readTextFile (path, option, fail = startError) {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(path))
  } catch (error) {
    throw fail(`cannot read ${option} ${path}: ${causeOf(error).replace(/^E[A-Z]+: |, (open|read)\b.*/g, '')}`)
  }
}
