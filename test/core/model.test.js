import FakeTimers from '@sinonjs/fake-timers'
import fc from 'fast-check'
import assert from 'node:assert/strict'
import { syncBuiltinESMExports } from 'node:module'
import t from 'tap'
import { sinkPolicy } from '../../lib/options/policies.js'
import { loadSplitter } from '../../lib/splitters/index.js'
import { Ledger } from '../../lib/transports/ledger.js'
import { Sink } from '../../lib/transports/sink/index.js'
import { addPublisher, createHub, policyOf } from '../helpers/hub.js'

const MAX_LINE = 20
const MAX_LAG = 80
const NAMES = [...'abcdefghijklmnop']
const SEEDS = process.env.PUBSUB_TEST_SEEDS ?? 6

/** Each keeps the lines of some sources. */
const FILTERS = { none: NAMES, first: NAMES.slice(0, 8), last: NAMES.slice(4) }

const which = fc.nat(NAMES.length - 1)
const settings = {
  policy: fc.constantFrom('disconnect', 'skip', 'wait'),
  filter: fc.constantFrom('none', 'none', 'first', 'last'),
  maxAge: fc.constantFrom(undefined, undefined, undefined, 500)
}
const step = fc.oneof(
  { weight: 10, arbitrary: fc.record({ action: fc.constant('write'), which, bytes: fc.integer({ min: 1, max: 60 }) }) },
  { weight: 12, arbitrary: fc.record({ action: fc.constant('turn'), time: fc.constantFrom(0, 1, 1, 30, 30, 700) }) },
  { weight: 2, arbitrary: fc.record({ action: fc.constant('open'), kind: fc.constantFrom('port', 'port', 'sink', 'file', 'link'), ...settings }) },
  { weight: 1, arbitrary: fc.record({ action: fc.constant('reload'), which, redials: fc.boolean(), ...settings }) },
  { weight: 2, arbitrary: fc.record({ action: fc.constantFrom('join', 'join', 'break', 'break', 'close'), which }) },
  { weight: 4, arbitrary: fc.record({ action: fc.constantFrom('freeze', 'freeze', 'thaw', 'thaw', 'leave', 'ended', 'reset'), which }) }
)
const scenario = fc.record({
  splitter: fc.constantFrom('naive', 'no-empty-send', 'optimized', 'split2'),
  flush: fc.constantFrom('turn', 'each'),
  replay: fc.constantFrom(0, 0, 1, 3),
  isClustered: fc.boolean(),
  // Each reading of the clock takes this long, so that turns run out.
  tick: fc.constantFrom(0, 0.01, 1, 5),
  paddings: fc.array(fc.nat(MAX_LINE), { minLength: 1 }),
  steps: fc.array(step, { maxLength: 120, size: 'max' })
})

const time = { now: 0, tick: 0 }
const linesIn = (text) => text.match(/.*\n/g) ?? []
const isLocal = (line) => NAMES.indexOf(line[0]) % 2 === 0
const selectFor = (filter) => filter === 'none' ? undefined : (lines) => Buffer.from(linesIn(String(lines)).filter((line) => FILTERS[filter].includes(line[0])).join(''))

async function turn (milliseconds) {
  time.now += milliseconds
  time.timers.tick(milliseconds)
  await new Promise(setImmediate)
}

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

/** The far end of a subscriber or a sink, which has the lines of each write once that is done. */
class FarEnd {
  text = ''
  isFrozen = false
  #inFlight

  constructor (address, since) {
    Object.assign(this, { address, since })
  }

  outlet (onEnd, more) {
    const write = (lines, _position, progress) => {
      assert.equal(this.#inFlight, undefined, 'one write is in flight at a time')
      assert.equal(lines.at(-1), 0x0a, 'writes are whole lines')
      if (this.isFrozen) this.#inFlight = { lines, progress }
      else this.text += lines
      return !this.isFrozen
    }
    const outlet = {
      copies: true,
      write,
      end: () => {
        outlet.isEnding = true
        if (this.#inFlight) this.#inFlight.onDone = onEnd
        else onEnd()
      },
      close: () => { this.#inFlight = undefined },
      ...more
    }
    return outlet
  }

  thaw () {
    const inFlight = this.#inFlight
    this.isFrozen = false
    this.#inFlight = undefined
    // Read only now, so that a buffer which was reused too soon shows.
    this.text += inFlight?.lines ?? ''
    inFlight?.progress.written()
    inFlight?.onDone?.()
  }

  /** A file knows that the write in flight did not arrive, and a socket does not. */
  dialler (isFile) {
    return {
      connect: async () => {
        let finish
        const closed = new Promise((resolve) => { finish = resolve })
        this.hangUp = (cause) => {
          this.#inFlight = undefined
          outlet.isEnding = true
          finish({ reason: cause ? 'reset' : 'ended', cause, ...isFile && { unread: 0 } })
        }
        const outlet = this.outlet(() => this.hangUp(), { closed, close: () => this.hangUp(), ...isFile && { recall: 0 } })
        return outlet
      }
    }
  }
}

class Model {
  feed = ''
  addresses = []
  farEnds = []
  closings = []

  constructor ({ flush, replay, isClustered, paddings }, createSplitter) {
    const hub = this.hub = createHub({ flush, replay, maxLine: MAX_LINE, maxLag: MAX_LAG })
    this.localFeed = isClustered ? hub.upstream() : undefined
    this.sources = NAMES.map((id) => addSource(hub, createSplitter, isLocal(id) ? this.localFeed : undefined, id, paddings))
    this.witness = hub.view({ policy: policyOf('skip') })
    this.witness.watch((batch) => { this.feed += batch })
  }

  write ({ which, bytes }) {
    if (!this.sources[which].isClosed) this.sources[which].write(bytes)
  }

  ended ({ which, action }) {
    this.sources[which].publisher.close(action)
    this.sources[which].isClosed = true
  }

  reset = this.ended

  open ({ kind, ...settings }) {
    if (kind === 'link' && !this.localFeed) return
    if (kind === 'link') settings = { policy: 'wait', filter: 'none' }
    const address = { kind, history: [settings], isSink: kind === 'sink' || kind === 'file' }
    address.view = this.hub.view({ policy: this.policyFor(address), select: selectFor(settings.filter) }, kind === 'link' ? this.localFeed : undefined)
    this.join({ which: this.addresses.push(address) - 1 }, true)
  }

  policyFor ({ kind, history }) {
    return (kind === 'port' ? policyOf : sinkPolicy)(history.at(-1).policy, history.at(-1))
  }

  join ({ which }, isNew) {
    const address = this.addresses[which % this.addresses.length]
    if (!address || address.isClosed || !(isNew || address.kind === 'port')) return
    this.hub.flush()
    const farEnd = new FarEnd(address, linesIn(this.feed).length)
    // A newcomer to a filter also gets what that has yet to look at.
    farEnd.mayGetPast = address.view.unfiltered > 0
    this.farEnds.push(farEnd)
    if (!address.isSink) {
      const subscriber = farEnd.subscriber = address.view.join('client')
      return subscriber.attach(farEnd.outlet(() => subscriber.close('shutdown')))
    }
    const current = () => ({ scheme: 'tcp', isDialled: true, shutdownTimeout: 2000, maxLag: MAX_LAG, slowSubscriber: address.history.at(-1).policy })
    const parts = { view: address.view, current, log: { warn () {} }, counters: this.hub.counters, ledger: new Ledger(), isInputFinite: () => false }
    Object.assign(address, { farEnd, sink: new Sink(farEnd.dialler(address.kind === 'file'), parts) })
    farEnd.subscriber = [...address.view.subscribers][0]
    address.sink.start()
  }

  reload ({ which, redials, ...settings }) {
    const address = this.addresses[which % this.addresses.length]
    if (!address || address.isClosed || address.kind === 'link') return
    if (settings.filter !== address.history.at(-1).filter) address.view.changeFilter(selectFor(settings.filter), address.isSink ? 'backlog' : 'new-lines')
    address.history.push(settings)
    address.view.reconfigure({ policy: this.policyFor(address) })
    address.sink?.reconfigure(redials ? address.farEnd.dialler(address.kind === 'file') : undefined)
  }

  close ({ which }) {
    const address = this.addresses[which % this.addresses.length]
    if (!address || address.isClosed) return
    address.isClosed = true
    this.closings.push(address.view.close(60_000))
  }

  break ({ which }) { this.farEnds[which % this.farEnds.length]?.hangUp?.('broken') }
  thaw ({ which }) { this.farEnds[which % this.farEnds.length]?.thaw() }
  freeze ({ which }) { Object.assign(this.farEnds[which % this.farEnds.length] ?? {}, { isFrozen: true }) }

  leave ({ which }) {
    const farEnd = this.farEnds[which % this.farEnds.length]
    if (farEnd?.address.kind !== 'port') return
    farEnd.hasLeft = true
    farEnd.subscriber.close('ended')
  }

  async shutDown () {
    // A shutdown lets in more than fits, and a connection that has just broken could not then go back.
    await turn(0)
    const done = Promise.all([this.hub.close(60_000), ...this.closings]).then(() => true)
    for (let turns = 0; !await Promise.race([done, turn(200)]); turns++) {
      assert.ok(turns < 1000, 'the shutdown ends')
      for (const farEnd of this.farEnds) farEnd.thaw()
    }
    await Promise.all(this.addresses.map(({ sink }) => sink?.close()))
    this.hub.counters.announce()
  }
}

async function play (scenario, seen) {
  time.tick = scenario.tick
  const model = new Model(scenario, await loadSplitter(scenario.splitter))
  const losses = new Map()
  for (const step of scenario.steps) {
    await (step.action === 'turn' ? turn(step.time) : model[step.action](step))
    for (const { subscriber } of model.farEnds.filter(({ subscriber }) => !losses.has(subscriber))) followLosses(subscriber, losses)
    assert.ok(model.hub.stats().unfinishedBytes <= MAX_LAG, 'unfinished lines are bounded')
    assert.ok(model.witness.feed.backlog.size <= MAX_LAG, 'the backlog is bounded')
  }
  await model.shutDown()

  const stats = model.hub.stats()
  checkFeed(model, stats)
  for (const farEnd of model.farEnds) checkFarEnd(farEnd, losses.get(farEnd.subscriber), linesIn(model.feed), scenario.replay)
  assert.equal(stats.bytesOut, model.farEnds.reduce((sum, { text }) => sum + text.length, 0), 'what is counted as sent has arrived')
  assert.equal(stats.closes['write-error'] + stats.closes['shutdown-timeout'], 0)
  for (const [reason, { count }] of Object.entries(stats.drops)) if (count > 0) seen.add(reason)
}

function followLosses (subscriber, losses) {
  const drop = subscriber.drop.bind(subscriber)
  losses.set(subscriber, [])
  subscriber.drop = (reason, bytes) => losses.get(subscriber).push({ reason, bytes }) && drop(reason, bytes)
}

function checkFeed ({ feed, sources }, stats) {
  const dropped = (...reasons) => reasons.reduce((sum, reason) => sum + stats.drops[reason].bytes, 0)
  for (const [index, { sent }] of sources.entries()) {
    const fitting = sent.split('\n').filter((line) => line.length <= MAX_LINE)
    const own = feed.split('\n').filter((line) => line[0] === NAMES[index])
    assert.deepEqual(own, fitting.filter((line) => own.includes(line)), 'lines are whole, in order, and not repeated')
    if (dropped('unfinished-budget') === 0) assert.ok(own.length >= fitting.length - 1, 'only a fragment may be missing')
  }
  assert.equal(stats.unfinishedBytes, 0)
  assert.equal(stats.bytesIn + stats.delimitersAdded, feed.length + dropped('line-too-long', 'unfinished-line', 'unfinished-budget'))
}

function checkFarEnd ({ text, since, mayGetPast, hasLeft, address: { kind, history, isClosed } }, losses, feed, replay) {
  const places = linesIn(text).map((line) => feed.indexOf(line))
  assert.ok(places.every((place, index) => place > (places[index - 1] ?? -1)), 'it gets whole lines, once each, in the order of the feed')
  assert.ok(mayGetPast || places.filter((place) => place < since).length <= replay, 'it gets no more of the past than the replay')
  const keeps = ({ filter }, line) => FILTERS[filter].includes(line[0]) && (kind !== 'link' || isLocal(line))
  assert.ok(linesIn(text).every((line) => history.some((settings) => keeps(settings, line))), 'it gets no line that all its filters reject')

  const reasons = new Set(losses.map(({ reason }) => reason))
  if (!history.some(({ maxAge }) => maxAge)) assert.ok(!reasons.has('too-old'))
  if (history.every(({ policy }) => policy === 'wait')) assert.ok(!reasons.has('skipped'))
  if (kind === 'file' && !reasons.has('skipped') && !reasons.has('too-old')) assert.ok(!reasons.has('undelivered'), 'a file is written again')
  if (hasLeft || isClosed || (kind === 'port' && reasons.has('undelivered'))) return

  const missing = feed.filter((line, place) => place >= since && !places.includes(place) && history.every((settings) => keeps(settings, line))).join('').length
  const counted = losses.reduce((sum, { bytes }) => sum + bytes, 0)
  assert.ok(missing <= counted, `${missing} bytes are missing, and ${counted} were counted`)
  if (replay === 0 && history.every(({ filter }) => filter === 'none')) assert.equal(missing, counted, 'the count is exact')
}

t.test('any sequence of publishing, joining, stalling, reloading and leaving keeps the promises', async (t) => {
  const seen = new Set()
  const { now } = performance
  performance.now = () => (time.now += time.tick)
  time.timers = FakeTimers.install({ toFake: ['setTimeout', 'clearTimeout', 'setInterval', 'clearInterval'] })
  syncBuiltinESMExports()
  const results = []
  for (let seed = 1; seed <= SEEDS; seed++) results.push(await fc.check(fc.asyncProperty(scenario, (settings) => play(settings, seen)), { seed, numRuns: 60 }))
  time.timers.uninstall()
  syncBuiltinESMExports()
  performance.now = now

  for (const result of results) t.notOk(result.failed, `seed ${result.seed}`, { fault: result.errorInstance?.stack, scenario: JSON.stringify(result.counterexample) })
  t.same([...seen].sort(), ['line-too-long', 'no-subscriber', 'skipped', 'too-old', 'undelivered', 'unfinished-budget', 'unfinished-line'], 'every kind of drop came up')
})
