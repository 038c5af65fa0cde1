import t from 'tap'
import { verdictOf } from '../../bench/harness/figures.js'
import { runLoad } from '../../bench/harness/runner.js'
import { BRIEFLY, faultyServer, SMALL } from '../bench/helpers.js'

t.jobs = 4

const NONE = { lost: 0, duplicated: 0, reordered: 0, torn: 0, disagreeing: 0 }

// Publisher 0's first line, which even the shortest run sends, along with its second.
const isVictim = line => line.startsWith('0:0;')

async function verify (t, relay, settings) {
  return runLoad(await faultyServer(t, relay), { ...SMALL, verify: true }, { ...BRIEFLY, ...settings })
}

t.test('a faithful server is found correct, on several threads too', async t => {
  const figures = await verify(t, undefined, { threads: 2 })
  t.has(figures, NONE)
  t.equal(verdictOf(figures), 'correct')
})

t.test('a dropped line is lost to each subscriber', async t => {
  const figures = await verify(t, (line, send) => isVictim(line) || send(line))
  t.has(figures, { ...NONE, lost: 2 })
  t.equal(verdictOf(figures), 'FAILS: 2 lost')
})

t.test('a server that drops every line gets a verdict, not a hang', async t => {
  let dropped = 0
  const figures = await verify(t, () => dropped++)
  t.has(figures, { ...NONE, lost: dropped * SMALL.subscribers })
})

t.test('a repeated line is duplicated', async t => {
  t.has(await verify(t, (line, send) => send(isVictim(line) ? line + line : line)), { ...NONE, duplicated: 2 })
})

t.test("a line that comes after its publisher's next is reordered", async t => {
  let held
  const figures = await verify(t, (line, send) => {
    if (isVictim(line)) held = line
    else send(line.startsWith('0:1;') ? line + held : line)
  })
  t.has(figures, { ...NONE, reordered: 2 })
})

t.test('a line cut in two is two torn lines and a lost one', async t => {
  const figures = await verify(t, (line, send) => send(isVictim(line) ? `${line.slice(0, 8)}\n${line.slice(8)}` : line))
  t.has(figures, { ...NONE, torn: 4, lost: 2 })
})

t.test('subscribers that see different streams disagree', async t => {
  const figures = await verify(t, (line, send, subscribers) => isVictim(line) ? subscribers[0].write(line) : send(line))
  t.has(figures, { ...NONE, lost: 1, disagreeing: 1 })
})

t.test('a known delay shows in the percentiles', async t => {
  const server = await faultyServer(t, (line, send) => setTimeout(send, 100, line))
  const { p50, p99, maxLatency } = await runLoad(server, { ...SMALL, rate: 200 }, { ...BRIEFLY, duration: 300, threads: 2 })
  t.ok(p50 >= 95 && p50 < 10_000, `p50 of ${p50} is in milliseconds and has the delay`)
  t.ok(p50 <= p99 && p99 <= maxLatency)
})

t.test('a delay of one line in ten shows in p99', async t => {
  let count = 0
  const server = await faultyServer(t, (line, send) => count++ % 10 === 0 ? setTimeout(send, 200, line) : send(line))
  const { p50, p99 } = await runLoad(server, { ...SMALL, rate: 400 }, { ...BRIEFLY, duration: 300 })
  t.ok(p99 >= 195, `p99 of ${p99} has the delay`)
  t.ok(p50 < p99)
})
