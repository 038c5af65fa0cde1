/**
 * @import { Readable } from 'node:stream'
 * @import { Publisher } from '../core/publisher.js'
 */
import { setTimeout as delay, setImmediate as nextTurn } from 'node:timers/promises'

// Longer than a round trip, in which a publisher cannot yet know that it should stop.
const QUIET = 250
const LONGEST = 1000
const CHECK_INTERVAL = 10
// What the kernel has acknowledged looks delivered to its sender, so in the end this much is read without any room.
const LAST_BYTES = 16 * 1024 * 1024

/**
 * Reads on from publishers that are about to be closed, until each has closed or fallen quiet. Closing at once would
 * lose the lines that are on their way. Time for which one is paused does not count against it.
 * @param {Map<Readable, Publisher>} publishers
 * @param {number} timeout milliseconds that are spent waiting for room, at most
 */
export async function windDown (publishers, timeout, quiet = QUIET) {
  const start = performance.now()
  const deadline = start + timeout
  let open = [...publishers].map(([stream, publisher]) => ({ stream, publisher, since: publisher.activeTime }))
  const isReading = (/** @type {Readable} */ stream) => !stream.readableEnded && !stream.destroyed

  async function waitForRest () {
    // A turn more, so that a publisher is judged after its socket has been polled.
    await delay(CHECK_INTERVAL).then(() => nextTurn())
    open = open.filter(({ stream, publisher, since }) => {
      const time = publisher.activeTime - since
      return isReading(stream) && time < LONGEST && Math.min(time, publisher.silence) < quiet
    })
  }

  while (open.length > 0 && performance.now() < deadline) await waitForRest()

  for (const { publisher } of open) publisher.readAhead(LAST_BYTES / open.length)
  const since = performance.now()
  const isSending = (/** @type {Publisher} */ { lastData }) => performance.now() - Math.max(since, lastData) < quiet
  while (open.some(({ publisher }) => isSending(publisher)) && performance.now() - since < LONGEST) await waitForRest()

  for (const { stream, publisher } of open) if (stream.isPaused()) publisher.close('shutdown-timeout')
  for (const [stream, publisher] of publishers) {
    if (isReading(stream) && publisher.silence < quiet && publisher.lastData > start) publisher.close('shutdown-timeout', 'it was still sending')
  }
}

/**
 * Lets the event loop empty a queue that the kernel holds, such as that of clients who have yet to be accepted.
 * @param {() => number} count of what has been taken from it
 */
export async function drainKernelQueue (count) {
  const deadline = performance.now() + QUIET
  for (let before = -1; before !== count() && performance.now() < deadline;) {
    before = count()
    // The first may come before the event loop has polled again.
    await nextTurn().then(() => nextTurn())
  }
}
