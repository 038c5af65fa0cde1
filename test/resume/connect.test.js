import { once } from 'node:events'
import { connect } from '../../lib/index.js'
import { startCable } from '../helpers/cable.js'
import { numberedLines, until } from '../helpers/clients.js'
import { splitLines } from '../helpers/far-ends.js'
import { startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'

t.jobs = 4

function open (t, ...args) {
  const connection = connect(...args)
  t.teardown(() => connection.return())
  return connection
}

async function take (connection, count) {
  const lines = []
  while (lines.length < count) lines.push(`${(await connection.next()).value}\n`)
  return lines
}

t.test('it yields each line once, though the link breaks', async (t) => {
  const { sub, publish } = await startServer(t, { sub: '0?resume' })
  const lines = numberedLines(5000)
  await publish(lines)
  const cable = await startCable(t, sub[0], { budget: () => 200_000 })
  t.same(await take(open(t, cable.url, { from: 'oldest' }), 5000), splitLines(lines))
  t.ok(cable.breaks >= 2)
})

for (const filter of ['', '&exclude=b']) {
  t.test(`its position is just after the last line that it yielded, on :0?resume${filter}`, async (t) => {
    const { sub, publish } = await startServer(t, { sub: `0?resume${filter}` })
    const lines = ['a\n', 'b\n', 'a\n', 'c\n', 'b\n', 'd\n']
    await publish(lines.join(''))
    let from = 'oldest'
    for (const line of lines.filter((line) => !filter || line !== 'b\n')) {
      const connection = open(t, sub[0], { from })
      t.same(await take(connection, 1), [line])
      await connection.return()
      from = JSON.parse(JSON.stringify(connection.position))
    }
    await publish('e\n')
    t.same(await take(open(t, sub[0], { from }), 1), ['e\n'])
  })
}

t.test('it tells of gaps', async (t) => {
  const { sub, publish } = await startServer(t, { sub: '0?resume', maxLag: 40_000, maxLine: 1000 })
  const first = open(t, sub[0])
  const from = await until(() => first.position)
  await first.return()
  await publish(numberedLines(2000))
  t.same(await once(open(t, sub[0], { from }), 'gap'), [{ bytes: 180_000 }])
  t.same(await once(open(t, sub[0], { from: '0123456789ab-100' }), 'gap'), [{ bytes: null }])
})

t.test('an abort, and a port for plain lines, end the loop with an error', async (t) => {
  const { sub, publish } = await startServer(t, { sub: ['0?resume', 0], replay: 1 })
  await publish('a plain line\n')
  await t.rejects(open(t, sub[0], { signal: AbortSignal.timeout(1) }).next(), { name: 'AbortError' })
  await t.rejects(open(t, sub[1]).next(), { message: /add \?resume to its --sub/ })
})

t.test('it refuses what it cannot act on', async (t) => {
  for (const args of [[], ['udp://localhost:1'], ['localhost:1?match=a'], ['localhost:1', { from: 'soon' }], ['localhost:1', { form: 'now' }]]) {
    t.throws(() => connect(...args), { code: 'ERR_PUBSUB_USAGE' }, JSON.stringify(args))
  }
})
