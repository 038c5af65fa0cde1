import { createWriteStream } from 'node:fs'
import { isatty } from 'node:tty'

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
