import { sinkPolicy } from '../../lib/options/policies.js'
import { numberedLines, until } from '../helpers/clients.js'
import { addPublisher, addReader, createHub, policyOf } from '../helpers/hub.js'
import t from '../helpers/tap.js'

t.test('a frozen sink whose write in flight is over the limit skips, flush after flush', async (t) => {
  const hub = createHub({ maxLag: 1600, maxLine: 100 })
  const reader = addReader(hub, hub.view({ policy: sinkPolicy('skip') }))
  const publisher = addPublisher(hub)
  reader.isFrozen = true
  publisher.write(numberedLines(1))
  hub.flush()
  for (const inFlight of [1600, 1601, 5000]) {
    reader.subscriber.inFlight = inFlight
    publisher.write(numberedLines(1))
    await until(() => !publisher.isPaused)
    for (let flushes = 0; flushes < 3; flushes++) hub.flush()
  }
  t.equal(hub.stats().drops.skipped.bytes, 300)
})

for (const [minSubscribers, outcome] of [[0, { unheard: 6, paused: 0 }], [1, { unheard: 0, paused: 1 }]]) {
  t.test(`those who linger on a closed address are no audience, with --min-subscribers ${minSubscribers}`, async (t) => {
    const hub = createHub({ minSubscribers })
    const view = hub.view({ policy: policyOf('disconnect') })
    const reader = addReader(hub, view)
    const publisher = addPublisher(hub)
    reader.isFrozen = true
    publisher.write(Buffer.from('before\n'))
    const closing = view.close(60_000)
    publisher.write(Buffer.from('after\n'))
    hub.flush()
    t.strictSame({ unheard: hub.stats().drops['no-subscriber'].bytes, paused: hub.stats().pausedPublishers }, outcome)
    reader.thaw()
    await closing
    t.equal(hub.stats().subscribers, 0)
  })
}

t.test('a filter that catches up in a later turn lets go of the backlog, though no more lines come', async (t) => {
  const hub = createHub()
  function select (lines) {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5)
    return lines.subarray(0, 0)
  }
  addReader(hub, hub.view({ policy: policyOf('disconnect'), select }))
  addPublisher(hub).write(numberedLines(1000))
  hub.flush()
  t.ok(hub.stats().backlogBytes > 0)
  await t.resolves(until(() => hub.stats().backlogBytes === 0))
})

t.test('a filter that is added to a running feed starts at the replay', async (t) => {
  const hub = createHub({ replay: 2 })
  addPublisher(hub).write(Buffer.from('one\ntwo\nthree\n'))
  hub.flush()
  const { writes } = addReader(hub, hub.view({ policy: policyOf('disconnect'), select: (lines) => lines }))
  t.equal(String((await until(() => writes[0])).lines), 'two\nthree\n')
})
