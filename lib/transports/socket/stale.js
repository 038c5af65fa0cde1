/**
 * @import { Subscriber } from '../../core/subscriber.js'
 * @import { View } from '../../core/view.js'
 */
import { measureLags } from './lag.js'

const LONGEST_INTERVAL = 1000
const SHORTEST_INTERVAL = 100

/**
 * For `?max-age`. The kernel takes megabytes for a slow reader, and what it has taken cannot be skipped. So a reader
 * whose lines have grown too old there is sent nothing until it has read them, and then goes on with fresh ones.
 * @param {View} view @param {number} maxAge
 * @returns {() => void} stops it
 */
export function holdBackStale (view, maxAge) {
  /** @type {Set<Subscriber>} those for which the kernel held bytes at the last look */
  let busy = new Set()
  /** @type {Map<Subscriber, () => void>} each with the function that lets it go on */
  const heldBack = new Map()
  let lastLook = 0
  let isStopped = false

  /** @param {Subscriber} subscriber */
  function release (subscriber) {
    heldBack.get(subscriber)?.()
    heldBack.delete(subscriber)
  }

  async function look () {
    if (view.subscribers.size === 0 ? heldBack.size === 0 : busy.size === 0 && view.lastData < lastLook) return
    lastLook = performance.now()
    const lagOf = await measureLags()
    if (isStopped) return
    const wasBusy = busy
    busy = new Set()
    for (const subscriber of view.subscribers) {
      const { inKernel, ms } = lagOf(subscriber)
      if (inKernel > 0) busy.add(subscriber)
      // Twice, since a healthy reader also has bytes on their way now and then.
      if (inKernel > 0 && wasBusy.has(subscriber) && ms > maxAge && subscriber.isReady) heldBack.set(subscriber, subscriber.holdBack())
    }
    for (const subscriber of heldBack.keys()) if (!busy.has(subscriber)) release(subscriber)
  }

  const timer = setInterval(look, Math.min(Math.max(maxAge / 4, SHORTEST_INTERVAL), LONGEST_INTERVAL)).unref()
  return () => {
    isStopped = true
    clearInterval(timer)
    for (const subscriber of heldBack.keys()) release(subscriber)
  }
}
