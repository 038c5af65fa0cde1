import { Socket } from 'node:dgram'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { parseAddress } from '../../lib/options/address.js'
import { numberedLines, Reader, until } from '../helpers/clients.js'
import { startCommand } from '../helpers/command.js'
import { droppedBytes, openUdp, splitLines } from '../helpers/far-ends.js'
import { startServer } from '../helpers/server.js'
import { makeFolder } from '../helpers/folder.js'
import t from '../helpers/tap.js'

const LINUX_ONLY = { skip: process.platform !== 'linux' && 'needs Linux' }
const SMALL = { maxLag: '1MiB', maxLine: '64KiB' }

/** Sends 16 MB, no faster than it is read, so that the kernel drops none. */
async function flood (sender, { pub, stats }) {
  const lines = numberedLines(160_000)
  for (let sent = 0; sent < lines.length; sent += 50_000) {
    await sender.send(pub[0], lines.subarray(sent, sent + 50_000))
    while (stats().bytesIn <= sent) await new Promise(setImmediate)
  }
  return lines
}

/** Makes a method of every UDP socket fail, as it does when the network is down. */
function breakNetwork (t, method, fail) {
  const original = Socket.prototype[method]
  const mend = () => { Socket.prototype[method] = original }
  Socket.prototype[method] = function (...args) {
    process.nextTick(() => fail.call(this, Object.assign(new Error('ENETUNREACH'), { code: 'ENETUNREACH' }), args))
  }
  t.teardown(mend)
  return mend
}

t.test('the end of a datagram ends a line', async (t) => {
  const server = await startServer(t, { pub: 'udp://:0', maxLine: 10 })
  const subscriber = await server.subscribe()
  const sender = await openUdp(t)
  for (const datagram of ['bare', 'crlf\r\n', '', 'two\nlines', 'this one is too long', '\n', 'end']) await sender.send(server.pub[0], datagram)
  t.equal(await subscriber.upTo('end\n'), 'bare\ncrlf\r\ntwo\nlines\n\nend\n')
  t.strictSame(droppedBytes(server.stats()), { 'line-too-long': 21 })
})

t.test('a datagram from outside --pub-allow is counted', LINUX_ONLY, async (t) => {
  const server = await startServer(t, { pub: 'udp://:0', pubAllow: '127.0.0.2/32' })
  await (await openUdp(t)).send(server.pub[0], 'no')
  await until(() => server.warnings()[0])
  t.strictSame(droppedBytes(server.stats()), { 'not-allowed': 2 })
})

t.test('a splitter that throws costs one datagram', async (t) => {
  const splitter = join(makeFolder(t), 'picky.mjs')
  writeFileSync(splitter, 'export default () => (block, deliver) => { if (block.includes("bad")) throw new Error("no"); deliver(block) }')
  const server = await startServer(t, { pub: 'udp://:0', splitter })
  const subscriber = await server.subscribe()
  const sender = await openUdp(t)
  for (const datagram of ['bad', 'good']) await sender.send(server.pub[0], datagram)
  t.equal(await subscriber.upTo('\n'), 'good\n')
})

t.test('datagrams are overrun while --min-subscribers is not met', async (t) => {
  const server = await startServer(t, { pub: 'udp://:0', minSubscribers: 1 })
  const sender = await openUdp(t)
  await sender.send(server.pub[0], 'early')
  await until(() => server.stats().drops.overrun.bytes === 6)
  const subscriber = await server.subscribe()
  await sender.send(server.pub[0], 'late')
  t.equal(await subscriber.upTo('\n'), 'late\n')
})

for (const [slowSubscriber, reason] of [['wait', 'overrun'], ['skip', 'skipped'], ['disconnect', 'undelivered']]) {
  t.test(`what a slow ${slowSubscriber} subscriber misses of a UDP feed is counted as ${reason}`, async (t) => {
    const server = await startServer(t, { ...SMALL, pub: 'udp://:0', slowSubscriber })
    const slow = await server.join()
    const lines = await flood(await openUdp(t), server)
    const dropped = droppedBytes(server.stats())
    t.ok(dropped[reason] > 0)
    t.equal('overrun' in dropped, reason === 'overrun')
    t.equal(server.stats().closes['max-lag'], Number(slowSubscriber === 'disconnect'))
    if (slowSubscriber === 'disconnect') return

    const received = await new Reader(slow).take(lines.length - dropped[reason])
    t.equal(received.length + dropped[reason], lines.length)
    t.ok(splitLines(received).every((line) => line.length === 100))
  })
}

t.test('datagrams that the kernel drops are counted and logged', LINUX_ONLY, async (t) => {
  const server = await startCommand(t, ['--pub', 'udp://:0', '--sub', '0', '--http', '0'])
  const sender = await openUdp(t)
  server.child.kill('SIGSTOP')
  for (let sent = 0; sent < 400; sent++) await sender.send(server.pub[0], Buffer.alloc(50_000, '\n'))
  server.child.kill('SIGCONT')

  await server.logged(/the kernel has dropped \d+ datagrams/)
  const stats = await until(async () => {
    const stats = await (await fetch(`${server.http}/stats`)).json()
    return stats.bytesIn / 50_000 + stats.drops.overrun.count >= 400 && stats
  })
  t.equal(stats.bytesIn / 50_000 + stats.drops.overrun.count, 400)
})

t.test('so are those that it drops just before the address closes', LINUX_ONLY, async (t) => {
  const server = await startServer(t, { pub: 'udp://:0' })
  const sender = await openUdp(t)
  await Promise.all(Array.from({ length: 400 }, () => sender.send(server.pub[0], Buffer.alloc(50_000, 'x'))))
  await server.server.close()
  t.ok(server.stats().drops.overrun.count > 0)
})

for (const flush of ['turn', 'each']) {
  t.test(`each line goes out as a datagram, and one that is too long is counted, with --flush ${flush}`, async (t) => {
    const receiver = await openUdp(t)
    const server = await startServer(t, { to: receiver.url.replace('127.0.0.1', 'localhost'), flush, splitter: 'naive' })
    const lines = splitLines(numberedLines(100))
    await server.publish(`crlf\r\n${'x'.repeat(70_000)}\n${lines.join('')}`)
    t.strictSame(await receiver.take(101), ['crlf\r\n', ...lines])
    t.strictSame(droppedBytes(server.stats()), { 'datagram-failed': 70_001 })
    await server.server.close()
    t.equal(server.stats().bytesOut, 6 + 10_000, 'and is not counted as sent')
    t.notOk(server.warnings().some(({ msg }) => /redialling/.test(msg)), 'a shutdown is no lost link')
  })
}

t.test('IPv6 works in both directions', async (t) => {
  const peer = await openUdp(t, '::1').catch(() => null)
  if (!peer) return t.pass('no IPv6', { skip: true })
  const server = await startServer(t, { pub: 'udp://[::1]:0', to: peer.url })
  await peer.send(server.pub[0], 'six')
  t.strictSame(await peer.take(1), ['six\n'])
})

t.test('our own broadcast is neither refused as a loop nor read back', LINUX_ONLY, async (t) => {
  const finder = await startServer(t, { pub: 'udp://127.255.255.255:0' })
  const broadcast = finder.pub[0]
  const sender = await startServer(t, { to: broadcast })
  const heard = await finder.subscribe()
  await sender.publish('to all\n')
  t.equal(await heard.upTo('\n'), 'to all\n')
  await finder.server.close()

  const server = await startServer(t, { pub: [0, broadcast], to: broadcast })
  const subscriber = await server.subscribe()
  await server.publish('own\n')
  await until(() => server.stats().bytesOut === 8)
  await sender.publish('other\n')
  t.equal(await subscriber.upTo('other\n'), 'own\nother\n')
  t.equal(parseAddress(server.pub[1]).host, '127.255.255.255')
})

for (const policy of ['wait', 'disconnect', 'skip']) {
  t.test(`a UDP sink with no route is down, under ${policy}`, async (t) => {
    const receiver = await openUdp(t)
    const mend = breakNetwork(t, 'connect', function (error) { this.emit('error', error) })
    const server = await startServer(t, { maxLag: '4KiB', maxLine: 100, to: `${receiver.url}?slow-subscriber=${policy}` })
    const lines = numberedLines(100)
    const published = server.publish(lines)
    await until(() => server.stats().links[0].cause)
    await (policy === 'skip' ? published : until(() => server.stats().pausedPublishers === 1))
    t.match(server.stats().links[0], { connects: 0, cause: 'ENETUNREACH' })

    mend()
    const skipped = server.stats().drops.skipped.bytes
    t.equal(skipped > 0, policy === 'skip')
    t.strictSame(await receiver.take(100 - skipped / 100), splitLines(lines.subarray(skipped)))
  })
}

t.test('a send that fails is counted, and the sink recovers', async (t) => {
  const receiver = await openUdp(t)
  const server = await startServer(t, { to: receiver.url })
  const mend = breakNetwork(t, 'send', (error, args) => args.at(-1)(error))
  await server.publish('lost\n')
  await until(() => server.stats().drops.undelivered.bytes === 5)
  mend()
  await server.publish('sent\n')
  t.strictSame(await receiver.take(1), ['sent\n'])
})

t.test('shutdown stops a UDP sink in the middle of its backlog, and the counters add up', async (t) => {
  const receiver = await openUdp(t)
  const server = await startServer(t, { to: receiver.url, shutdownTimeout: 1 })
  await until(() => server.stats().links[0].connected)
  await server.server.publish(Buffer.alloc(1_000_000, '\n'))
  await server.server.close()
  t.equal(server.stats().bytesOut + droppedBytes(server.stats()).undelivered, 1_000_000)
})
