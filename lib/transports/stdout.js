/** @import { Open } from './index.js' */
import { causeOf, startError } from '../errors.js'
import { openStandardStream } from '../files.js'
import { StreamOutlet } from './stream-outlet.js'

/**
 * The address `-`, as a sink.
 * @type {Open}
 */
export async function open (_endpoint, { view, onEnd }) {
  const subscriber = view.join('stdout')
  const stream = openStandardStream(1)

  stream.on('error', (/** @type {NodeJS.ErrnoException} */ error) => {
    // `| head` has had enough, which is no failure.
    const failure = error.code === 'EPIPE' ? undefined : startError(`cannot write standard output: ${causeOf(error)}`)
    onEnd(failure)
    subscriber.close(failure ? 'reset' : 'ended')
  })
  subscriber.attach(new StreamOutlet(subscriber, stream, { end: () => subscriber.close('shutdown'), close () {} }))
  return {}
}
