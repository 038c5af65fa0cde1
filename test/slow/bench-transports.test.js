import t from 'tap'
import { measure, NEEDS_C } from '../bench/helpers.js'

t.setTimeout(600_000)

const slowly = () => ({ ...NEEDS_C, timeout: 120_000 })

t.test('every line is accounted for over TLS', slowly(), async t => {
  const { sections } = await measure(t, ['load', '--transport', 'tls', '--verify', '--duration', '300ms', '--warmup', '0'])
  t.match(sections[0].rows[0].runs[0], { lost: 0, torn: 0, duplicated: 0, reordered: 0 })
})

t.test('shootout adds clients step by step, and says what ended each server', slowly(), async t => {
  const { sections: [section] } = await measure(t, ['shootout', '--step', '50', '--clients', '100', '--samples', '20', '--limit', '1m'])
  t.match(section.note, /pubsub held 100, ended by --clients 100/)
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
