import { join } from 'node:path'
import t from 'tap'
import { SERVERS } from '../../bench/servers/index.js'
import { bench, BRIEF_ROUND, hasFigures, measure, NEEDS_C, ONE_ROUND } from '../bench/helpers.js'
import { makeFolder } from '../helpers/folder.js'

t.setTimeout(600_000)

const slowly = () => ({ ...NEEDS_C, timeout: 120_000 })

t.test('peers loads every server that is installed, and a variant', slowly(), async t => {
  const { sections, targets } = await measure(t, ['peers', '--workloads', 'classic,push', '--variant', 'naive=bin/pubsub --splitter naive', ...BRIEF_ROUND])
  t.equal(sections[0].rows.length, 2 * (Object.keys(SERVERS.tcp).length + 1))
  hasFigures(t, sections[0], 'deliveriesPerCpuSecond')
  t.ok(targets.find(({ name, series }) => name === 'push, × C' && series === 'naive').value > 0)
  t.ok(targets.find(({ name, series }) => name === 'geometric mean, × C' && series === 'naive').value > 0)
})

t.test('without a compiler, C is named and skipped, and the Node driver takes over', slowly(), async t => {
  const { sections, targets } = await measure(t, ['peers', '--workloads', 'ping', '--servers', 'pubsub,c', ...BRIEF_ROUND], { env: { CC: 'no-such-compiler' } })
  t.match(sections[0], { note: /Node driver/, rows: [{ series: 'pubsub' }, { series: 'C', skipped: /no C compiler/ }] })
  t.same(targets, [])
})

t.test('latency reads every protocol', slowly(), async t => {
  hasFigures(t, (await measure(t, ['latency', '--rates', '500', ...BRIEF_ROUND])).sections[0], 'p99')
})

t.test('fanout times publishers with and without subscribers', slowly(), async t => {
  const { sections } = await measure(t, ['fanout', '--subscribers', '10,0', '--lines', '2000', ...ONE_ROUND])
  hasFigures(t, sections[1], 'publisherRate')
  hasFigures(t, sections[2], 'subscriberRate')
})

t.test("push prints the client's count each second", slowly(), async t => {
  const { code, stderr } = await bench('push', '--servers', 'pubsub', '--duration', '2s', '--out', join(makeFolder(t), 'push.json'))
  t.equal(code, 0)
  t.match(stderr, /^pubsub: [\d,]+ msg\/s$/m)
})

t.test('footprint and scale give a figure for each case', slowly(), async t => {
  const footprint = await measure(t, ['footprint', '--subscribers', '200', '--starts', '1', '--settle', '0', ...ONE_ROUND])
  const scale = await measure(t, ['scale', '--subscribers', '1,50', '--publishers', '1,50', '--connected', '10,200', '--joins', '100', ...BRIEF_ROUND])
  for (const section of [...footprint.sections, ...scale.sections]) hasFigures(t, section, section.columns[0])
})
