// The global of this name is a getter, which costs a call at each use.
import { performance } from 'node:perf_hooks'

/**
 * Monotonic time in milliseconds. One reading serves a whole flush, which can write to thousands of subscribers.
 */
export const clock = {
  /** The last reading. */
  now: performance.now(),

  read () {
    return (this.now = performance.now())
  }
}

// The system's time can be set, or jump after a suspend. Smaller differences are rounding, and would make reports jitter.
const TOLERANCE = 20
let epoch = performance.timeOrigin

/** @param {number} time from the clock @returns {number} milliseconds since 1970 */
export function toEpoch (time) {
  const now = Date.now() - performance.now()
  if (Math.abs(now - epoch) > TOLERANCE) epoch = now
  return Math.floor(epoch + time)
}
