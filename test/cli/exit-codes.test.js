// A run exits 0 only if its sinks got what they were owed. `transports/sinks.test.js` has what holds for every sink.
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { numberedLines, Reader } from '../helpers/clients.js'
import { spawnCommand, startCommand, WITHOUT_COVERAGE } from '../helpers/command.js'
import { openUdp, splitLines, startFarEnd } from '../helpers/far-ends.js'
import { makeFolder } from '../helpers/folder.js'
import { startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'

const command = WITHOUT_COVERAGE
const complaintOf = ({ stderr }) => splitLines(stderr.text).filter((line) => !line.startsWith('{')).join('')

function relay (t, input, ...args) {
  const run = spawnCommand(t, ['--pub', '-', ...args], { command })
  run.child.stdin.end(input)
  return run
}

t.jobs = 3

t.test('a line of standard input that is over --max-line is a failure, and the others arrive', async (t) => {
  const run = relay(t, `one\n${'x'.repeat(200)}\ntwo\n`, '--to', '-', '--max-line', '100')
  t.strictSame([await run.exited, run.stdout.text], [1, 'one\ntwo\n'])
  t.match(complaintOf(run), /^pubsub: lost 1 line of standard input: .*over --max-line 100B.*\n$/)
})

t.test('a line that is too long for a datagram is a failure, with its cause', async (t) => {
  const sink = await openUdp(t)
  const run = relay(t, `${'x'.repeat(70_000)}\nshort\n`, '--to', sink.url)
  t.strictSame([await run.exited, await sink.take(1)], [1, ['short\n']])
  t.match(complaintOf(run), /^pubsub: sink udp:\S+ lost up to 68\.\d+KiB: a datagram failed: too long\n$/)
})

for (const [setting, reason, code, complaint] of [
  ['slow-subscriber=disconnect', 'skipped', 1, /^pubsub: sink \S+ lost up to [\d.]+KiB: it was over --max-lag 64KiB behind.*\n$/],
  ['slow-subscriber=skip', 'skipped', 0, /^$/],
  ['max-age=1ms', 'too-old', 0, /^$/]
]) {
  t.test(`lines that a sink with ?${setting} has missed are ${code ? 'a' : 'no'} failure`, async (t) => {
    const sink = await startFarEnd(t, { isDown: true })
    const limits = reason === 'skipped' ? ['--max-lag', '64KiB', '--max-line', '1KiB'] : []
    const server = await startCommand(t, ['--pub', '0', '--sub=-?slow-subscriber=wait', '--to', `${sink.url}?${setting}`, '--shutdown-timeout', '20s', ...limits], { command })
    await server.publish(numberedLines(5000))
    await sink.up()
    await sink.read()
    server.child.kill()
    t.equal(await server.exited, code)
    t.match(complaintOf(server), complaint)
    t.ok((await server.logged(/^stopped/)).drops[reason].bytes > 0)
  })
}

t.test('what a subscriber that is no sink has missed is no failure', async (t) => {
  const server = await startCommand(t, ['--pub', '0', '--sub', '0', '--max-lag', '1GiB', '--shutdown-timeout', '1ms'], { command })
  await server.join()
  await server.publish(numberedLines(160_000))
  server.child.kill()
  t.equal(await server.exited, 0)
  t.ok((await server.logged(/^stopped/)).drops.undelivered.bytes > 0)
})

t.test('at the end of the input a sink is half-closed, and a reset after that is a failure', async (t) => {
  const sink = await startFarEnd(t)
  const lines = numberedLines(600)
  const run = relay(t, lines, '--to', sink.url, '--shutdown-timeout', '1h')
  const socket = Object.assign(await sink.accept(), { allowHalfOpen: true })
  const reader = new Reader(socket)
  socket.on('end', () => socket.resetAndDestroy())
  t.equal(await run.exited, 1)
  t.ok(reader.bytes.equals(lines))
  t.match(complaintOf(run), /^pubsub: sink \S+ may have lost lines: the far end reset the connection.*\n$/)
})

t.test('a run gives up on a sink that keeps refusing it', async (t) => {
  const pubTokenFile = join(makeFolder(t), 'tokens')
  writeFileSync(pubTokenFile, 'right\n')
  const { pub } = await startServer(t, { pubTokenFile })
  const run = relay(t, 'line\n', '--to', `${pub[0]}?greeting=wrong&resend=1s`, '--shutdown-timeout', '1ms')
  t.equal(await run.exited, 1)
  t.match(complaintOf(run), /^pubsub: gave up on sink .*\n$/)
})
