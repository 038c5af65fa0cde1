/**
 * @import { DropReason } from '../public.js'
 * @import { Incident } from '../core/counters.js'
 * @import { Publisher } from '../core/publisher.js'
 * @import { Dependencies, Open } from './transport.js'
 */
import { fstatSync } from 'node:fs'
import { isatty } from 'node:tty'
import { startError } from '../errors.js'
import { DROP_WARNINGS } from '../log/messages.js'
import { publishStream } from './stream-inlet.js'
import { windDown } from './wind-down.js'

const FD = 0
const PEER = 'stdin'

// Ctrl-C reaches a whole pipeline at once, and the program that writes to us may need a moment for its last lines.
const QUIET = 500

const AUDIENCE_CHECK_INTERVAL = 1000

/** @type {DropReason[]} lines of the input that nobody chose to drop */
const LOSSES = ['line-too-long', 'unfinished-budget', 'bad-frame']

/** Node would read a folder as an empty file, and the run would seem to succeed. */
export function check () {
  if (fstatSync(FD).isDirectory()) throw startError('standard input is a folder; name a file in it')
}

/**
 * The address `-`, as a source.
 * @type {Open}
 */
export async function open (_endpoint, { input, log, counters, report, onEnd }) {
  const stats = fstatSync(FD)
  const isTerminal = isatty(FD)
  /** @type {Publisher | undefined} while it is being read */
  let reading
  let isStopping = false

  function start () {
    const publisher = reading = publishStream(process.stdin, { input, peer: PEER }, {
      release (reason, cause, error) {
        reading = undefined
        clearInterval(audienceCheck)
        process.stdin.destroy()
        if (reason === 'shutdown' || reason === 'shutdown-timeout') return
        const fault = reason === 'splitter-error' ? 'the splitter threw' : 'cannot read standard input'
        onEnd(reason === 'ended' ? undefined : startError(`${fault}: ${cause ?? reason}`, error))
      }
    })
    // A file loses nothing by waiting, so no sink has to skip for its sake.
    if (stats.isFile()) publisher.overridePolicy({ whenFull: 'wait-for-all' })
    const audienceCheck = warnIfUnheard(publisher, { log, report })
    process.stdin.on('end', () => {
      // A hang-up reads as Ctrl-D does, but leaves no terminal behind.
      if (isTerminal && !isatty(FD)) publisher.close('reset', 'the terminal was hung up')
      // A writer that the signal has killed may have been in mid-line.
      else publisher.close(isStopping ? 'shutdown' : 'ended')
    })
  }

  function stop () {
    isStopping = true
    if (reading && (stats.isFIFO() || stats.isSocket())) return windDown(new Map([[process.stdin, reading]]), report.config().shutdownTimeout, QUIET)
    reading?.close('shutdown')
  }

  return { start, stop, loss: followLosses({ log, counters }) }
}

/** @param {Pick<Dependencies, 'log' | 'counters'>} dependencies @returns {() => string | undefined} sums them up */
function followLosses ({ log, counters }) {
  /** @type {string | undefined} */
  let first
  let count = 0
  counters.on('drop', (/** @type {DropReason} */ reason, /** @type {Incident} */ incident) => {
    const warning = DROP_WARNINGS[reason]
    if (incident.peer !== PEER || !LOSSES.includes(reason) || !warning) return
    first ??= log.describe(warning, incident)
    count++
  })
  return () => first && `lost ${count} ${count === 1 ? 'line' : 'lines'} of standard input: ${first}`
}

/**
 * Says once why a writer is blocked, if that is for want of a subscriber.
 * @param {Publisher} publisher @param {Pick<Dependencies, 'log' | 'report'>} dependencies
 */
function warnIfUnheard (publisher, { log, report }) {
  const timer = setInterval(() => {
    if (!publisher.isPaused || report.stats().subscribers > 0) return
    clearInterval(timer)
    const { minSubscribers } = publisher.policy
    const remedy = minSubscribers > 0 ? `--min-subscribers is ${minSubscribers}` : 'with --replay 1 it would be read meanwhile, and older lines dropped'
    log.logger?.warn({ reason: 'no-subscriber', role: 'publisher', peer: PEER, endpoint: publisher.input.name },
      `standard input has data, and is not read until a subscriber connects; ${remedy}`)
  }, AUDIENCE_CHECK_INTERVAL).unref()
  return timer
}
