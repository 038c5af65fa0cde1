import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { figuresOf } from '../../bench/harness/figures.js'
import { Meter } from '../../bench/harness/meter.js'
import { runRounds } from '../../bench/harness/rounds.js'
import { BenchError } from '../../bench/harness/errors.js'
import { runLoad } from '../../bench/harness/runner.js'
import { pubsub } from '../../bench/servers/pubsub.js'
import { remote } from '../../bench/servers/remote.js'
import { yardstick } from '../../bench/servers/yardstick.js'
import { BRIEFLY, faultyServer, NEEDS_C, SMALL } from './helpers.js'
import { makeFolder } from '../helpers/folder.js'
import t from '../helpers/tap.js'

t.jobs = 3

for (const driver of ['node', 'c']) {
  const needs = driver === 'c' ? NEEDS_C : {}
  const settings = { ...BRIEFLY, driver }

  t.test(`${driver} driver: lines have the size asked for, and the window is kept`, { ...needs }, async t => {
    const lines = []
    const server = await faultyServer(t, line => lines.push(line))
    await t.rejects(runLoad(server, SMALL, { ...settings, stallTimeout: 1000 }), { message: /stalled.* 40 lines outstanding/ })
    t.same(lines, Array(SMALL.window).fill('yo'.repeat(15) + 'y\n'))
  })

  t.test(`${driver} driver: a batch is exactly its lines, however many windows that is`, { ...needs }, async t => {
    let count = 0
    const server = await faultyServer(t, (line, send) => { count++; send(line) })
    const meter = new Meter(server, await server.start(), SMALL, settings)
    t.teardown(() => meter.stop())
    await meter.warmUp({ warmup: 0, duration: 1 })
    for (meter.lines of [2, 102]) {
      count = 0
      await meter.measure()
      t.equal(count, meter.lines)
    }
  })

  t.test(`${driver} driver: an absent server is named`, { ...needs }, async t => {
    const server = await faultyServer(t)
    const { sub } = await server.start()
    // Nothing can listen on port 0.
    await t.rejects(runLoad(remote({ pub: { ...sub, port: 0 }, sub }), SMALL, settings), { message: /cannot connect to 127.0.0.1:0/ })
  })

  t.test(`${driver} driver: a subscriber that is cut off ends the run`, { ...needs }, async t => {
    const server = await faultyServer(t, (line, send, subscribers) => subscribers[0].destroy())
    await t.rejects(runLoad(server, SMALL, settings), { message: /the server dropped a subscriber/ })
  })
}

t.test('a server that repeats lines gets no figure', async t => {
  const server = await faultyServer(t, (line, send) => send(line.repeat(50)))
  await t.rejects(runLoad(server, { ...SMALL, rate: 100, linesPerWrite: 1 }, BRIEFLY), { message: /more than was published/ })
})

t.test('a server that dies in mid-run is reported as dead', async t => {
  const server = pubsub()
  let pid
  const watched = { ...server, start: () => server.start().then(running => { pid = running.pid; return running }) }
  const settings = { ...BRIEFLY, duration: 60_000, onSample: () => process.kill(pid, 'SIGKILL') }
  await t.rejects(runLoad(watched, SMALL, settings), { message: /pubsub was killed by SIGKILL/ })
})

t.test('a fixed number of lines is published exactly, and each client is timed', { ...NEEDS_C }, async t => {
  let count = 0
  const server = await faultyServer(t, (line, send) => { count++; send(line) })
  const figures = await runLoad(server, { ...SMALL, lines: 1001 }, BRIEFLY)
  t.equal(count, 1001)
  t.equal(Math.round(figures.deliveriesPerSecond / figures.linesPerSecond * 1001), 2002)
  t.ok(figures.subscriberMin > 0 && figures.subscriberMin <= figures.subscriberMax)
})

t.test("a file's lines go out byte for byte, with a BOM, CRLF and no last newline", async t => {
  const file = join(makeFolder(t), 'lines.txt')
  const lines = ['\xef\xbb\xbfone\r\n', '\n', 'tw\xffo\r\n', 'three\n']
  writeFileSync(file, lines.join('').slice(0, -1), 'latin1')
  const seen = new Set()
  const server = await faultyServer(t, (line, send) => { seen.add(line); send(line) })
  await runLoad(server, { ...SMALL, publishers: 1, file }, BRIEFLY)
  t.same([...seen], lines)
})

for (const flush of ['turn', 'each']) {
  t.test(`the C yardstick keeps long lines whole and in order, flushing ${flush}`, { ...NEEDS_C }, async t => {
    const workload = { ...SMALL, size: 300_000, window: 60, verify: true }
    t.has(await runLoad(yardstick(flush, 'C'), workload, BRIEFLY), { lost: 0, duplicated: 0, reordered: 0, torn: 0, disagreeing: 0 })
  })
}

t.test('figures are differences over time, and a saturated driver is marked', async t => {
  const usage = cpu => ({ cpu, threads: new Map([['1', cpu]]), memory: 5e6 })
  const first = { seconds: 1, published: 100, deliveries: 1000, bytes: 1e6, server: usage(1), driver: usage(1) }
  const after = (server, driver) =>
    figuresOf(first, { seconds: 3, published: 300, deliveries: 5000, bytes: 9e6, server: usage(1 + server), driver: usage(1 + driver) }, {})

  t.has(after(1, 0.5), {
    linesPerSecond: 100, deliveriesPerSecond: 2000, megabytesPerSecond: 4, deliveriesPerCpuSecond: 4000, serverCpu: 50, driverCpu: 25, serverMemory: 5, driverBound: 0
  })
  t.has(after(1, 1.9), { driverBound: 1 })
  t.has(after(1.95, 1.95), { driverBound: 1 }, 'also when both are')
  t.has(after(2, 1.82), { driverBound: 0 }, 'but not when the server is clearly busier')
})

t.test('rounds are interleaved, and a case that fails keeps no figure', async t => {
  const order = []
  const cases = ['a', 'b', 'c'].map(series => ({
    series,
    x: 1,
    runs: [],
    async measure () {
      order.push(series)
      if (order.length === 5) throw new BenchError('it broke')
      return { p50: 1 }
    }
  }))
  await runRounds(cases, 3)
  t.equal(order.join(''), 'abccbaac')
  t.strictSame(cases.map(({ runs, error }) => [runs.length, error]), [[3, undefined], [0, 'it broke'], [3, undefined]])
})
