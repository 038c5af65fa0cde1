/**
 * @import { Outlet, Subscriber } from '../core/subscriber.js'
 * @import { Open } from './index.js'
 */
import { fstatSync } from 'node:fs'
import { isatty } from 'node:tty'
import { causeOf, startError } from '../errors.js'
import { appendLines, appendNow } from './append.js'
import { StreamOutlet } from './stream-outlet.js'

const FD = 1

/**
 * The address `-`, as a sink.
 * @type {Open}
 */
export async function open ({ delimiter }, { view, onEnd }) {
  const subscriber = view.join('stdout')
  const ending = { end: () => subscriber.close('shutdown'), close () {} }

  /** @param {NodeJS.ErrnoException} error */
  function fail (error) {
    // `| head` has had enough, which is no failure.
    const failure = error.code === 'EPIPE' ? undefined : startError(`cannot write standard output: ${causeOf(error)}`)
    onEnd(failure)
    subscriber.close(failure ? 'reset' : 'ended')
  }

  const stats = fstatSync(FD)
  if (stats.isFIFO() || stats.isSocket()) subscriber.attach(new StreamOutlet(subscriber, process.stdout.on('error', fail), ending))
  else subscriber.attach({ ...ending, copies: true, write: createWrite(subscriber, delimiter, fail) })
  return {}
}

/**
 * For a file or a terminal. Node's own stream overlooks a short write to the one, and blocks on the other, where
 * Ctrl-S would then stop the server.
 * @param {Subscriber} subscriber
 * @param {number} delimiter
 * @param {(error: Error) => void} fail
 * @returns {Outlet['write']}
 */
function createWrite (subscriber, delimiter, fail) {
  const isTerminal = isatty(FD)
  return (lines) => {
    const taken = isTerminal ? 0 : appendNow(FD, lines)
    if (taken === lines.length) return true
    appendLines({ fd: FD, path: `/dev/fd/${FD}`, delimiter }, lines, taken).then(({ written, error }) => {
      subscriber.progressed(written)
      if (error) fail(error)
      else subscriber.written()
    })
    return false
  }
}
