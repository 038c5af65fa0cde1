/**
 * @import { Publisher } from '../core/publisher.js'
 * @import { Dependencies, Open } from './index.js'
 */
import { fstatSync } from 'node:fs'
import { isatty } from 'node:tty'
import { Deadline } from '../core/turns.js'
import { startError } from '../errors.js'
import { publishStream } from './stream-inlet.js'

const FD = 0

// Ctrl-C reaches a whole pipeline at once, and the program that writes to us may need a moment for its last lines.
const QUIET = 500
const LONGEST_READ_ON = 1000
// This much of them is read even if it must wait for room. It is more than a pipe holds.
const LAST_BYTES = 1024 * 1024

const AUDIENCE_CHECK_INTERVAL = 1000

/** Node would read a folder as an empty file, and the run would seem to succeed. */
export function check () {
  if (fstatSync(FD).isDirectory()) throw startError('standard input is a folder; name a file in it')
}

/**
 * The address `-`, as a source.
 * @type {Open}
 */
export async function open (endpoint, { input, log, report, onEnd }) {
  check()
  const stats = fstatSync(FD)
  const isTerminal = isatty(FD)
  let isReading = false
  let isStopping = false

  function start () {
    // A file loses nothing by waiting, so no sink has to skip for its sake.
    const arrival = { input, peer: 'stdin', settings: { waitsForSinks: stats.isFile() } }
    isReading = true
    const publisher = publishStream(process.stdin, arrival, {
      release (reason, cause) {
        isReading = false
        clearInterval(audienceCheck)
        process.stdin.destroy()
        if (reason === 'shutdown') return
        const fault = reason === 'splitter-error' ? 'the splitter threw' : 'cannot read standard input'
        onEnd(reason === 'ended' ? undefined : startError(`${fault}: ${cause}`))
      }
    })
    const audienceCheck = warnIfUnheard(publisher, endpoint.name, { log, report })
    process.stdin.on('end', () => {
      // A hang-up reads as Ctrl-D does, but leaves no terminal behind.
      if (isTerminal && !isatty(FD)) publisher.close('reset', 'the terminal was hung up')
      // A writer that the signal has killed may have been in mid-line.
      else publisher.close(isStopping ? 'shutdown' : 'ended')
    })
  }

  function stop () {
    isStopping = true
    if (isReading && !process.stdin.closed && (stats.isFIFO() || stats.isSocket())) return readOn(process.stdin)
  }

  return { start, stop }
}

/**
 * @param {import('node:stream').Readable} pipe
 * @returns {Promise<void>} resolves when it has closed or fallen quiet
 */
function readOn (pipe) {
  return new Promise((resolve) => {
    const quiet = new Deadline(QUIET, finish)
    const limit = new Deadline(LONGEST_READ_ON, finish)
    let bytes = 0

    /** @param {Buffer} block */
    function onData (block) {
      quiet.refresh()
      if ((bytes += block.length) < LAST_BYTES) pipe.resume()
    }

    function finish () {
      quiet.clear()
      limit.clear()
      pipe.off('data', onData)
      resolve()
    }

    pipe.on('data', onData).on('close', finish).resume()
  })
}

/**
 * Says once why a writer is blocked, if that is for want of a subscriber.
 * @param {Publisher} publisher
 * @param {string} endpoint
 * @param {Pick<Dependencies, 'log' | 'report'>} dependencies
 */
function warnIfUnheard (publisher, endpoint, { log, report }) {
  const timer = setInterval(() => {
    if (!publisher.isPaused || report.stats().subscribers > 0) return
    clearInterval(timer)
    const { minSubscribers } = log.config
    const remedy = minSubscribers > 0 ? `--min-subscribers is ${minSubscribers}` : 'with --replay 1 it would be read meanwhile, and older lines dropped'
    log.logger?.warn({ reason: 'no-subscriber', role: 'publisher', peer: publisher.peer, endpoint },
      `standard input has data, and is not read until a subscriber connects; ${remedy}`)
  }, AUDIENCE_CHECK_INTERVAL).unref()
  return timer
}
