/** @import { ViewSettings } from '../core/view.js' */

// Timers are late, so up to this many milliseconds are made up for. That is also the longest burst.
const SLACK = 5

/**
 * `?rate`: spaces a sink's lines evenly, so that no second holds more than `rate` of them.
 * @param {number} rate
 * @param {number} delimiter
 * @returns {NonNullable<ViewSettings['throttle']>}
 */
export function createThrottle (rate, delimiter) {
  const interval = (1000 + SLACK) / rate
  /** When the next line may go. */
  let due = -Infinity
  let isWaiting = false

  return (lines, subscriber) => {
    if (isWaiting) return lines.subarray(0, 0)
    const now = performance.now()
    let end = 0
    for (due = Math.max(due, now - SLACK); due <= now && end < lines.length; due += interval) {
      end = lines.indexOf(delimiter, end) + 1 || lines.length
    }
    if (end === lines.length) return lines

    isWaiting = true
    setTimeout(() => {
      isWaiting = false
      subscriber.catchUp()
    }, Math.ceil(due - now)).unref()
    return lines.subarray(0, end)
  }
}
