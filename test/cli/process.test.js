import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { closed, connect, numberedLines, Reader, until, write } from '../helpers/clients.js'
import { BIN, ROOT, runCommand, spawnCommand, startCommand } from '../helpers/command.js'
import { startServer } from '../helpers/server.js'
import { NEEDS_PROC, suspend, WITH_STOPPED_CLOCK } from '../helpers/suspension.js'
import t from '../helpers/tap.js'
import { needs, NEEDS_SCRIPT } from '../helpers/tools.js'

const FREE_PORTS = ['--pub', '0', '--sub', '0']

t.jobs = 2

t.test('one log line gives the real ports, and standard output stays empty', async (t) => {
  const { child, logged, logs, stdout, exited } = spawnCommand(t, FREE_PORTS, { env: { PUBSUB_PORT: 'tcp://10.0.0.1:7000' } })
  const url = /^tcp:\/\/127\.0\.0\.1:[1-9]\d+$/
  t.match(await logged(/^listening$/), { pid: child.pid, pub: [url], sub: [url], hint: /--host 0\.0\.0\.0/ })
  child.kill('SIGINT')
  t.same([await exited, logs().map(({ msg }) => msg), stdout.text], [0, ['listening', 'stopped'], ''])
})

t.test('--version and --help print to standard output', async (t) => {
  const { version } = JSON.parse(readFileSync(join(ROOT, 'package.json')))
  t.same(await runCommand(t, ['--version']), { code: 0, stdout: `${version}\n`, stderr: '' })
  t.match(await runCommand(t, ['-h']), { code: 0, stdout: /^Usage: pubsub/ })
})

t.test('a failure is one line and an exit code', async (t) => {
  const { pub } = await startServer(t)
  const cwd = t.testdir({ 'broken.json': '{"pub": 1,,}', 'typo.json': '{"max-lagg": 1}', 'empty.mjs': '' })
  const failures = [
    [['--max-lagg', '1'], 2, /Unknown argument: max-lagg/],
    [['--pub', '7', '--sub', '7'], 2, /name the same place/],
    [['--config', 'broken.json'], 2, /broken\.json is not valid JSON/],
    [['--config', 'typo.json'], 2, /"max-lagg" in typo\.json is not an option/],
    [['--sub', '0', '--pub', pub[0]], 1, /the address is in use/],
    [[...FREE_PORTS, '--splitter', './absent.js'], 1, /absent\.js: there is no such file/],
    [[...FREE_PORTS, '--splitter', './empty.mjs'], 1, /default export must be a function/]
  ]
  for (const [args, code, message] of failures) {
    const result = await runCommand(t, args, { cwd })
    t.match(result, { code, stderr: message })
    t.match(result.stderr, /^pubsub: [^\n]+\n$/)
  }
})

t.test('out of descriptors, those connected carry on, and it accepts again afterwards', needs('sh'), async (t) => {
  const command = ['sh', '-c', 'ulimit -n 64 && exec "$@"', 'sh', process.execPath, BIN]
  const { pub, sub, subscribe, logged } = await startCommand(t, FREE_PORTS, { command })
  const subscriber = await subscribe()
  const publisher = await connect(t, pub[0])
  await logged(/^publisher \S+ connected/)

  const crowd = await Promise.all(Array.from({ length: 100 }, () => connect(t, sub[0]).catch(() => null)))
  await until(() => crowd.filter((socket) => !socket || socket.resume().destroyed).length >= 36)
  await write(publisher, 'during\n')
  await subscriber.upTo('during\n')

  for (const socket of crowd) if (socket && !socket.destroyed) socket.resetAndDestroy()
  await logged(/closed: reset/, 10)
  await closed((await connect(t, pub[0])).resume().end('after\n'))
  t.equal(await subscriber.upTo('after\n'), 'during\nafter\n')
})

t.test('lines keep flowing when the reader of the log stops or goes away, and the server still exits', async (t) => {
  for (const [stopReading, rounds] of [['pause', 30], ['destroy', 1]]) {
    const { child, pub, subscribe, publish } = await startCommand(t)
    const subscriber = await subscribe()
    child.stderr[stopReading]()
    // Two debug lines each: more than a pipe holds. One that is closed fails at the first.
    for (let round = 0; round < rounds; round++) {
      await Promise.all(Array.from({ length: 50 }, async () => closed((await connect({ teardown () {} }, pub[0])).resume().end())))
    }
    await publish('still here\n')
    t.equal(await subscriber.upTo('\n'), 'still here\n')
    child.kill()
    await until(() => child.exitCode !== null)
    t.equal(child.exitCode, 0)
  }
})

t.test('on a terminal the log is plain text', NEEDS_SCRIPT, async (t) => {
  const command = `echo line | ${process.execPath} ${BIN} --pub - --sub -`
  const { stdout } = await runCommand(t, ['-qec', command, '/dev/null'], { command: ['script'], env: { NO_COLOR: '1' } })
  t.match(stdout, /^\[\d\d:\d\d:\d\d\] INFO: listening/m)
  t.match(stdout, /^line\r$/m)
})

t.test('at SIGTERM', async (t) => {
  const file = numberedLines(16_000, 1000)

  t.test('a healthy subscriber gets its backlog and a clean end though it types, and a frozen one is cut off', NEEDS_PROC, async (t) => {
    const { child, pub, join, subscribe, publish, logged, logs, exited } = await startCommand(t, [...FREE_PORTS, '--shutdown-timeout', '3s'], { command: WITH_STOPPED_CLOCK })
    ;(await connect(t, pub[0])).resume()
    await join()
    const lagging = await join()
    const pacesetter = await subscribe()
    await publish(file)
    await pacesetter.take(file.length)

    child.kill('SIGTERM')
    await logged(/^publisher \S+ closed: shutdown/)
    const reader = new Reader(lagging)
    lagging.on('data', () => lagging.write('typing\n'))
    t.ok((await reader.closed).equals(file))
    await logged(/^subscriber \S+ closed: shutdown/, 2)
    await suspend({ child })
    t.same([reader.error, await exited], [undefined, 0])
    t.match(logs().slice(-2), [{ reason: 'shutdown-timeout', msg: /behind at --shutdown-timeout 3s/ }, { msg: 'stopped' }])
  })

  t.test('a second signal exits at once', async (t) => {
    // On a running clock it would soon let go of the subscriber that stays open, and exit by itself.
    const { child, join, logged, exited } = await startCommand(t, [...FREE_PORTS, '--shutdown-timeout', '1h'], { command: WITH_STOPPED_CLOCK })
    await join(undefined, { allowHalfOpen: true })
    await join().then((socket) => socket.resume())
    child.kill('SIGINT')
    await logged(/closed: shutdown/)
    child.kill('SIGINT')
    t.equal(await exited, 130)
  })
})
