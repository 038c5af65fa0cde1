import { CLOSE_REASONS, Counters, DROP_REASONS } from '../../lib/core/counters.js'
import { Log } from '../../lib/log/log.js'
import { resolveConfig } from '../../lib/options/resolve.js'
import { until } from '../helpers/clients.js'
import { startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'

function createLog () {
  const counters = new Counters()
  const entries = []
  const record = (level) => (fields, msg) => entries.push({ level, ...fields, msg })
  return { counters, entries, log: new Log({ warn: record('warn'), debug: record('debug') }, counters, () => resolveConfig([])) }
}

t.test('repeats are summed up over a time that grows, and a quiet spell starts afresh', async (t) => {
  const timers = []
  t.capture(globalThis, 'setTimeout', (fire, delay) => ({ unref: () => timers.push({ fire, delay }) }))
  const { counters, entries } = createLog()
  const drop = (times) => Array.from({ length: times }, () => counters.drop('skipped', { role: 'subscriber', peer: 'a', bytes: 10 }))

  for (const times of [4, 2, 0]) {
    drop(times)
    counters.announce()
    timers.at(-1).fire()
  }
  drop(1)
  counters.announce()
  t.same(entries.map(({ repeats, bytes }) => [repeats, bytes]), [[undefined, 10], [3, 30], [2, 20], [undefined, 10]])
  t.same(timers.map(({ delay }) => delay), [10_000, 20_000, 40_000, 10_000])
})

t.test('every reason has a log line, and only a client\'s own doings are quiet', async (t) => {
  const { counters, entries, log } = createLog()
  const incident = { role: 'publisher', peer: 'a', bytes: 1, cause: 'why' }
  for (const reason of DROP_REASONS) counters.drop(reason, incident)
  for (const reason of CLOSE_REASONS) counters.close(reason, incident)
  log.close()
  t.equal(entries.length, DROP_REASONS.length + CLOSE_REASONS.length)
  t.notMatch(entries.map(({ msg }) => msg).join(), /undefined|NaN/)
  // The first two always come with the close that caused them, and the next two are what the user asked for.
  t.same(entries.filter(({ level }) => level === 'debug').map(({ reason }) => reason), ['refused', 'undelivered', 'duplicate', 'filtered', 'ended', 'reset', 'shutdown'])
})

t.test('the last repeats are summed up at shutdown, and no line\'s content is logged', async (t) => {
  const { server, subscribe, publish, stats, logs } = await startServer(t, { maxLine: 5 })
  await subscribe()
  await publish('confidential\n'.repeat(3))
  await until(() => stats().drops['line-too-long'].count === 3)
  await server.close()
  t.match(logs.slice(-2), [{ reason: 'line-too-long', repeats: 2, msg: /^2 more times/ }, { msg: 'stopped', drops: { 'line-too-long': { count: 3, bytes: 39 } } }])
  t.notMatch(JSON.stringify(logs), /confid/)
})
