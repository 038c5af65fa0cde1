/** @import { Ending, SinkOutlet, SinkProgress } from '../transport.js' */
import { closeSync, constants, openSync, readSync, writeSync } from 'node:fs'
import { open } from 'node:fs/promises'
import { causeOf } from '../../errors.js'

// Without O_NONBLOCK, opening a FIFO that nobody reads would wait for ever. With it, a write never blocks either.
const FOR_WRITING = constants.O_WRONLY | constants.O_NONBLOCK
const FOR_READING = constants.O_RDONLY | constants.O_NONBLOCK

// The most that Linux lets a pipe hold by default.
const LARGEST_PIPE = 1024 * 1024

// Node cannot poll a plain descriptor. So a full pipe is tried again, and a quiet one is checked for its reader, after
// a wait that doubles from the first of these to the second. A reader that comes within that wait of the last one's
// leaving looks like the same reader, and goes on from the very next byte.
const SHORTEST_WAIT = 1
const LONGEST_WAIT = 64

/**
 * Writes to a FIFO until its reader leaves. It then takes back what that reader left in the pipe, which the kernel
 * would throw away, or give to the next reader from the middle of a line.
 * @implements {SinkOutlet}
 */
export class FifoOutlet {
  copies = true
  recall = LARGEST_PIPE
  isEnding = false

  #path
  #handle
  /** @type {{ rest: Buffer, progress: SinkProgress } | undefined} */
  #inFlight
  /** Bytes written, and where among them the heartbeats are that may still be in the pipe. */
  #written = 0
  /** @type {number[]} */
  #heartbeats = []
  #wait = SHORTEST_WAIT
  /** @type {NodeJS.Timeout | undefined} */
  #timer
  #isClosed = false
  /** @type {(ending: Ending) => void} */
  #onClosed = () => {}
  /** @type {Promise<Ending>} */
  closed = new Promise((resolve) => { this.#onClosed = resolve })

  /** @param {string} path */
  static async open (path) {
    return new FifoOutlet(path, await open(path, FOR_WRITING).catch((error) => { throw new Error(explain(error)) }))
  }

  /** @param {string} path @param {import('node:fs/promises').FileHandle} handle */
  constructor (path, handle) {
    this.#path = path
    this.#handle = handle
    this.#checkLater()
  }

  /** @param {Buffer} lines @param {number | undefined} position @param {SinkProgress} progress */
  write (lines, position, progress) {
    if (position === undefined) this.#heartbeats = [...this.#heartbeats.slice(-1023), this.#written]
    this.#inFlight = { rest: lines, progress }
    queueMicrotask(() => this.#writeRest())
    return false
  }

  end () {
    this.isEnding = true
    if (!this.#inFlight) this.#checkReader()
  }

  close () {
    this.#finish({ reason: 'ended', unread: 0 })
  }

  #writeRest () {
    if (!this.#inFlight || this.#isClosed) return
    const { rest, progress } = this.#inFlight
    try {
      const taken = writeSync(this.#handle.fd, rest)
      this.#written += taken
      this.#wait = SHORTEST_WAIT
      progress.progressed(taken)
      this.#inFlight = taken < rest.length ? { rest: rest.subarray(taken), progress } : undefined
    } catch (/** @type {any} */ error) {
      if (error.code !== 'EAGAIN') return this.#lose(error)
    }
    this.#checkLater()
    if (!this.#inFlight) progress.written()
  }

  #checkLater () {
    clearTimeout(this.#timer)
    this.#timer = setTimeout(() => this.#inFlight ? this.#writeRest() : this.#checkReader(), this.#wait)
    this.#wait = Math.min(2 * this.#wait, LONGEST_WAIT)
  }

  /** Opening it once more fails if it has no reader, or has been removed. */
  async #checkReader () {
    const error = await open(this.#path, FOR_WRITING).then((probe) => probe.close(), (error) => error)
    if (this.#isClosed || this.#inFlight) return
    if (error?.code === 'ENXIO' || error?.code === 'ENOENT') this.#lose(error)
    else if (this.isEnding) this.close()
    else this.#checkLater()
  }

  /** @param {NodeJS.ErrnoException} error */
  #lose (error) {
    const cause = explain(error)
    if (this.#written === 0) return this.#finish({ reason: 'ended', cause, unread: 0 })
    try {
      // Linux can still open a FIFO that has been removed.
      const left = Math.min(emptyPipe(process.platform === 'linux' ? `/proc/self/fd/${this.#handle.fd}` : this.#path), this.#written)
      const heartbeats = this.#heartbeats.filter((at) => at >= this.#written - left && at < this.#written).length
      this.#finish({ reason: 'ended', cause, unread: left - heartbeats })
    } catch {
      this.#finish({ reason: 'reset', cause, isInDoubt: true })
    }
  }

  /** @param {Ending} ending */
  #finish (ending) {
    if (this.#isClosed) return
    this.#isClosed = this.isEnding = true
    clearTimeout(this.#timer)
    this.#handle.close().catch(() => {}).then(() => this.#onClosed(ending))
  }
}

/** @param {string} path @returns {number} how many bytes the pipe held */
function emptyPipe (path) {
  const fd = openSync(path, FOR_READING)
  try {
    return readSync(fd, Buffer.allocUnsafe(LARGEST_PIPE))
  } catch (/** @type {any} */ error) {
    if (error.code === 'EAGAIN') return 0
    throw error
  } finally {
    closeSync(fd)
  }
}

/** @param {NodeJS.ErrnoException} error */
function explain (error) {
  if (error.code === 'ENOENT') return 'the FIFO has been removed'
  return error.code === 'ENXIO' || error.code === 'EPIPE' ? 'the FIFO has no reader' : causeOf(error)
}
