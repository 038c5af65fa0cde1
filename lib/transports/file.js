/**
 * @import { Stats } from 'node:fs'
 * @import { FileHandle } from 'node:fs/promises'
 * @import { Endpoint } from '../options/endpoint.js'
 * @import { Open } from './index.js'
 */
import { access, constants, open as openFile, stat } from 'node:fs/promises'
import { dirname } from 'node:path'
import { setTimeout as delay } from 'node:timers/promises'
import { causeOf, startError } from '../errors.js'
import { systemCauseOf } from '../files.js'
import { formatAddress } from '../options/address.js'
import { nameOf } from '../options/endpoint.js'
import { appendLines, appendNow, endsWith } from './append.js'
import { Reconnector } from './reconnect.js'
import { warnIfAwaited } from './sink-down.js'

// Without O_NONBLOCK, a FIFO that nobody reads would hold a thread for ever.
const FLAGS = constants.O_WRONLY | constants.O_APPEND | constants.O_CREAT | constants.O_NONBLOCK | constants.O_NOCTTY

// logrotate creates the new file just after it has moved the old one, and sets aside any that it finds in its place.
const ROTATION_GRACE = 250

const BACKLOG = 1024 * 1024

/** @param {Endpoint} endpoint */
export async function check (endpoint) {
  const path = String(endpoint.path)
  const refusal = (/** @type {string} */ cause) => startError(`cannot write ${nameOf(endpoint)}: ${cause}`)
  const stats = await stat(path).catch((error) => {
    if (error.code !== 'ENOENT') throw refusal(systemCauseOf(error))
  })
  if (stats?.isDirectory()) throw refusal('it is a folder; name a file in it')
  if (stats?.isSocket()) throw refusal('it is a socket; use unix: for that, or - for standard output')
  await access(stats ? path : dirname(path), constants.W_OK).catch((error) => {
    throw refusal(error.code === 'ENOENT' ? `there is no folder ${dirname(path)}; create it` : systemCauseOf(error))
  })
}

/**
 * `--to file:`. A file that cannot be written is a link that is down, and the write that failed stays in flight.
 * @type {Open}
 */
export async function open (endpoint, { view, log }) {
  await check(endpoint)
  const address = formatAddress(endpoint)
  const { path = '', delimiter } = endpoint
  const file = new RotatedFile(path, delimiter)
  // So that it exists once the server is up. The link reports a failure.
  await file.follow().catch(() => {})
  const sink = view.join(address)
  /** @type {{ lines: Buffer, taken: number } | null} */
  let inFlight = null
  let hasJustWritten = false
  let isReopenDue = false
  let wake = () => {}

  /** @param {AbortSignal} signal */
  async function flush (signal) {
    // A line that has been begun is finished in the same file.
    if (!inFlight?.taken) {
      const isForced = isReopenDue
      isReopenDue = false
      await file.follow(isForced)
    }
    if (!inFlight) return
    const { lines, taken } = inFlight
    const { written, error } = await appendLines({ fd: file.fd, path, delimiter, signal }, lines, taken)
    inFlight = error ? { lines: lines.subarray(written), taken: 0 } : null
    sink.progressed(written)
    if (error) throw error
    hasJustWritten = true
    sink.written()
    hasJustWritten = false
  }

  const reconnector = new Reconnector({ role: 'to', address, name: endpoint.name }, log, async (connected, signal) => {
    try {
      // A full disk lets a file be opened, so only a write shows that it is back.
      await flush(signal)
      connected()
      while (!signal.aborted) {
        if (inFlight || isReopenDue) await flush(signal)
        else await new Promise((resolve) => { wake = () => resolve(undefined) })
      }
    } catch (error) {
      await file.close().catch(() => {})
      if (reconnector.link.connected) return causeOf(error)
      warnIfAwaited(sink, log)
      throw error
    }
  })

  sink.attach({
    write (lines) {
      // Writes are left to a thread, since a disk can hang. But one in each turn of the event loop is too slow for
      // a flood, so a backlog follows at once on a write that has gone through.
      const taken = hasJustWritten && sink.lag >= BACKLOG ? appendNow(file.fd, lines) : 0
      if (taken === lines.length) return true
      inFlight = { lines, taken }
      wake()
      return false
    },
    end: () => sink.close('shutdown'),
    close () { inFlight = null }
  })

  return {
    link: reconnector.link,
    start: () => reconnector.start(),
    reopen () {
      isReopenDue = true
      wake()
    },
    async close () {
      const stopping = reconnector.stop()
      wake()
      await stopping
      await file.close().catch((error) => log.logger?.error(`${nameOf(endpoint)} may lack its last lines: ${causeOf(error)}`))
    }
  }
}

/** Whichever file has a path now. Its methods are called one at a time. */
class RotatedFile {
  /** @type {FileHandle | undefined} */
  #handle
  /** @type {Stats | undefined} */
  #stats
  #path
  #delimiter

  /**
   * @param {string} path
   * @param {number} delimiter
   */
  constructor (path, delimiter) {
    this.#path = path
    this.#delimiter = delimiter
  }

  get fd () {
    return this.#handle?.fd ?? -1
  }

  /** Opens it, unless it is open and has not been moved or deleted. */
  async follow (isForced = false) {
    if (this.#handle) {
      const now = await stat(this.#path).catch(() => {})
      const isSame = now && now.ino === this.#stats?.ino && now.dev === this.#stats.dev
      // Closing a FIFO would end its reader.
      if (isSame && !(isForced && now.isFile())) return
      await this.close()
      if (!now) await delay(ROTATION_GRACE)
    }
    this.#handle = await openFile(this.#path, FLAGS)
    const { size } = this.#stats = await this.#handle.stat()
    // A crash may have left half a line, which our first must not join.
    const lineEnd = Buffer.of(this.#delimiter)
    const isTorn = size > 0 && this.#stats.isFile() && await endsWith(this.#path, size, lineEnd) === false
    if (isTorn) await this.#handle.write(lineEnd).catch((error) => this.close().then(() => Promise.reject(error)))
  }

  async close () {
    const handle = this.#handle
    this.#handle = undefined
    await handle?.close()
  }
}
