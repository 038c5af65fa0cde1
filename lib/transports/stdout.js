/** @import { CreateDialler, Ending, SinkOutlet } from './transport.js' */
import { fstatSync } from 'node:fs'
import { causeOf, startError } from '../errors.js'
import { FileOutlet } from './file/outlet.js'
import { StreamOutlet } from './stream-outlet.js'

const FD = 1

/**
 * The address `-`, as a sink. It has one connection, and ends with that.
 * @type {CreateDialler}
 */
export async function createDialler ({ delimiter }) {
  return {
    async connect () {
      const stats = fstatSync(FD)
      if (stats.isFIFO() || stats.isSocket()) return pipeOutlet()
      // Node's own stream blocks on a file or a terminal, where a slow disk or Ctrl-S would then stop the server.
      return new FileOutlet({ fd: FD, path: `/dev/fd/${FD}`, delimiter }, endingFor)
    }
  }
}

/** @returns {SinkOutlet} */
function pipeOutlet () {
  /** @type {(ending: Ending) => void} */
  let finish = () => {}
  const closed = new Promise((resolve) => { finish = resolve })
  const close = () => finish({ reason: 'ended' })
  function end () {
    outlet.isEnding = true
    if (process.stdout.writableLength === 0) close()
    else process.stdout.write('', close)
  }
  const outlet = Object.assign(new StreamOutlet(process.stdout.on('error', (error) => finish(endingFor(error))), { end, close }), { closed, isEnding: false })
  return outlet
}

/** @param {NodeJS.ErrnoException} error @returns {Ending} */
function endingFor (error) {
  // `| head` has had enough, which is no failure.
  const failure = error.code === 'EPIPE' ? undefined : startError(`cannot write standard output: ${causeOf(error)}`, error)
  return { reason: 'reset', cause: causeOf(error), failure }
}
