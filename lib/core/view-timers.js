/**
 * @import { ReaderPolicy } from './policy.js'
 * @import { Subscriber } from './subscriber.js'
 */
import { clock } from './clock.js'

// Heartbeats that fall due within this share of their interval are sent together.
const HEARTBEAT_SLACK = 0.1

/**
 * Starts the parts of a policy that go by the clock, if it has any.
 * @param {Set<Subscriber>} subscribers @param {ReaderPolicy} policy @param {number} delimiter
 * @returns {() => void} stops them
 */
export function startTimers (subscribers, { maxAge, heartbeat }, delimiter) {
  // Without this, a sink that is down could hold publishers up for lines that it no longer wants.
  const expiry = maxAge ? setInterval(() => subscribers.forEach((subscriber) => subscriber.skipStale()), maxAge).unref() : undefined
  /** @type {NodeJS.Timeout | undefined} */
  let nextHeartbeat

  /** @param {number} silence */
  function sendHeartbeats (silence) {
    const now = clock.read()
    const emptyLine = Buffer.of(delimiter)
    let oldest = now
    for (const subscriber of subscribers) {
      if (now - subscriber.lastWrite >= silence) subscriber.sendHeartbeat(emptyLine)
      oldest = Math.min(oldest, subscriber.lastWrite)
    }
    nextHeartbeat = setTimeout(sendHeartbeats, Math.max(oldest + silence - now, HEARTBEAT_SLACK * silence), silence).unref()
  }

  if (heartbeat) sendHeartbeats(heartbeat)
  return () => {
    clearInterval(expiry)
    clearTimeout(nextHeartbeat)
  }
}
