import { join } from 'node:path'
import t from 'tap'
import { SERVERS } from '../../bench/servers/index.js'
import { bench, BRIEF_ROUND, measure, NEEDS_C } from '../bench/helpers.js'
import { makeFolder } from '../helpers/folder.js'

t.setTimeout(600_000)

const slowly = () => ({ ...NEEDS_C, timeout: 120_000 })

t.test('peers loads every server that is installed, and a variant', slowly(), async t => {
  const { sections, targets } = await measure(t, ['peers', '--workloads', 'classic,push', '--variant', 'naive=bin/pubsub --splitter naive', ...BRIEF_ROUND])
  t.equal(sections[0].rows.length, 2 * (Object.keys(SERVERS.tcp).length + 1))
  t.same(sections[0].rows.filter(({ runs, skipped }) => !skipped && runs.length !== 1), [], 'each has its round')
  const ratios = targets.filter(({ series }) => series === 'naive').map(({ name }) => name)
  t.same(ratios.filter(name => name.endsWith('× C')), ['classic, × C', 'push, × C', 'geometric mean, × C'])
})

t.test('without a compiler, C is named and skipped, and the Node driver takes over', slowly(), async t => {
  const { sections, targets } = await measure(t, ['peers', '--workloads', 'ping', '--servers', 'pubsub,c', ...BRIEF_ROUND], { env: { CC: 'no-such-compiler' } })
  t.match(sections[0], { note: /Node driver/, rows: [{ series: 'pubsub' }, { series: 'C', skipped: /no C compiler/ }] })
  t.same(targets, [])
})

t.test("push prints the client's count each second", slowly(), async t => {
  const { code, stderr } = await bench('push', '--servers', 'pubsub', '--duration', '2s', '--out', join(makeFolder(t), 'push.json'))
  t.equal(code, 0)
  t.match(stderr, /^pubsub: [\d,]+ msg\/s$/m)
})
