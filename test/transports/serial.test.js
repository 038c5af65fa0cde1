import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { resolveOptions } from '../../lib/options/resolve.js'
import { numberedLines, until } from '../helpers/clients.js'
import { spawnCommand } from '../helpers/command.js'
import { droppedBytes, splitLines } from '../helpers/far-ends.js'
import { makeFolder } from '../helpers/folder.js'
import { plugIn } from '../helpers/pty.js'
import { startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'
import { needs } from '../helpers/tools.js'

const connected = (server, connects = 1) => until(() => server.stats().links.every((link) => link.connected && link.connects >= connects))

async function setUp (t) {
  const path = join(makeFolder(t), 'tty')
  return { path, url: `serial:${path}`, device: await plugIn(t, path) }
}

t.jobs = 4

t.test('a device that is only read hears its greeting, and no echo of any byte', needs('socat'), async (t) => {
  const { url, device } = await setUp(t)
  const server = await startServer(t, { from: `${url}?baud=38400&greeting=hello%0D%0A` })
  const subscriber = await server.subscribe()
  await device.received.upTo('\n')
  const bytes = Buffer.from([...Array(256).keys(), 0x0d, 0x0a])
  device.send(bytes)
  t.strictSame(await subscriber.take(bytes.length), bytes)
  await server.server.close()
  await device.unplug()
  t.equal(String(await device.received.closed), 'hello\r\n')
})

t.test('one device is both a source and a sink, and is read while a write waits', needs('socat'), async (t) => {
  const { url, device } = await setUp(t)
  const server = await startServer(t, { from: url, to: `${url}?exclude=^heard&greeting=hi&max-age=0`, sub: 'tcp://:0?match=^heard' })
  const subscriber = await server.subscribe()
  await connected(server)
  const flood = numberedLines(3000)
  device.send('heard 0\n')
  await subscriber.upTo('heard 0\n')
  const publishing = server.publish(flood)
  for (let number = 1; number < 20; number++) {
    device.send(`heard ${number}\n`)
    await subscriber.upTo(`heard ${number}\n`)
  }
  await publishing
  t.equal(String(await device.received.take(flood.length + 3)), `hi\n${flood}`)
})

for (const [setting, expected] of [['', 'one\ntwo\n'], ['?unfinished-line=keep', 'one\nhalf\ntwo\n']]) {
  t.test(`an unplug never joins two lines, with "${setting}"`, needs('socat'), async (t) => {
    const { path, url, device } = await setUp(t)
    const server = await startServer(t, { from: url + setting })
    const subscriber = await server.subscribe()
    await connected(server)
    device.send('one\nhalf')
    await until(() => server.stats().bytesIn === 8)
    await device.unplug()
    const again = await plugIn(t, path)
    await connected(server, 2)
    again.send('two\n')
    t.equal(await subscriber.upTo('two\n'), expected)
    t.strictSame(droppedBytes(server.stats()), setting ? {} : { 'unfinished-line': 4 })
  })
}

t.test('a silent device is reopened after ?idle-timeout, and greeted again', needs('socat'), async (t) => {
  const { url, device } = await setUp(t)
  const server = await startServer(t, { from: `${url}?idle-timeout=50ms&greeting=wake` })
  t.match(String(await device.received.take(10)), /^wake\nwake\n/)
  t.ok(server.stats().closes['idle-timeout'] > 0)
})

t.test('what cannot be paused for is counted', needs('socat'), async (t) => {
  const { url, device } = await setUp(t)
  const server = await startServer(t, { from: url, minSubscribers: 1 })
  await connected(server)
  device.send('early\n')
  await until(() => server.stats().drops.overrun.bytes === 6)
  t.strictSame(droppedBytes(server.stats()), { overrun: 6 })
})

t.test('two speeds for one device are refused with the options, before anything is opened', async (t) => {
  t.throws(() => resolveOptions({ from: 'serial:/dev/a', to: 'serial:/dev/a?baud=9600' }), /both 9600 and 4800 baud/)
  t.throws(() => resolveOptions({ from: ['serial:/dev/a?baud=300', 'serial:/dev/../dev/a?baud=600'] }), /both 300 and 600 baud/)
  t.doesNotThrow(() => resolveOptions({ from: 'serial:/dev/a', to: ['serial:/dev/a?baud=4800', 'serial:/dev/b?baud=9600'] }))
})

t.test('a device that will not do is named, with the cause', needs('socat'), async (t) => {
  const { path, url } = await setUp(t)
  const holder = await startServer(t, { from: url })
  await connected(holder)
  await t.rejects(startServer(t, { to: `${url}?baud=9600` }), /both 4800 and 9600 baud/)

  writeFileSync(`${path}.txt`, '')
  const server = await startServer(t, { from: `${url}.txt` })
  t.match(await until(() => server.stats().links[0].cause), /not a serial port/)

  symlinkSync(path, `${path}.alias`)
  t.throws(() => resolveOptions({ from: url, to: `${url}.alias?baud=9600` }), /both 9600 and 4800 baud/)
})

t.test('a reload changes the speed of a device, and takes one use of it away from the other', needs('socat'), async (t) => {
  const { url, device } = await setUp(t)
  const server = await startServer(t, { from: url, to: url })
  await connected(server)
  const from = `${url}?baud=9600`
  const options = { pub: 0, sub: 0, shutdownTimeout: 100, io: process.env.PUBSUB_IO, from }
  await server.server.reload({ ...options, to: `${from}&greeting=faster` })
  await device.received.upTo('faster\n')
  await server.server.reload(options)
  const subscriber = await server.subscribe()
  device.send('still here\n')
  t.equal(await subscriber.upTo('\n'), 'still here\n')
  t.match(server.stats().links, [{ role: 'from', connects: 1 }])
})

for (const [setting, line, expected = line] of [
  ['', '1020,21.5,1013.2\n'],
  ['?delimiter=cr', '1020,21.5\r\n', '1020,21.5\n'],
  ['?framing=nmea', '$GPHDT,274.07,T*03\r\n']
]) {
  t.test(`a device that is talking when it is opened gives no torn line, with "${setting}"`, needs('socat'), async (t) => {
    const { url, device } = await setUp(t)
    // Each write ends in mid-line, so whichever is read first begins there.
    const talking = setInterval(() => device.send(line.slice(3) + line.slice(0, 3)), 2)
    t.teardown(() => clearInterval(talking))
    const server = await startServer(t, { from: url + setting, replay: 10_000 })
    const subscriber = await server.subscribe()
    t.equal(String((await subscriber.take(3 * expected.length)).subarray(0, 3 * expected.length)), expected.repeat(3))
    t.equal(server.stats().drops['unfinished-line'].count, 1)
    t.match(server.warnings()[0].msg, /first line .* was talking when its port was opened/)
  })
}

for (const [name, from, to, own = 'same\n'] of [
  ['as it is', '', ''],
  ['by a link', '.link', ''],
  ['with a template', '?template={peer} {time} {line}', '.link'],
  ['with filters', '?exclude=^noise', '?exclude=^hidden', 'hidden\nnoise\nsame\n'],
  ['with a framing', '?framing=nmea', '?match=.', '$GPHDT,274.07,T*03\n']
]) {
  t.test(`a device is sent only the lines of others, ${name}`, needs('socat'), async (t) => {
    const { path, url, device } = await setUp(t)
    symlinkSync(path, `${path}.link`)
    const server = await startServer(t, { from: url + from, to: url + to })
    const subscriber = await server.subscribe()
    await connected(server)
    for (let round = 0; round < 3; round++) {
      const before = subscriber.length
      device.send(own)
      await subscriber.take(before + 1)
      await server.publish(`same\n${round}\n`)
      await subscriber.upTo(`${round}\n`)
    }
    t.equal(await device.received.upTo('2\n'), 'same\n0\nsame\n1\nsame\n2\n')
  })
}

t.test('a device that is slower than the feed skips old lines, and those are counted', needs('socat'), async (t) => {
  const { url, device } = await setUp(t)
  const server = await startServer(t, { to: url })
  await connected(server)
  // Ten seconds' worth.
  const lines = numberedLines(100, 48)
  await server.publish(lines)
  await until(() => server.stats().drops['too-old'].bytes > 0)
  await server.publish('fresh\n')
  const received = await device.received.upTo('fresh\n')
  t.ok(splitLines(received).length <= 23, 'no more than two seconds of the wire')
  t.equal(received.length - 6 + server.stats().drops['too-old'].bytes, lines.length)
})

t.test('standard input reaches a slow device whole', needs('socat'), async (t) => {
  const { url, device } = await setUp(t)
  const lines = numberedLines(30)
  const run = spawnCommand(t, ['--pub', '-', '--to', `${url}?rate=10`])
  run.child.stdin.end(lines)
  t.equal(await run.exited, 0)
  t.strictSame(await device.received.take(lines.length), lines)
})

for (const call of ['flock', 'lockf']) {
  t.test(`a port that another program holds by ${call} keeps its settings`, { ...needs('socat', 'python3', 'stty'), ...process.platform !== 'linux' && { skip: true } }, async (t) => {
    const { path, url } = await setUp(t)
    const program = `import fcntl, os, sys; fcntl.${call}(os.open(sys.argv[1], os.O_RDWR | os.O_NOCTTY), fcntl.LOCK_EX); print(flush=True); sys.stdin.read()`
    const holder = spawn('python3', ['-c', program, path])
    t.teardown(() => holder.kill())
    await once(holder.stdout, 'data')
    const settings = () => execFileSync('stty', ['-g', '-F', path], { encoding: 'utf8' })
    const before = settings()
    const server = await startServer(t, { from: url })
    t.match(await until(() => server.stats().links[0].cause), /another program has locked it/)
    t.equal(settings(), before)
    holder.stdin.end()
    await connected(server)
  })
}
