import fc from 'fast-check'
import { Throttle } from '../../lib/transports/sink/throttle.js'
import { numberedLines } from '../helpers/clients.js'
import { openUdp, splitLines } from '../helpers/far-ends.js'
import { startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'

/** When each line goes, on a clock of its own whose timers are late by the given amounts in turn. */
function sendTimes (rate, count, lateness) {
  let now = 0
  let timer = null
  const real = { setTimeout, now: performance.now }
  performance.now = () => now
  globalThis.setTimeout = (callback, delay) => (timer = { callback, delay })
  const throttle = new Throttle(rate, 0x0a, () => subscriber.catchUp())
  const times = []
  let lines = Buffer.alloc(count * 2, 'x\n')
  const subscriber = {
    catchUp () {
      for (let sent; lines.length > 0 && (sent = throttle.allow(lines)) > 0; lines = lines.subarray(sent)) {
        times.push(...Array(sent / 2).fill(now))
      }
    }
  }
  subscriber.catchUp()
  for (let turn = 0; lines.length > 0; turn++) {
    now += Math.max(1, timer.delay) + lateness[turn % lateness.length]
    timer.callback()
  }
  globalThis.setTimeout = real.setTimeout
  performance.now = real.now
  return times
}

t.test('however late timers are, no second holds more than the rate, and no burst more than 5 ms of it', async (t) => {
  fc.assert(fc.property(fc.integer({ min: 1, max: 1000 }), fc.array(fc.nat(300), { minLength: 1 }), (rate, lateness) => {
    const times = sendTimes(rate, 2 * rate + 1, lateness)
    const burst = Math.floor(rate / 200) + 1
    return times.every((time, index) => !(times[index + rate] - time < 999.999) && times[index + burst] !== time)
  }), { seed: 1, numRuns: 25 })
  t.pass()
})

t.test('timers that are a little late do not lower the rate', async (t) => {
  for (const rate of [1, 100, 20_000]) t.ok(sendTimes(rate, 2 * rate + 1, [0, 1, 2]).at(-1) < 2020, `at ${rate}`)
})

t.test('a sink with a low rate slows no other', async (t) => {
  const [quick, slow] = [await openUdp(t), await openUdp(t)]
  const server = await startServer(t, { to: [`${quick.url}?rate=1000`, `${slow.url}?rate=1`] })
  const lines = numberedLines(200)
  await server.publish(lines)
  t.strictSame(await quick.take(200), splitLines(lines))
  t.ok(slow.received.length < 200)
})
