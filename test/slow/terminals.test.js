import { execFileSync } from 'node:child_process'
import { closeSync, constants, cpSync, mkdirSync, openSync, readdirSync, readFileSync, symlinkSync, writeSync } from 'node:fs'
import { writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import t from 'tap'
import { numberedLines, until } from '../helpers/clients.js'
import { ROOT, runCommand, startCommand } from '../helpers/command.js'
import { faultsIn, sealedLine } from '../helpers/far-ends.js'
import { makeFolder } from '../helpers/folder.js'
import { plugIn } from '../helpers/pty.js'
import { NEEDS_PROC } from '../helpers/suspension.js'
import { needs } from '../helpers/tools.js'

const [CTRL_D, CTRL_Q, CTRL_S] = ['\x04', '\x11', '\x13']

async function openTerminal (t) {
  const path = join(makeFolder(t), 'tty')
  const terminal = await plugIn(t, path)
  const open = (more) => {
    const fd = openSync(path, constants.O_RDWR | constants.O_NOCTTY | more)
    t.teardown(() => closeSync(fd))
    return fd
  }
  const probe = open(constants.O_NONBLOCK)
  function isStopped () {
    try {
      return writeSync(probe, '.') === 0
    } catch (error) {
      return error.code === 'EAGAIN'
    }
  }
  return { ...terminal, fd: open(0), stop: () => terminal.send(CTRL_S) && until(isStopped) }
}

t.jobs = 4

t.test('a serial device that is unplugged in full flow comes back each time, in both directions', needs('socat'), async (t) => {
  const path = join(makeFolder(t), 'tty')
  const server = await startCommand(t, ['--pub', '0', '--sub', '0', '--from', `serial:${path}`, '--to', `serial:${path}?match=^order&max-age=0`])
  const subscriber = await server.subscribe()
  for (let round = 0; round < 4; round++) {
    await server.publish(`order ${round}\n`)
    const device = await plugIn(t, path)
    t.equal(await device.received.upTo('\n'), `order ${round}\n`)
    await server.logged(/^--from \S+ connected/, round + 1)
    const before = subscriber.length
    device.send(Array.from({ length: 20_000 }, (_, number) => sealedLine(`round${round}`, number)).join(''))
    await subscriber.take(before + 10_000)
    await device.unplug()
    await server.logged(/^--from \S+ lost/, round + 1)
  }
  server.child.kill()
  t.equal(await server.exited, 0)
  t.strictSame(faultsIn(String(await subscriber.closed).replace(/^order \d\n/gm, '')), [])
})

t.test('a serial device that takes nothing is still read', needs('socat'), async (t) => {
  const path = join(makeFolder(t), 'tty')
  const device = await plugIn(t, path, { isDeaf: true })
  const server = await startCommand(t, ['--pub', '0', '--sub', 'tcp://:0?match=^heard', '--from', `serial:${path}`, '--to', `serial:${path}?max-age=0`])
  const subscriber = await server.subscribe()
  await server.logged(/^--from \S+ connected/)
  await server.publish(numberedLines(5000))
  for (let number = 0; number < 200; number++) {
    device.send(`heard ${number}\n`)
    await subscriber.upTo(`heard ${number}\n`)
  }
  server.child.kill()
  await server.exited
  t.ok((await server.logged(/^stopped/)).drops.undelivered.bytes > 0)
})

t.test('without its package, serial: says what to install', async (t) => {
  const folder = makeFolder(t)
  for (const name of ['bin', 'lib', 'package.json']) cpSync(join(ROOT, name), join(folder, name), { recursive: true })
  mkdirSync(join(folder, 'node_modules'))
  for (const name of readdirSync(join(ROOT, 'node_modules')).filter((name) => name !== '@serialport')) {
    symlinkSync(join(ROOT, 'node_modules', name), join(folder, 'node_modules', name))
  }
  for (const args of [[], ['--check']]) {
    const result = await runCommand(t, ['--from', 'serial:./tty', '--sub', '0', ...args], { cwd: folder, command: [process.execPath, 'bin/pubsub'] })
    t.match(result, { code: 1, stderr: /^pubsub: --from serial:\S+ needs the package @serialport\/bindings-cpp; install/m })
  }
})

for (const others of [[], ['--pub', '0']]) {
  t.test(`a terminal that is hung up is logged, and its half line is dropped, with ${others.length / 2} other sources`, needs('socat'), async (t) => {
    const terminal = await openTerminal(t)
    const server = await startCommand(t, ['--pub', '-', '--sub', '-', ...others], { stdio: [terminal.fd, 'pipe', 'pipe'] })
    // Ctrl-D in mid-line hands over what has been typed.
    terminal.send(`whole\nhalf${CTRL_D}`)
    await server.stdout.upTo('whole\n')
    await terminal.received.upTo('half')
    await terminal.unplug()
    await until(() => /cannot read standard input/.test(server.stderr.text))
    if (others.length > 0) server.child.kill()
    t.equal(await server.exited, others.length > 0 ? 0 : 1)
    t.equal(server.stdout.text, 'whole\n')
  })
}

t.test('Ctrl-D is a clean end', needs('socat'), async (t) => {
  const terminal = await openTerminal(t)
  const server = await startCommand(t, ['--pub', '-', '--sub', '-'], { stdio: [terminal.fd, 'pipe', 'pipe'] })
  terminal.send(`last${CTRL_D}${CTRL_D}`)
  t.equal(await server.exited, 0)
  t.equal(server.stdout.text, 'last\n')
})

t.test('a terminal on standard output that is stopped holds nobody up, and misses nothing', needs('socat'), async (t) => {
  const terminal = await openTerminal(t)
  const server = await startCommand(t, ['--pub', '0', '--sub', '0', '--sub', '-'], { stdio: ['pipe', terminal.fd, 'pipe'] })
  const subscriber = await server.subscribe()
  await terminal.stop()
  await server.publish('one\n')
  await server.publish('two\n')
  await subscriber.upTo('two\n')
  terminal.send(CTRL_Q)
  t.match(await terminal.received.upTo('two\r\n'), /^\.*one\r\ntwo\r\n$/)
})

/** Bit 14 of the mask is signal 15. */
const catchesSigterm = ({ pid }) => parseInt(/^SigCgt:.*(\w{4})$/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1], 16) & 2 ** 14

for (const [when, timeout, sign] of [['during the shutdown', '1h', /closed: shutdown/], ['after it', '1ms', /^stopped/]]) {
  t.test(`a second signal ends the process though its terminal is stopped, ${when}`, { ...NEEDS_PROC, ...needs('socat') }, async (t) => {
    const terminal = await openTerminal(t)
    const args = ['--pub', '0', '--sub', '0', '--sub', '-', '--shutdown-timeout', timeout]
    const server = await startCommand(t, args, { stdio: ['pipe', terminal.fd, 'pipe'] })
    const subscriber = await server.subscribe()
    await terminal.stop()
    await server.publish('stuck\n')
    await subscriber.upTo('stuck\n')
    server.child.kill()
    await server.logged(sign)
    // It gives up its handlers as it begins to exit, which is a second after it has stopped.
    if (when === 'after it') await until(() => !catchesSigterm(server.child))
    server.child.kill()
    t.equal(await server.exited, 'SIGTERM')
  })
}

t.test('a config file that is a FIFO is not waited for at SIGHUP', async (t) => {
  const path = join(makeFolder(t), 'config.json')
  execFileSync('mkfifo', [path])
  const [server] = await Promise.all([startCommand(t, ['--config', path]), writeFile(path, '{ "pub": 0, "sub": 0 }')])
  server.child.kill('SIGHUP')
  await server.logged(/^cannot reload: --config \S+ is a pipe/)
  server.child.kill()
  t.equal(await server.exited, 0)
})
