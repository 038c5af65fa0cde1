import { TURN } from '../../lib/core/turns.js'
import { numberedLines, until } from '../helpers/clients.js'
import { createHub, policyOf } from '../helpers/hub.js'
import t from '../helpers/tap.js'

const MAX_LAG = 64 * 1024
const BATCH = numberedLines(40, 100)

/** Its every read takes up a whole turn. */
function startCostlyScan () {
  const hub = createHub({ maxLine: 1000, maxLag: MAX_LAG })
  const view = hub.view({ policy: policyOf('wait') })
  const seen = { read: 0, skipped: 0, isInOrder: true }
  const note = (key, bytes, position) => {
    seen.isInOrder &&= position === seen.read + seen.skipped
    seen[key] += bytes
  }
  const stop = view.scan(view.entry(-1), {
    portion: BATCH.length - 1,
    read (lines, end) {
      note('read', lines.length, end - lines.length)
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, TURN + 1)
    },
    skip: (bytes, position) => note('skipped', bytes, position)
  })
  const publish = () => {
    view.feed.push(BATCH)
    hub.flush()
  }
  return { hub, seen, stop, publish }
}

t.test('a scan takes turns, skips at the limit, and accounts for every byte', async (t) => {
  const { hub, seen, publish } = startCostlyScan()
  let largest = 0
  for (let count = 0; count < 40; count++) {
    publish()
    largest = Math.max(largest, hub.stats().backlogBytes)
  }
  t.equal(seen.read, BATCH.length, 'one read in this turn')
  t.ok(largest <= MAX_LAG && seen.skipped > 0)
  await until(() => hub.stats().backlogBytes === 0)
  t.equal(seen.read + seen.skipped, 40 * BATCH.length)
  t.ok(seen.isInOrder)
})

t.test('one that is stopped while behind reads no more, and keeps nothing', async (t) => {
  const { hub, seen, stop, publish } = startCostlyScan()
  for (let count = 0; count < 5; count++) publish()
  stop()
  await until(() => hub.stats().backlogBytes === 0)
  t.equal(seen.read, BATCH.length)
})
