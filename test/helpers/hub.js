import { Hub } from '../../lib/core/hub.js'
import { Publisher } from '../../lib/core/publisher.js'
import createOptimized from '../../lib/splitters/optimized.js'

/** The core with no sockets, for tests that must choose the order of every event. */
export function createHub (settings) {
  return new Hub({ delimiter: 0x0a, flush: 'turn', maxLine: 2 ** 20, maxLag: 2 ** 26, stallTimeout: 0, replay: 0, minSubscribers: 0, ...settings })
}

export function addPublisher (hub, createSplitter = createOptimized) {
  return new Publisher(hub, {}, { peer: 'test', createSplitter, unfinishedLine: 'keep' })
}

/** A subscriber whose writes complete at once, unless it is frozen. */
export function addReader (hub, policy = 'disconnect') {
  const subscriber = hub.tap({ policy }).join('test')
  const reader = {
    subscriber,
    start: subscriber.position,
    writes: [],
    isFrozen: false,
    closedBy: null,
    thaw () {
      reader.isFrozen = false
      subscriber.written()
    }
  }
  subscriber.attach({
    write (lines, position, pieces) {
      // A write that completes at once gives its buffer back.
      reader.writes.push({ lines: reader.isFrozen ? lines : Buffer.from(lines), given: lines, position, pieces })
      return !reader.isFrozen
    },
    end: () => subscriber.close('shutdown'),
    close: (reason) => Object.assign(reader, { closedBy: reason, end: hub.feed.backlog.end })
  })
  return reader
}
