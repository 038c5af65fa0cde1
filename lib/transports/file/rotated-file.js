/**
 * @import { Stats } from 'node:fs'
 * @import { FileHandle } from 'node:fs/promises'
 */
import { constants, mkdir, open, stat } from 'node:fs/promises'
import { dirname } from 'node:path'
import { setTimeout as delay } from 'node:timers/promises'
import { endsWith } from './append.js'

// Without O_NONBLOCK, a FIFO that has taken the file's place would hold a thread for ever.
const FLAGS = constants.O_WRONLY | constants.O_APPEND | constants.O_CREAT | constants.O_NONBLOCK | constants.O_NOCTTY

// logrotate creates the new file just after it has moved the old one, and sets aside any that it finds in its place.
const ROTATION_GRACE = 250

/** Whichever file has a path now. Its methods are called one at a time. */
export class RotatedFile {
  /** @type {FileHandle | undefined} */
  #handle
  /** @type {Stats | undefined} */
  #stats

  /** @param {string} path @param {number} delimiter */
  constructor (path, delimiter) {
    this.path = path
    this.delimiter = delimiter
  }

  get fd () {
    return this.#handle?.fd ?? -1
  }

  /** Opens it, unless it is open and has not been moved or deleted. */
  async follow (isForced = false) {
    if (this.#handle) {
      const now = await stat(this.path).catch(() => {})
      if (now && now.ino === this.#stats?.ino && now.dev === this.#stats.dev && !isForced) return
      await this.close()
      if (!now) await delay(ROTATION_GRACE)
    }
    await mkdir(dirname(this.path), { recursive: true })
    this.#handle = await open(this.path, FLAGS)
    const { size } = this.#stats = await this.#handle.stat()
    // A crash may have left half a line, which our first must not join.
    const lineEnd = Buffer.of(this.delimiter)
    const isTorn = size > 0 && this.#stats.isFile() && await endsWith(this.path, size, lineEnd) === false
    if (isTorn) await this.#handle.write(lineEnd).catch((error) => this.close().then(() => Promise.reject(error)))
  }

  async close () {
    const handle = this.#handle
    this.#handle = undefined
    await handle?.close()
  }
}
