import { symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { resolveOptions } from '../../lib/options/resolve.js'
import { numberedLines, until } from '../helpers/clients.js'
import { droppedBytes } from '../helpers/far-ends.js'
import { makeFolder } from '../helpers/folder.js'
import { plugIn } from '../helpers/pty.js'
import { startServer } from '../helpers/server.js'
import { needs } from '../helpers/tools.js'

const connected = (server, connects = 1) => until(() => server.stats().links.every((link) => link.connected && link.connects >= connects))

async function setUp (t) {
  const path = join(makeFolder(t), 'tty')
  return { path, url: `serial:${path}`, device: await plugIn(t, path) }
}

t.jobs = 4

t.test('a device is read byte for byte, and hears only its greeting', needs('socat'), async (t) => {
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
  const server = await startServer(t, { from: url, to: `${url}?exclude=^heard&greeting=hi`, sub: 'tcp://:0?match=^heard' })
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
  symlinkSync(path, `${path}.alias`)
  const server = await startServer(t, { from: [`${url}.txt`, `${url}.alias`] })
  await until(() => server.stats().links.every(({ cause }) => cause))
  t.match(server.stats().links, [{ cause: /not a serial port/ }, { cause: /another program has locked it/ }])
  await holder.server.close()
  await until(() => server.stats().links[1].connected, 'the lock to be freed')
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
