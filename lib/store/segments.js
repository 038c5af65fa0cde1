/**
 * @import { FileHandle } from 'node:fs/promises'
 * @import { Block } from '../core/archive.js'
 * @import { Cuts } from '../core/lines.js'
 */
import { open, readdir, rm, stat, unlink, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { setTimeout as delay } from 'node:timers/promises'
import { messagesOf } from '../core/lines.js'

const DIGITS = 16
const NAME = new RegExp(`^\\d{${DIGITS}}\\.log$`)
const BLOCK_SIZE = 512 * 1024
// A block is cut this far before the end of what was read, which is as far as the lines of one NMEA message reach.
const LOOKAHEAD = 33 * 1024
const PROBE_SIZE = 64 * 1024

// These say nothing about the file, so its lines are waited for and not given up.
const PASSING_ERRORS = ['EMFILE', 'ENFILE', 'ENOMEM', 'EAGAIN']
const RETRY_INTERVAL = 250

/** @typedef {{ start: number, size: number, lastWrite: number }} Segment one file; its time is since 1970 */

/** @typedef {{ segment: Segment, handle: FileHandle, since: number }} Current the one that is being written */

/** The files that hold the feed's bytes. Each is named for the position of its first, and holds whole lines. */
export class Segments {
  /** @type {Segment[]} oldest first. There can be holes between them. */
  all = []
  bytes = 0
  /** Lines before this position were deleted on purpose, for their age or the store's size. */
  expiredUpTo = 0

  #folder
  #cuts
  /** @type {Current | undefined} */
  #current
  /** @type {FileHandle[]} of files that are full, and have yet to be synced */
  #unsynced = []
  #hasNewFile = false

  /** @param {string} folder @param {Cuts} cuts */
  constructor (folder, cuts) {
    this.#folder = folder
    this.#cuts = cuts
  }

  get start () {
    return this.all[0]?.start ?? Infinity
  }

  get end () {
    const last = this.all.at(-1)
    return last ? last.start + last.size : 0
  }

  /** The file that is being written: its bytes, and milliseconds since it was begun. */
  get current () {
    return this.#current && { size: this.#current.segment.size, age: performance.now() - this.#current.since }
  }

  /** @param {number} position @returns {number} how far the files go on from there without a hole */
  endOfRun (position) {
    for (const { start, size } of this.all) if (start <= position && position < start + size) position = start + size
    return position
  }

  /** @param {number} position @returns {number} how many bytes the files hold from there on */
  bytesFrom (position) {
    return this.all.reduce((sum, { start, size }) => sum + Math.max(0, start + size - Math.max(start, position)), 0)
  }

  /** Throws unless the disk takes a write. */
  async probe () {
    const path = join(this.#folder, 'probe')
    await writeFile(path, Buffer.alloc(PROBE_SIZE)).finally(() => rm(path, { force: true }))
  }

  /** Lists the files, and takes a torn line off the last. @returns {Promise<number>} the bytes of that line */
  async load () {
    const names = (await readdir(this.#folder)).filter((name) => NAME.test(name)).sort()
    this.all = await Promise.all(names.map(async (name) => {
      const { size, mtimeMs } = await stat(join(this.#folder, name))
      return { start: parseInt(name), size, lastWrite: mtimeMs }
    }))
    const last = this.all.at(-1)
    const torn = last
      ? await this.#withFile(last, 'r+', async (handle) => {
        const whole = await this.#startOfLine(handle, last.size)
        if (whole < last.size) await handle.truncate(whole)
        return last.size - whole
      })
      : 0
    if (last) last.size -= torn
    this.bytes = this.all.reduce((sum, { size }) => sum + size, 0)
    return torn
  }

  /** Begins a file. An empty one keeps the position when all others have been deleted. @param {number} position */
  async begin (position) {
    const last = this.all.at(-1)
    if (this.#current) this.#unsynced.push(this.#current.handle)
    this.#current = undefined
    const segment = { start: position, size: 0, lastWrite: Date.now() }
    const handle = await open(this.#pathOf(segment), 'a', 0o600)
    if (last?.size === 0) this.all.pop()
    this.all.push(segment)
    this.#current = { segment, handle, since: performance.now() }
    this.#hasNewFile = true
    if (last?.size === 0 && last.start !== position) await unlink(this.#pathOf(last)).catch(() => {})
  }

  /** Appends to the current file, all or nothing. @param {Buffer[]} buffers of whole lines @param {number} length their sum */
  async append (buffers, length) {
    const { segment, handle } = /** @type {Current} */ (this.#current)
    try {
      const { bytesWritten } = await handle.writev(buffers)
      // A short write gives no cause, and the next one does.
      if (bytesWritten < length) await handle.writeFile(Buffer.concat(buffers).subarray(bytesWritten))
    } catch (error) {
      await handle.truncate(segment.size).catch(() => {})
      throw error
    }
    segment.size += length
    segment.lastWrite = Date.now()
    this.bytes += length
  }

  /** Deletes old files for as long as a test holds, but never the last. @param {(oldest: Segment) => boolean} isUnwanted */
  async prune (isUnwanted) {
    while (this.all.length > 1 && isUnwanted(this.all[0])) {
      const oldest = /** @type {Segment} */ (this.all.shift())
      this.bytes -= oldest.size
      this.expiredUpTo = oldest.start + oldest.size
      await unlink(this.#pathOf(oldest)).catch((error) => { if (error.code !== 'ENOENT') throw error })
    }
  }

  /** @returns {Promise<number>} if someone has deleted the file that is being written, its bytes. The next write begins another. */
  async dropIfDeleted () {
    const current = this.#current
    if (!current || (await current.handle.stat()).nlink > 0 || current !== this.#current) return 0
    this.#unsynced.push(current.handle)
    this.#current = undefined
    const { size } = current.segment
    this.bytes -= size
    this.all.pop()
    return size
  }

  /** Makes all that has been appended outlast a power cut. Appending can go on meanwhile. */
  async sync () {
    const current = this.#current?.handle
    const results = await Promise.allSettled(this.#unsynced.splice(0).map((handle) => handle.datasync().finally(() => handle.close())))
    for (const result of results) if (result.status === 'rejected') throw result.reason
    await current?.datasync()
    if (!this.#hasNewFile) return
    this.#hasNewFile = false
    const folder = await open(this.#folder)
    await folder.sync().finally(() => folder.close())
  }

  async close () {
    await Promise.allSettled([...this.#unsynced.splice(0), this.#current?.handle].map((handle) => handle?.close()))
    this.#current = undefined
  }

  /** A file that has gone or cannot be read is passed over. @param {number} position @returns {Promise<Block>} */
  async read (position) {
    for (let segment; (segment = this.all.find(({ start, size }) => size > 0 && start + size > position));) {
      const found = segment
      try {
        const block = await this.#withFile(found, 'r', (handle) => this.#readBlock(handle, found, Math.max(0, position - found.start)))
        if (block.lines.length > 0) return block
      } catch (/** @type {any} */ error) {
        if (PASSING_ERRORS.includes(error.code)) return delay(RETRY_INTERVAL).then(() => this.read(position))
      }
      position = found.start + found.size
    }
    return { start: Infinity, lines: Buffer.alloc(0) }
  }

  /** @param {FileHandle} handle @param {Segment} segment @param {number} offset in the file @returns {Promise<Block>} */
  async #readBlock (handle, segment, offset, size = BLOCK_SIZE) {
    // The byte before shows whether this is the start of a line.
    const before = Math.min(offset, 1)
    const buffer = Buffer.allocUnsafeSlow(before + Math.min(size, segment.size - offset))
    const { bytesRead } = await handle.read(buffer, 0, buffer.length, offset - before)
    if (before > 0 && bytesRead > 0 && buffer[0] !== this.#cuts.delimiter) return this.#readBlock(handle, segment, await this.#startOfLine(handle, offset))

    const bytes = buffer.subarray(before, bytesRead)
    const end = bytes.lastIndexOf(this.#cuts.delimiter) + 1
    if (end === 0 && bytes.length === size) return this.#readBlock(handle, segment, offset, 2 * size)
    return { start: segment.start + offset, lines: messagesOf(bytes.subarray(0, end), size - LOOKAHEAD, this.#cuts) }
  }

  /** @param {FileHandle} handle @param {number} offset @returns {Promise<number>} just after the last delimiter before it */
  async #startOfLine (handle, offset) {
    const buffer = Buffer.allocUnsafe(64 * 1024)
    for (let end = offset; end > 0; end -= buffer.length) {
      const start = Math.max(0, end - buffer.length)
      const { bytesRead } = await handle.read(buffer, 0, end - start, start)
      const found = buffer.subarray(0, bytesRead).lastIndexOf(this.#cuts.delimiter)
      if (found !== -1) return start + found + 1
    }
    return 0
  }

  /** @template T @param {Segment} segment @param {string} flags @param {(handle: FileHandle) => Promise<T>} use */
  async #withFile (segment, flags, use) {
    const handle = await open(this.#pathOf(segment), flags)
    return use(handle).finally(() => handle.close())
  }

  /** @param {Segment} segment */
  #pathOf ({ start }) {
    return join(this.#folder, `${String(start).padStart(DIGITS, '0')}.log`)
  }
}
