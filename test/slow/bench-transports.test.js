import t from 'tap'
import { BRIEF_ROUND, hasFigures, measure, NEEDS_C, ONE_ROUND } from '../bench/helpers.js'

t.setTimeout(600_000)

const slowly = () => ({ ...NEEDS_C, timeout: 120_000 })
const hasValues = (t, targets) => t.ok(targets.length > 0 && targets.every(({ value }) => Number.isFinite(value)), 'each ratio has a figure')

t.test('every line is accounted for over TLS', slowly(), async t => {
  const { sections } = await measure(t, ['load', '--transport', 'tls', '--verify', '--duration', '300ms', '--warmup', '0'])
  t.match(sections[0].rows[0].runs[0], { lost: 0, torn: 0, duplicated: 0, reordered: 0 })
  hasFigures(t, sections[0], 'deliveriesPerSecond')
})

for (const transport of ['ws', 'tls']) {
  t.test(`peers loads every server that speaks ${transport}`, slowly(), async t => {
    hasFigures(t, (await measure(t, ['peers', '--transport', transport, '--workloads', 'classic', ...BRIEF_ROUND])).sections[0], 'deliveriesPerSecond')
  })
}

t.test('fanout runs over WebSocket', slowly(), async t => {
  const { sections } = await measure(t, ['fanout', '--transport', 'ws', '--subscribers', '10', '--lines', '2000', ...ONE_ROUND])
  hasFigures(t, sections[0], 'deliveriesPerSecond')
})

t.test('shootout adds clients step by step, and says what ended each server', slowly(), async t => {
  const { sections: [section] } = await measure(t, ['shootout', '--step', '50', '--clients', '100', '--samples', '20', '--limit', '1m'])
  hasFigures(t, section, 'p95')
  t.match(section.note, /pubsub held 100, ended by --clients 100/)
})

t.test('echo times round trips of both sizes', slowly(), async t => {
  const { sections: [section] } = await measure(t, ['echo', ...BRIEF_ROUND])
  t.same(section.rows.map(({ x }) => x), [1024, 65536])
  hasFigures(t, section, 'nanosecondsPerRoundTrip')
  hasFigures(t, section, 'allocatedPerRoundTrip')
})

t.test('watched and cluster each set two servers side by side', slowly(), async t => {
  hasValues(t, (await measure(t, ['watched', ...BRIEF_ROUND])).targets)
  hasFigures(t, (await measure(t, ['cluster', '--subscribers', '20', ...BRIEF_ROUND])).sections[0], 'deliveriesPerSecond')
})

t.test('memory gives a peak for each hardship', slowly(), async t => {
  hasFigures(t, (await measure(t, ['memory', '--unfinished', '4MB', '--flood', '20MB', '--tiny-lines', '1000', ...ONE_ROUND])).sections[0], 'peakMemory')
})

t.test('a short soak loses no line and no descriptor', slowly(), async t => {
  // The warm-up outlasts it, since memory is far from settled so soon.
  const { sections, targets } = await measure(t, ['soak', '--duration', '20s', '--warmup', '1m'])
  t.ok(sections[0].rows.reduce((faults, { runs }) => faults + runs[0].count, 0) > 500)
  t.same(targets.filter(({ value }) => value > 0), [])
})

t.test('the soak notices a server that loses lines', slowly(), async t => {
  const { targets } = await measure(t, ['soak', '--duration', '2s', '--warmup', '1m', '--stall-timeout', '3s'], { flags: ['--max-line', '20'], code: 1 })
  t.ok(targets.some(({ value }) => value > 0))
})
