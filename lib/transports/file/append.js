import { fstat, ftruncate, write } from 'node:fs'
import { open } from 'node:fs/promises'
import { setTimeout as delay } from 'node:timers/promises'
import { promisify } from 'node:util'

const [statFd, truncateFd, writeFd] = [promisify(fstat), promisify(ftruncate), promisify(write)]

// Node cannot poll a plain descriptor, so one that is full, such as a terminal's, is tried again after this long.
const RETRY_INTERVAL = 5

/** @typedef {{ fd: number, path: string, delimiter: number }} Target `path` is one by which it can be read */

/**
 * Writes lines to a descriptor, however few bytes each write takes. If one fails in mid-line, as on a full disk, the
 * torn line is taken off the file again.
 * @param {Target} target @param {Buffer} lines @param {AbortSignal} signal
 * @returns {Promise<{ written: number, error?: NodeJS.ErrnoException }>} counts only the bytes of whole lines
 */
export async function appendLines (target, lines, signal) {
  let written = 0
  while (written < lines.length) {
    try {
      signal.throwIfAborted()
      written += (await writeFd(target.fd, lines, written)).bytesWritten
    } catch (/** @type {any} */ error) {
      if (error.code !== 'EAGAIN') return { written: await keepWholeLines(target, lines.subarray(0, written)), error }
      await delay(RETRY_INTERVAL)
    }
  }
  return { written }
}

/**
 * @param {string} path
 * @param {number} size of the file
 * @param {Buffer} bytes
 * @returns {Promise<boolean | undefined>} undefined if it cannot be read
 */
export async function endsWith (path, size, bytes) {
  const file = await open(path).catch(() => {})
  if (!file) return
  const { buffer } = await file.read(Buffer.alloc(bytes.length), 0, bytes.length, size - bytes.length).finally(() => file.close())
  return buffer.equals(bytes)
}

/**
 * @param {Target} target
 * @param {Buffer} bytes that were written
 * @returns {Promise<number>} how many of them are whole lines
 */
export async function keepWholeLines ({ fd, path, delimiter }, bytes) {
  const whole = bytes.lastIndexOf(delimiter) + 1
  const torn = bytes.subarray(whole)
  try {
    const stats = await statFd(fd)
    const mayBeTorn = stats.isFile() && torn.length > 0 && stats.size >= torn.length
    // Another writer may have come after us, and its bytes must stay.
    if (mayBeTorn && await endsWith(path, stats.size, torn) !== false) await truncateFd(fd, stats.size - torn.length)
  } catch {
    // An append-only file cannot be mended. The write's own error is the one to report.
  }
  return whole
}
