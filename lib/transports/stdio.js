// The address `-`.
/** @import { Open } from './index.js' */
import { causeOf, startError } from '../errors.js'
import { openStandardStream } from '../files.js'
import { publishStream } from './stream-inlet.js'
import { StreamOutlet } from './stream-outlet.js'

/** @type {Open} */
export async function openInput (_endpoint, { input, onEnd }) {
  function start () {
    const publisher = publishStream(process.stdin, { input, peer: 'stdin' }, {
      release (reason, cause) {
        process.stdin.destroy()
        if (reason === 'shutdown') return
        const fault = reason === 'splitter-error' ? 'the splitter threw' : 'cannot read standard input'
        onEnd(reason === 'ended' ? undefined : startError(`${fault}: ${cause}`))
      }
    })
    process.stdin.on('end', () => publisher.close('ended'))
    publisher.awaitRoom()
  }
  return { start }
}

/** @type {Open} */
export async function openOutput (_endpoint, { view, onEnd }) {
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
