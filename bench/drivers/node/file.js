import { readFileSync } from 'node:fs'
import { messageOf, UsageError } from '../../harness/errors.js'

/**
 * A file's lines without their line feeds, one character for each byte.
 * A CR or a BOM stays, as it would if the file were piped to the server.
 * @param {string} path
 */
export function readLines (path) {
  let text
  try {
    text = readFileSync(path, 'latin1')
  } catch (error) {
    throw new UsageError(`cannot read --file ${path}: ${messageOf(error)}`)
  }
  if (text === '') throw new UsageError(`--file ${path} is empty`)
  if (!text.includes('\n') && text.slice(0, -1).includes('\r')) {
    throw new UsageError(`--file ${path} ends its lines with CR alone: convert them with tr '\\r' '\\n'`)
  }
  return text.replace(/\n$/, '').split('\n')
}
