/**
 * @import { Readable } from 'node:stream'
 * @import { Publisher } from '../../core/publisher.js'
 */
import { Deadline } from '../../core/turns.js'

// Longer than a round trip, in which a publisher cannot yet know that it should stop.
const QUIET = 250
const LONGEST = 1000
// What the kernel has acknowledged looks delivered to its sender, so this much is read even if there is no room.
const READ_WHILE_PAUSED = 16 * 1024 * 1024

/**
 * Asks publishers to stop, and reads on until each has closed or fallen quiet. Closing at once would lose the lines
 * that are on their way.
 * @template {Readable} Stream
 * @param {Map<Stream, Publisher>} publishers
 * @param {(stream: Stream) => boolean} askToStop false if it is closing already
 */
export async function windDown (publishers, askToStop) {
  let allowance = READ_WHILE_PAUSED

  await Promise.all([...publishers].map(([stream, publisher]) => new Promise((resolve) => {
    if (stream.readableEnded || stream.destroyed || !askToStop(stream)) return resolve(undefined)
    const limit = new Deadline(LONGEST, finish)
    const quiet = new Deadline(QUIET, () => stream.isPaused() ? quiet.refresh() : finish())
    stream.on('data', readOn).on('close', finish).resume()

    /** @param {Buffer} block */
    function readOn (block) {
      quiet.refresh()
      if (!publisher.isPaused) return
      allowance -= block.length
      if (allowance > 0) stream.resume()
      else stream.pause()
    }

    function finish () {
      limit.clear()
      quiet.clear()
      stream.off('data', readOn)
      resolve(undefined)
    }
  })))
}
