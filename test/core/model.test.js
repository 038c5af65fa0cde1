import fc from 'fast-check'
import assert from 'node:assert/strict'
import t from 'tap'
import { loadSplitter } from '../../lib/splitters/index.js'
import { viewSettings } from '../../lib/transports/view-settings.js'
import { addPublisher, addReader, createHub } from '../helpers/hub.js'

const MAX_LINE = 20
const MAX_LAG = 80
const NAMES = [...'abcdefghijklmnop']

const which = fc.nat(NAMES.length - 1)
const policy = fc.constantFrom('disconnect', 'skip', 'wait')
const step = fc.oneof(
  { weight: 8, arbitrary: fc.record({ action: fc.constant('write'), which, bytes: fc.integer({ min: 1, max: 60 }) }) },
  { weight: 12, arbitrary: fc.constant({ action: 'turn' }) },
  { weight: 2, arbitrary: fc.record({ action: fc.constant('join'), policy, kind: fc.constantFrom('client', 'client', 'filtered', 'sink', 'link') }) },
  { weight: 1, arbitrary: fc.record({ action: fc.constantFrom('disconnect', 'reconnect', 'close'), which }) },
  { weight: 4, arbitrary: fc.record({ action: fc.constantFrom('freeze', 'freeze', 'thaw', 'leave', 'ended', 'reset'), which }) }
)
const scenario = fc.record({
  splitter: fc.constantFrom('naive', 'no-empty-send', 'optimized', 'split2'),
  flush: fc.constantFrom('turn', 'each'),
  replay: fc.constantFrom(0, 0, 1, 3),
  isClustered: fc.boolean(),
  paddings: fc.array(fc.nat(MAX_LINE), { minLength: 1 }),
  steps: fc.array(step, { maxLength: 120, size: 'max' })
})

/** A publisher of endless numbered lines, some of them too long. */
function addSource (hub, createSplitter, feed, id, paddings) {
  const publisher = addPublisher(hub, createSplitter, { feed })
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

// Lines of the first half of the sources pass the filter. In a cluster, every other source is on another server.
const passes = (line) => NAMES.indexOf(line[0]) < NAMES.length / 2
const isLocal = (line) => NAMES.indexOf(line[0]) % 2 === 0
const only = (text, isKept) => text.split(/(?<=\n)/).filter(isKept).join('')

/** The views of a server with a plain port, a filtered port, a sink and a link, each under every policy. */
async function createViews (hub, localFeed) {
  const settings = {
    client: (policy) => ({ policy }),
    filtered: (policy) => ({ policy, select: (lines) => Buffer.from(only(String(lines), passes)) }),
    sink: (slowSubscriber) => viewSettings({ slowSubscriber, isSink: true }),
    link: () => ({ feed: localFeed, policy: 'wait', isAudience: false })
  }
  const views = new Map()
  for (const [kind, settingsFor] of Object.entries(settings)) {
    for (const policy of ['disconnect', 'skip', 'wait']) views.set(`${kind} ${policy}`, hub.view(await settingsFor(policy)))
  }
  return views
}

async function play ({ splitter, flush, replay, isClustered, paddings, steps }, seen) {
  const hub = createHub({ flush, replay, maxLine: MAX_LINE, maxLag: MAX_LAG })
  const createSplitter = await loadSplitter(splitter)
  const localFeed = isClustered ? hub.upstream() : undefined
  const sources = NAMES.map((id) => addSource(hub, createSplitter, isLocal(id) ? localFeed : undefined, id, paddings))
  const views = await createViews(hub, localFeed)
  const readers = []
  const closings = []
  let feed = ''
  hub.view({ policy: 'skip' }).watch((batch) => { feed += batch })
  // Otherwise a filter with no subscriber would pass lines by, and its positions would not be the model's.
  for (const view of views.values()) view.watch(() => {})
  const partFor = (kind) => kind === 'filtered' ? only(feed, passes) : kind === 'link' && isClustered ? only(feed, isLocal) : feed

  for (const { action, which, bytes, policy, kind } of steps) {
    const reader = readers[which % readers.length]
    if (action === 'write' && !sources[which].isClosed) sources[which].write(bytes)
    if (action === 'turn') await new Promise(setImmediate)
    if (action === 'join' && views.has(`${kind} ${policy}`)) {
      const key = `${kind} ${policy}`
      readers.push(Object.assign(addReader(hub, views.get(key)), { kind, key }))
      recordClose(readers.at(-1))
      const replayed = (kind === 'link' && isClustered) || replay === 0 ? [] : partFor(kind).split(/(?<=\n)/).slice(-replay)
      while (replayed.join('').length > MAX_LAG / 2) replayed.shift()
      assert.equal(partFor(kind).slice(readers.at(-1).start), replayed.join(''), 'a newcomer starts with the replay')
    }
    if (action === 'disconnect' && reader?.kind === 'sink' && !reader.isDown && !reader.subscriber.closing) {
      reader.isDown = true
      reader.subscriber.detach('reset')
    }
    if (action === 'reconnect') reconnect(reader)
    if (action === 'close' && views.has(reader?.key)) {
      for (const subscriber of views.get(reader.key).subscribers) subscriber.wasClosedEarly = true
      closings.push(views.get(reader.key).close(1000))
      views.delete(reader.key)
    }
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
  for (const reader of readers) {
    reconnect(reader)
    reader.thaw()
  }
  await Promise.all([closing, ...closings])
  check(hub.stats(), feed, partFor, sources, readers)
  for (const [reason, { count }] of Object.entries(hub.stats().drops)) if (count > 0) seen.add(reason)
}

/** A sink that is down has no outlet to tell. */
function recordClose (reader) {
  const { subscriber } = reader
  const close = subscriber.close.bind(subscriber)
  subscriber.close = (reason) => {
    subscriber.closing ??= { reason, end: subscriber.view.end, unfiltered: subscriber.view.unfiltered, wasDown: reader.isDown }
    close(reason)
  }
}

function reconnect (reader) {
  if (!reader?.isDown || reader.subscriber.closing) return
  reader.isDown = false
  reader.attach()
}

function check (stats, feed, partFor, sources, readers) {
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
  for (const { subscriber, kind, start, writes } of readers) {
    const { policy, atLimit } = subscriber.view
    const part = partFor(kind)
    let next = start
    for (const { lines, position } of writes) {
      assert.equal(String(lines), part.slice(position, position + lines.length), 'all see one order')
      assert.ok(lines.at(-1) === 0x0a && (position === 0 || part[position - 1] === '\n'), 'writes are whole lines')
      assert.ok(atLimit === 'skip' ? position >= next : position === next, 'only one that skips has gaps')
      next = position + lines.length
    }
    const { reason, end, unfiltered } = subscriber.closing
    if (policy !== 'disconnect' || kind === 'sink') assert.notEqual(reason, 'max-lag')
    if (reason === 'shutdown') assert.equal(subscriber.position, end)
    if (reason === 'shutdown' && !subscriber.wasClosedEarly) assert.equal(end, part.length)
    owed += end - start + unfiltered
  }
  assert.equal(owed, stats.bytesOut + dropped('skipped', 'undelivered'), 'each byte owed was sent or counted')
  const closedWhileDown = readers.filter(({ subscriber }) => subscriber.closing.wasDown).length
  assert.equal(Object.values(stats.closes).reduce((sum, count) => sum + count), stats.opened.publisher + stats.opened.subscriber + closedWhileDown)
}

// With a clock that stands still no turn's time is ever up, so each seed has one outcome.
performance.now = () => 0

t.test('any sequence of publishing, joining, stalling and leaving keeps the promises', async (t) => {
  const seen = new Set()
  await t.resolves(fc.assert(fc.asyncProperty(scenario, (settings) => play(settings, seen)), { seed: 1, numRuns: 600, includeErrorInReport: true }))
  t.same([...seen].sort(), ['line-too-long', 'no-subscriber', 'skipped', 'undelivered', 'unfinished-budget', 'unfinished-line'], 'every kind of drop came up')
})
