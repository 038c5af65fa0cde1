import { Counters } from '../../lib/core/counters.js'
import { Hub } from '../../lib/core/hub.js'
import { clientPolicy, inputPolicy } from '../../lib/options/policies.js'
import { Pipeline } from '../../lib/pipeline/pipeline.js'
import createOptimized from '../../lib/splitters/optimized.js'

/** The core with no sockets, for tests that must choose the order of every event. */
export function createHub (changes) {
  const counters = new Counters()
  const settings = { delimiter: 0x0a, flush: 'turn', maxLine: 2 ** 20, maxLag: 2 ** 26, replay: 0, minSubscribers: 0, ...changes }
  return Object.assign(new Hub(settings, counters), { counters, settings })
}

export const policyOf = (name, times) => clientPolicy(name, { stallTimeout: 0, ...times })

export function addInput (hub, { feed, policy, ...changes } = {}) {
  const { maxLine, minSubscribers } = hub.settings
  const steps = { createSplitter: createOptimized, maxLine, stages: [], ...changes }
  const createPipeline = (publisher, feed) => new Pipeline(publisher, feed, () => steps, hub.counters)
  return hub.input({ policy: inputPolicy({ unfinishedLine: 'keep', minSubscribers, ...policy }), createPipeline }, feed)
}

export function addPublisher (hub, createSplitter = createOptimized, settings) {
  return addInput(hub, { createSplitter, ...settings }).connect('test', {})
}

/** A subscriber whose writes complete at once, unless it is frozen. It takes a policy, or a view to join. */
export function addReader (hub, policy = 'disconnect') {
  const view = typeof policy === 'string' ? hub.view({ policy: policyOf(policy) }) : policy
  const subscriber = view.join('test')
  const reader = {
    subscriber,
    start: subscriber.cursor.position,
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
      close: (reason) => Object.assign(reader, { closedBy: reason })
    })
  }
  reader.attach()
  return reader
}
