/** @import { Subscriber } from '../../core/subscriber.js' */
import { heldByKernel } from './dead-peers.js'

// The kernel's tables are read for no more than this share of the time, however often clients ask.
const SHARE = 1 / 10

/**
 * @typedef {(subscriber: Subscriber) => { bytes: number, inKernel: number, ms: number }} LagOf with what the kernel
 *   holds, and the age of the oldest line
 */

/** @type {Promise<Map<object, number>> | undefined} */
let reading
let freshUntil = 0

/** @returns {Promise<LagOf>} */
export async function measureLags () {
  const since = performance.now()
  if (!reading || since > freshUntil) {
    freshUntil = Infinity
    reading = heldByKernel().finally(() => { freshUntil = since + (performance.now() - since) / SHARE })
  }
  const held = await reading

  return (subscriber) => {
    const { cursor: { feed, position }, inFlight, lag, outlet } = subscriber
    const inKernel = Math.min(subscriber.bytes, held.get(subscriber) ?? (outlet && held.get(outlet)) ?? outlet?.acknowledgements?.outstanding ?? 0)
    const oldest = position - inFlight - inKernel
    return { bytes: lag + inKernel, inKernel, ms: lag + inKernel > 0 && oldest < feed.backlog.end ? Math.round(feed.timeline.ageAt(oldest)) : 0 }
  }
}
