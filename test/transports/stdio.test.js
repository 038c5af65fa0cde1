import { closeSync, existsSync, linkSync, openSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { numberedLines, until } from '../helpers/clients.js'
import { BIN, spawnCommand, startCommand, WITHOUT_COVERAGE } from '../helpers/command.js'
import { startFarEnd } from '../helpers/far-ends.js'
import { makeFolder } from '../helpers/folder.js'
import t from '../helpers/tap.js'
import { needs } from '../helpers/tools.js'

const FLOOD = numberedLines(50_000)
const SMALL = ['--max-lag', '1MiB', '--max-line', '1KiB']
const warningsOf = (command) => command.logs().filter(({ level }) => !['debug', 'info', 20, 30].includes(level)).map(({ msg }) => msg)

function openFile (t, path, flags) {
  const descriptor = openSync(path, flags)
  t.teardown(() => closeSync(descriptor))
  return descriptor
}

t.jobs = 2

t.test('a file goes to a file byte for byte, with its last line completed', async (t) => {
  const folder = makeFolder(t)
  const bytes = Buffer.concat([Buffer.from('\uFEFFcrlf\r\n\0'), Buffer.of(0xff, 0x0a), FLOOD, Buffer.from('last')])
  writeFileSync(join(folder, 'in'), bytes)
  const stdio = [openFile(t, join(folder, 'in'), 'r'), openFile(t, join(folder, 'out'), 'w'), 'pipe']
  t.equal(await spawnCommand(t, ['--from', '-', '--to', '-', ...SMALL], { stdio }).exited, 0)
  t.ok(readFileSync(join(folder, 'out')).equals(Buffer.concat([bytes, Buffer.from('\n')])))
})

t.test('a sink that writes to the file on standard input is refused, under any name', async (t) => {
  const folder = makeFolder(t)
  const [path, alias] = [join(folder, 'in'), join(folder, 'alias')]
  writeFileSync(path, 'line\n')
  linkSync(path, alias)
  // The filter keeps the disk from filling if the refusal fails.
  for (const [sink, stdout] of [[`file:${alias}?match=none`, 'pipe'], ['-?match=none', openFile(t, path, 'a')]]) {
    const server = spawnCommand(t, ['--pub', '-', '--to', sink], { stdio: [openFile(t, path, 'r'), stdout, 'pipe'] })
    t.equal(await server.exited, 2)
    t.match(server.stderr.text, /writes to the file that is standard input/)
  }
})

t.test('a folder on standard input is a failure', async (t) => {
  const server = spawnCommand(t, ['--pub', '-', '--sub', '-'], { command: WITHOUT_COVERAGE, stdio: [openFile(t, makeFolder(t), 'r'), 'pipe', 'pipe'] })
  t.equal(await server.exited, 1)
  t.match(server.stderr.text, /standard input is a folder/)
})

t.test('standard input waits for the first subscriber and says so, and its end ends the server', async (t) => {
  const server = await startCommand(t, ['--pub', '-', '--sub', '0', ...SMALL])
  server.child.stdin.end(FLOOD)
  const { msg: warning } = await server.logged(/not read until a subscriber connects; with --replay/)
  t.ok((await (await server.subscribe()).closed).equals(FLOOD))
  t.equal(await server.exited, 0)
  t.strictSame(warningsOf(server), [warning])
})

t.test('at the end of standard input, a sink that is down is waited for past every timeout', async (t) => {
  const sink = await startFarEnd(t, { isDown: true })
  const server = spawnCommand(t, ['--pub', '-', '--to', sink.url, '--shutdown-timeout', '1ms', '--stall-timeout', '1ms', '--log-level', 'debug'])
  server.child.stdin.end('owed\n')
  await server.logged(/publisher stdin closed/)
  await server.logged(/cannot connect/)
  await sink.up()
  t.equal(String(await (await sink.read()).closed), 'owed\n')
  t.equal(await server.exited, 0)
})

t.test('a signal ends that wait as a failure, and what is owed is counted', async (t) => {
  const sink = await startFarEnd(t, { isDown: true })
  const server = spawnCommand(t, ['--pub', '-', '--to', sink.url, '--shutdown-timeout', '1ms', '--log-level', 'debug'])
  server.child.stdin.end('owed\n')
  await server.logged(/publisher stdin closed/)
  server.child.kill()
  t.equal(await server.exited, 1)
  t.match(server.stderr.text, /\npubsub: sink \S+ lost up to 5B: it was still down or behind at --shutdown-timeout 1ms\n$/)
  t.match(await server.logged(/^stopped/), { drops: { undelivered: { bytes: 5 } } })
})

t.test('with other sources and outlets, neither end of a pipe ends the server', async (t) => {
  const server = await startCommand(t, ['--pub', '0', '--pub', '-', '--sub', '0', '--sub', '-'])
  const subscriber = await server.subscribe()
  server.child.stdin.end('piped\n')
  t.equal(await server.stdout.upTo('\n'), 'piped\n')
  server.child.stdout.destroy()
  await server.stdout.closed
  await server.publish('unheard\n')
  await server.logged(/sink stdout closed: ended/)
  await server.publish('after\n')
  t.equal(await subscriber.upTo('after\n'), 'piped\nunheard\nafter\n')
  t.strictSame(warningsOf(server), [])
})

const INPUTS = {
  'a long input': (stdin) => stdin.write(FLOOD),
  'an endless input': (stdin) => stdin.on('drain', () => stdin.write(FLOOD)).write(FLOOD)
}

for (const [input, writeTo] of Object.entries(INPUTS)) {
  t.test(`| head ends the server quietly, with ${input}`, async (t) => {
    const server = spawnCommand(t, ['--pub', '-', '--sub', '-', ...SMALL])
    server.child.stdout.once('data', () => server.child.stdout.destroy())
    writeTo(server.child.stdin)
    t.equal(await server.exited, 0)
    t.strictSame(warningsOf(server), [])
  })
}

t.test('a run ends when too few sinks are left for --min-subscribers', async (t) => {
  const server = spawnCommand(t, ['--pub', '-', '--to', '-', '--to', `file:${makeFolder(t)}/out`, '--min-subscribers', '2', ...SMALL])
  server.child.stdout.once('data', () => server.child.stdout.destroy())
  server.child.stdin.write(FLOOD)
  t.equal(await server.exited, 1)
  t.match(server.stderr.text, /\npubsub: --to - has ended, and too few sinks are left for --min-subscribers 2\n$/)
})

t.test('a full disk is a failure', { skip: !existsSync('/dev/full') }, async (t) => {
  const server = spawnCommand(t, ['--pub', '-', '--sub', '-'], { stdio: ['pipe', openFile(t, '/dev/full', 'w'), 'pipe'] })
  server.child.stdin.end('line\n')
  t.equal(await server.exited, 1)
  t.match(server.stderr.text, /pubsub: cannot write standard output: ENOSPC/)
})

t.test('a short write to standard output is a failure, is counted, and leaves whole lines', needs('sh'), async (t) => {
  const path = join(makeFolder(t), 'out')
  const lines = numberedLines(300)
  const command = ['sh', '-c', 'ulimit -f 20 && exec "$@"', 'sh', ...WITHOUT_COVERAGE]
  const server = spawnCommand(t, ['--pub', '-', '--sub', '-'], { command, stdio: ['pipe', openFile(t, path, 'a'), 'pipe'] })
  server.child.stdin.end(lines)
  t.equal(await server.exited, 1)
  t.match(server.stderr.text, /pubsub: cannot write standard output: EFBIG/)

  const kept = readFileSync(path)
  t.ok(kept.length > 0 && kept.length % 100 === 0 && kept.equals(lines.subarray(0, kept.length)))
  const { bytesIn, bytesOut, drops } = await server.logged(/^stopped/)
  t.equal(bytesOut, kept.length)
  t.equal(Object.values(drops).reduce((sum, { bytes }) => sum + bytes, bytesOut), bytesIn)
})

t.test('a file on standard input waits for the slower of two sinks', async (t) => {
  const path = join(makeFolder(t), 'in')
  writeFileSync(path, FLOOD)
  const [fast, late] = [await startFarEnd(t), await startFarEnd(t, { isDown: true })]
  const server = spawnCommand(t, ['--pub', '-', '--to', fast.url, '--to', late.url, ...SMALL], { stdio: [openFile(t, path, 'r'), 'pipe', 'pipe'] })
  const first = await fast.read()
  await first.take(65_536)
  await until(() => first.length === FLOOD.length || server.logs().some(({ msg }) => /publishers are paused/.test(msg)))
  await late.up()
  t.ok((await (await late.read()).closed).equals(FLOOD))
  t.ok((await first.closed).equals(FLOOD))
  t.equal(await server.exited, 0)
})

t.test('after a signal a pipe is read on, and what its writer leaves unfinished is counted', async (t) => {
  const socketFile = join(makeFolder(t), 'pub.sock')
  // The server's timers run slow, so that a busy machine cannot make this writer seem quiet.
  const slowTimers = 'data:text/javascript,const real = setTimeout; globalThis.setTimeout = (run, ms, ...rest) => real(run, ms >= 500 && ms <= 1000 && 60 * ms || ms, ...rest)'
  const command = [process.execPath, '--import', slowTimers, BIN]
  const server = await startCommand(t, ['--pub', `unix:${socketFile}`, '--pub', '-', '--sub', '-'], { command })
  server.child.kill('SIGINT')
  await until(() => !existsSync(socketFile), 'the shutdown to begin')
  server.child.stdin.end('goodbye\nhal')
  t.equal(await server.exited, 0)
  t.equal(server.stdout.text, 'goodbye\n')
  t.match(await server.logged(/^stopped/), { drops: { 'unfinished-line': { bytes: 3 } } })
})

t.test('a writer that never stops does not keep the server from stopping', async (t) => {
  const server = await startCommand(t, ['--pub', '-', '--sub', '-'], { command: WITHOUT_COVERAGE })
  const timer = setInterval(() => server.child.stdin.write('more\n'), 20)
  t.teardown(() => clearInterval(timer))
  await server.stdout.take(5)
  server.child.kill()
  t.equal(await server.exited, 0)
})

for (const policy of ['disconnect', 'skip', 'wait']) {
  t.test(`a reader of standard output that stops is not cut off, under ${policy}`, async (t) => {
    const server = await startCommand(t, ['--pub', '0', '--sub', '0', `--sub=-?slow-subscriber=${policy}`, '--stall-timeout', '0', '--shutdown-timeout', '20s', ...SMALL])
    server.child.stdout.pause()
    const subscriber = await server.subscribe()
    const published = server.publish(FLOOD)
    await subscriber.take(policy === 'wait' ? 65_536 : FLOOD.length)
    server.child.stdout.resume()
    await published
    await until(() => subscriber.length === FLOOD.length)
    server.child.kill()
    t.equal(await server.exited, policy === 'disconnect' ? 1 : 0, 'only a gap that was chosen is no failure')

    const skipped = (await server.logged(/^stopped/)).drops.skipped?.bytes ?? 0
    t.equal(skipped > 0, policy !== 'wait')
    t.equal(server.stdout.length + skipped, FLOOD.length)
    t.equal(skipped % 100, 0)
  })
}
