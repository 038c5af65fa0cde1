import { Counters } from '../../lib/core/counters.js'
import { Hub } from '../../lib/core/hub.js'
import createOptimized from '../../lib/splitters/optimized.js'

/** The core with no sockets, for tests that must choose the order of every event. */
export function createHub (settings) {
  const counters = new Counters()
  const limits = { delimiter: 0x0a, flush: 'turn', maxLine: 2 ** 20, maxLag: 2 ** 26, stallTimeout: 0, replay: 0, minSubscribers: 0 }
  return Object.assign(new Hub({ ...limits, ...settings }, counters), { counters })
}

export function addPublisher (hub, createSplitter = createOptimized, settings) {
  return hub.input({ createSplitter, unfinishedLine: 'keep', ...settings }).join('test', {})
}

/** A subscriber whose writes complete at once, unless it is frozen. It takes a policy, or a view to join. */
export function addReader (hub, policy = 'disconnect') {
  const view = typeof policy === 'string' ? hub.view({ policy }) : policy
  const subscriber = view.join('test')
  const reader = {
    subscriber,
    start: subscriber.position,
    writes: [],
    isFrozen: false,
    closedBy: null,
    thaw () {
      reader.isFrozen = false
      // A write that was in flight gives its buffer back now.
      const last = reader.writes.at(-1)
      if (last) last.lines = Buffer.from(last.lines)
      subscriber.written()
    },
    attach: () => subscriber.attach({
      copies: true,
      write (lines, position) {
        // A write that completes at once gives its buffer back.
        reader.writes.push({ lines: reader.isFrozen ? lines : Buffer.from(lines), given: lines, position })
        return !reader.isFrozen
      },
      end: () => subscriber.close('shutdown'),
      close: (reason) => Object.assign(reader, { closedBy: reason, end: view.end })
    })
  }
  reader.attach()
  return reader
}
