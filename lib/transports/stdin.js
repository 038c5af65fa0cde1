/** @import { Open } from './index.js' */
import { startError } from '../errors.js'
import { publishStream } from './stream-inlet.js'

/**
 * The address `-`, as a source.
 * @type {Open}
 */
export async function open (_endpoint, { input, onEnd }) {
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
