import { isUtf8 } from 'node:buffer'
import { readFileSync, realpathSync } from 'node:fs'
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
  } catch (error) {
    throw fail(`cannot read ${option} ${path}: ${systemCauseOf(error)}`)
  }
  if (!isUtf8(bytes) || bytes.includes(0)) throw fail(`${option} ${path} is not UTF-8 text; save it as that`)
  return new TextDecoder().decode(bytes)
}

/** @param {any} error @returns {string} without the code, the call and the path, as in "permission denied" */
export function systemCauseOf (error) {
  return getSystemErrorMap().get(error.errno)?.[1] ?? causeOf(error)
}

/** @param {string} path @param {string} [otherwise] is given while nothing is there @returns {string} with every link followed */
export function realPathOf (path, otherwise = path) {
  try {
    return realpathSync.native(path)
  } catch {
    return otherwise
  }
}
