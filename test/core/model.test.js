import fc from 'fast-check'
import assert from 'node:assert/strict'
import t from 'tap'
import { loadSplitter } from '../../lib/splitters/index.js'
import { addPublisher, addReader, createHub } from '../helpers/hub.js'

const MAX_LINE = 20
const MAX_LAG = 80
const NAMES = [...'abcdefghijklmnop']

const which = fc.nat(NAMES.length - 1)
const step = fc.oneof(
  { weight: 8, arbitrary: fc.record({ action: fc.constant('write'), which, bytes: fc.integer({ min: 1, max: 60 }) }) },
  { weight: 12, arbitrary: fc.constant({ action: 'turn' }) },
  { weight: 2, arbitrary: fc.record({ action: fc.constant('join'), policy: fc.constantFrom('disconnect', 'skip', 'wait') }) },
  { weight: 4, arbitrary: fc.record({ action: fc.constantFrom('freeze', 'freeze', 'thaw', 'leave', 'ended', 'reset'), which }) }
)
const scenario = fc.record({
  splitter: fc.constantFrom('naive', 'no-empty-send', 'optimized', 'split2'),
  flush: fc.constantFrom('turn', 'each'),
  paddings: fc.array(fc.nat(MAX_LINE), { minLength: 1 }),
  steps: fc.array(step, { maxLength: 120, size: 'max' })
})

/** A publisher of endless numbered lines, some of them too long. */
function addSource (hub, createSplitter, id, paddings) {
  const publisher = addPublisher(hub, createSplitter)
  let unsent = ''
  let number = 0
  return {
    publisher,
    sent: '',
    write (bytes) {
      while (unsent.length < bytes) unsent += `${id}${String(number).padStart(3, '0')}${'.'.repeat(paddings[number++ % paddings.length])}\n`
      this.sent += unsent.slice(0, bytes)
      publisher.write(Buffer.from(unsent.slice(0, bytes)))
      unsent = unsent.slice(bytes)
    }
  }
}

async function play ({ splitter, flush, paddings, steps }, seen) {
  const hub = createHub({ flush, maxLine: MAX_LINE, maxLag: MAX_LAG })
  const createSplitter = await loadSplitter(splitter)
  const sources = NAMES.map((id) => addSource(hub, createSplitter, id, paddings))
  const readers = []
  let feed = ''
  hub.view({ policy: 'skip' }).watch((batch) => { feed += batch })

  for (const { action, which, bytes, policy } of steps) {
    const reader = readers[which % readers.length]
    if (action === 'write' && !sources[which].isClosed) sources[which].write(bytes)
    if (action === 'turn') await new Promise(setImmediate)
    if (action === 'join') readers.push(addReader(hub, policy))
    if (action === 'freeze' && reader) reader.isFrozen = true
    if (action === 'thaw') reader?.thaw()
    if (action === 'leave') reader?.subscriber.close('ended')
    if (action === 'ended' || action === 'reset') {
      sources[which].publisher.close(action)
      sources[which].isClosed = true
    }
    assert.ok(hub.stats().unfinishedBytes <= MAX_LAG, 'unfinished lines are bounded')
    assert.ok(hub.connections().subscribers.every(({ lag }) => lag <= MAX_LAG), 'lag is bounded')
  }

  const closing = hub.close(1000)
  for (const reader of readers) reader.thaw()
  await closing
  check(hub.stats(), feed, sources, readers)
  for (const [reason, { count }] of Object.entries(hub.stats().drops)) if (count > 0) seen.add(reason)
}

function check (stats, feed, sources, readers) {
  const dropped = (...reasons) => reasons.reduce((sum, reason) => sum + stats.drops[reason].bytes, 0)
  const lines = feed.split('\n').slice(0, -1)

  for (const [index, { sent }] of sources.entries()) {
    const fitting = sent.split('\n').filter((line) => line.length <= MAX_LINE)
    const own = lines.filter((line) => line[0] === NAMES[index])
    assert.deepEqual(own, fitting.filter((line) => own.includes(line)), 'lines are whole, in order, and not repeated')
    if (dropped('unfinished-budget') === 0) assert.ok(own.length >= fitting.length - 1, 'only a fragment may be missing')
  }
  assert.equal(stats.unfinishedBytes, 0)
  assert.equal(stats.bytesIn + stats.delimitersAdded, feed.length + dropped('line-too-long', 'unfinished-line', 'unfinished-budget'))

  let owed = 0
  for (const { subscriber, start, end, writes, closedBy } of readers) {
    let next = start
    for (const { lines, position } of writes) {
      assert.equal(String(lines), feed.slice(position, position + lines.length), 'all see one order')
      assert.ok(lines.at(-1) === 0x0a && (position === 0 || feed[position - 1] === '\n'), 'writes are whole lines')
      assert.ok(subscriber.view.policy === 'skip' ? position >= next : position === next, 'only skip has gaps')
      next = position + lines.length
    }
    if (subscriber.view.policy !== 'disconnect') assert.notEqual(closedBy, 'max-lag')
    if (closedBy === 'shutdown') assert.equal(subscriber.position, feed.length)
    owed += end - start
  }
  assert.equal(owed, stats.bytesOut + dropped('skipped', 'undelivered'), 'each byte owed was sent or counted')
  assert.equal(Object.values(stats.closes).reduce((sum, count) => sum + count), stats.opened.publisher + stats.opened.subscriber)
}

t.test('any sequence of publishing, joining, stalling and leaving keeps the promises', async (t) => {
  const seen = new Set()
  await t.resolves(fc.assert(fc.asyncProperty(scenario, (settings) => play(settings, seen)), { seed: 1, numRuns: 600, includeErrorInReport: true }))
  t.same([...seen].sort(), ['line-too-long', 'no-subscriber', 'skipped', 'undelivered', 'unfinished-budget', 'unfinished-line'], 'every kind of drop came up')
})
