// Runs that end with their input, and outages of a sink, on real processes.
import { once } from 'node:events'
import { openSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:net'
import { join } from 'node:path'
import { setTimeout as delay } from 'node:timers/promises'
import t from 'tap'
import { connect, numberedLines, Reader, until } from '../helpers/clients.js'
import { spawnCommand, startCommand, WITHOUT_COVERAGE } from '../helpers/command.js'
import { privateHost, startFarEnd } from '../helpers/far-ends.js'
import { makeFolder } from '../helpers/folder.js'

t.jobs = 4
t.setTimeout(180_000)
const test = (name, body) => t.test(name, { timeout: 120_000 }, body)
const command = WITHOUT_COVERAGE
const lastLine = ({ stderr }) => stderr.text.trimEnd().split('\n').at(-1)

function sendFile (t, lines, args) {
  const file = join(makeFolder(t), 'lines')
  writeFileSync(file, lines)
  return spawnCommand(t, ['--pub', '-', ...args], { command, stdio: [openSync(file), 'pipe', 'pipe'] })
}

function sendPipe (t, lines, args) {
  const run = spawnCommand(t, ['--pub', '-', ...args], { command })
  run.child.stdin.end(lines)
  return run
}

/** Rests after each read, and answers it. */
function readSlowly (socket, rest) {
  const reader = new Reader(socket)
  socket.on('data', () => {
    socket.pause().write('ok\n')
    setTimeout(() => socket.resume(), rest)
  })
  return reader
}

const startReceiver = (t, address) => startCommand(t, ['--pub', address, '--sub', '-', '--shutdown-timeout', '20s'], { command })

test('a file arrives whole at a sink that reads it slowly and answers', async (t) => {
  const lines = numberedLines(15_000)
  const sink = await startFarEnd(t)
  const run = sendFile(t, lines, ['--to', sink.url, '--shutdown-timeout', '2s'])
  const reader = readSlowly(await sink.accept(), 200)
  t.ok((await reader.closed).equals(lines))
  t.same([await run.exited, reader.error], [0, undefined])
})

test('a sink that has acknowledged everything and never closes is left after a silence', async (t) => {
  const sink = await startFarEnd(t)
  const run = sendPipe(t, 'line\n', ['--to', sink.url, '--shutdown-timeout', '100ms'])
  const reader = new Reader(Object.assign(await sink.accept(), { allowHalfOpen: true }))
  t.same([await run.exited, await reader.upTo('\n')], [0, 'line\n'])
})

const LARGE = numberedLines(200_000)
const LOW_LIMITS = ['--max-lag', '1MiB', '--max-line', '1KiB']

test('a file waits for the slower of two sinks', async (t) => {
  const [fast, slow] = [await startFarEnd(t), await startFarEnd(t)]
  const run = sendFile(t, LARGE, ['--to', fast.url, '--to', slow.url, ...LOW_LIMITS])
  for (const reader of [await fast.read(), readSlowly(await slow.accept(), 3)]) t.ok((await reader.closed).equals(LARGE))
  t.equal(await run.exited, 0)
})

for (const [policy, code] of [['disconnect', 1], ['skip', 0]]) {
  test(`a pipe that a ${policy} sink could not follow exits ${code}`, async (t) => {
    const [fast, slow] = [await startFarEnd(t), await startFarEnd(t)]
    const run = sendPipe(t, LARGE, ['--to', fast.url, '--to', `${slow.url}?slow-subscriber=${policy}`, ...LOW_LIMITS])
    t.ok((await (await fast.read()).closed).equals(LARGE))
    t.ok((await (await slow.read()).closed).length < LARGE.length)
    t.equal(await run.exited, code)
    t.match(lastLine(run), code ? new RegExp(`^pubsub: sink ${slow.url} lost up to .* over --max-lag 1MiB`) : /"stopped/)
  })
}

for (const [size, lines] of [['small', numberedLines(3)], ['large', LARGE]]) {
  test(`a ${size} file that is sent with a wrong token exits 1, with the cause`, async (t) => {
    const tokens = join(makeFolder(t), 'tokens')
    writeFileSync(tokens, 'right\n')
    const { pub } = await startCommand(t, ['--pub', '0', '--sub', '0', '--pub-token-file', tokens], { command })
    const run = sendFile(t, lines, ['--to', `${pub[0]}?greeting=wrong`, '--shutdown-timeout', '500ms'])
    t.equal(await run.exited, 1)
    t.match(lastLine(run), /^pubsub: .*sink .*(token in \?greeting|ECONNRESET)/)
  })
}

test('a backlog is not poured into a proxy whose far end is down', async (t) => {
  let isUp = true
  let hangUps = 0
  const readers = []
  const proxy = createServer((socket) => {
    const reader = new Reader(socket)
    if (isUp) readers.push(reader)
    else setTimeout(() => { socket.destroy(); hangUps++ }, 5)
  })
  await once(proxy.listen(0, '127.0.0.1'), 'listening')
  t.teardown(() => proxy.close())
  const sender = await startCommand(t, ['--pub', '0', '--to', `127.0.0.1:${proxy.address().port}`], { command })
  await until(() => readers[0])
  isUp = false
  readers[0].socket.destroy()
  await sender.logged(/ lost: /)
  const lines = numberedLines(200)
  await sender.publish(lines)
  await until(() => hangUps >= 3)
  isUp = true
  t.ok((await (await until(() => readers[1])).take(lines.length)).equals(lines))
  sender.child.kill()
  await sender.exited
})

test('with ?resend, a receiver that is frozen and then killed misses nothing', async (t) => {
  const first = await startReceiver(t, `${privateHost()}:0`)
  const sender = await startCommand(t, ['--pub', '0', '--to', `${first.pub[0]}?resend=10s`], { command })
  await first.logged(/^publisher \S+ connected/)
  first.child.kill('SIGSTOP')
  const lines = numberedLines(3000)
  await sender.publish(lines)
  // Long enough for the sender to see the frozen receiver's kernel acknowledge them.
  await delay(3000)
  first.child.kill('SIGKILL')
  await first.exited
  t.ok((await (await startReceiver(t, first.pub[0])).stdout.take(lines.length)).equals(lines))
})

test('a receiver that is restarted under 10,000 lines a second loses and repeats none', async (t) => {
  const receivers = [await startReceiver(t, `${privateHost()}:0`)]
  const [address] = receivers[0].pub
  const sender = spawnCommand(t, ['--pub', '-', '--to', address], { command })
  let count = 0
  const timer = setInterval(() => sender.child.stdin.write(numberedLines(20, 100, 20 * count++)), 2)
  t.teardown(() => clearInterval(timer))
  for (let restarts = 0; restarts < 3; restarts++) {
    const { stdout, child, exited } = receivers.at(-1)
    await stdout.take(1)
    await stdout.take(stdout.length + 200_000)
    child.kill()
    await exited
    receivers.push(await startReceiver(t, address))
  }
  clearInterval(timer)
  sender.child.stdin.end()
  t.equal(await sender.exited, 0)
  receivers.at(-1).child.kill()
  t.ok(Buffer.concat(await Promise.all(receivers.map(({ stdout }) => stdout.closed))).equals(numberedLines(20 * count)))
})

test('a sink that was down until just over --max-lag gets the newest that fit, and at shutdown is not redialled', async (t) => {
  const sink = await startFarEnd(t, { isDown: true })
  const sender = await startCommand(t, ['--pub', '0', '--sub', '0', '--to', `${sink.url}?slow-subscriber=skip`, ...LOW_LIMITS], { command })
  const lines = numberedLines(10_800)
  await sender.publish(lines)
  await sink.up()
  const reader = await sink.read()
  t.ok((await reader.take(1_048_500)).equals(lines.subarray(-1_048_500)))

  // A subscriber that never closes draws the shutdown out.
  await connect(t, sender.sub[0], { allowHalfOpen: true })
  await sender.logged(/^subscriber \S+ connected/)
  sender.child.kill()
  t.same([await sender.exited, sink.sockets.length], [0, 1])
})
