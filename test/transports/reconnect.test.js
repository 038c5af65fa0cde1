import { syncBuiltinESMExports } from 'node:module'
import timers from 'node:timers/promises'
import { Reconnector, Rejection } from '../../lib/transports/reconnect.js'
import t from '../helpers/tap.js'

/** Runs a reconnector on a clock that does not wait, and returns the waits that it asked for and its warnings. */
async function redial (attempts, attempt) {
  const waits = []
  const warnings = []
  const logger = { debug () {}, info () {}, warn: (_fields, message) => warnings.push(message) }
  const reconnector = new Reconnector('to', () => 'there', { log: { logger }, counters: { link () {} } }, async (connected) => attempt(waits.length, connected))
  const { setTimeout } = timers
  await new Promise((resolve) => {
    timers.setTimeout = async (wait) => { if (waits.push(wait) === attempts) resolve(reconnector.stop()) }
    syncBuiltinESMExports()
    reconnector.start()
  })
  timers.setTimeout = setTimeout
  syncBuiltinESMExports()
  return { waits, warnings }
}

t.test('the wait doubles up to a cap, with jitter, and one outage is one warning', async (t) => {
  const { waits, warnings } = await redial(2000, () => { throw new Error('absent') })
  t.ok(waits.every((wait, index) => {
    const most = Math.min(5000, 200 * 2 ** index)
    return wait >= most / 2 && wait <= most
  }))
  t.ok(new Set(waits).size > 1000)
  t.strictSame(warnings, ['--to there cannot connect: absent; redialling'])
})

t.test('a connection resets the wait', async (t) => {
  const { waits } = await redial(11, (index, connected) => {
    if (index < 10) throw new Error('absent')
    connected()
  })
  t.ok(waits[10] < 200)
})

t.test('a far end that keeps hanging up is slowed down too, and does not fill the log', async (t) => {
  const { waits, warnings } = await redial(200, (_index, connected) => connected())
  t.ok(waits.at(-1) >= 2500)
  t.match(warnings, { length: 10, 9: /keeps hanging up/ })
})

t.test('a refusal during an outage is news, once', async (t) => {
  const { warnings } = await redial(10, (index) => {
    throw index % 2 ? new Rejection('refused') : new Error('absent')
  })
  t.match(warnings, { length: 2, 0: /absent/, 1: /refused/ })
})
