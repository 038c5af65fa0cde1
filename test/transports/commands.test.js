import { spawn } from 'node:child_process'
import { appendFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { until } from '../helpers/clients.js'
import { startCommand } from '../helpers/command.js'
import { openUdp, splitLines, startFarEnd } from '../helpers/far-ends.js'
import { FEEDS } from '../helpers/feeds.js'
import { makeFolder } from '../helpers/folder.js'
import t from '../helpers/tap.js'

async function assertStopsCleanly (t, server) {
  server.child.kill()
  t.equal(await server.exited, 0)
}

t.jobs = 2

t.test('share an aircraft receiver', async (t) => {
  const receiver = await startFarEnd(t)
  const server = await startCommand(t, ['--from', `${receiver.host}:${receiver.port}`, '--sub', '0'])
  t.strictSame(server.pub, [])
  const subscribers = [await server.subscribe(), await server.subscribe()]
  ;(await receiver.accept()).write(FEEDS.adsb)
  for (const subscriber of subscribers) t.ok((await subscriber.take(FEEDS.adsb.length)).equals(FEEDS.adsb))
  await assertStopsCleanly(t, server)
})

t.test('a boat\'s instruments', async (t) => {
  const { host, port } = await startFarEnd(t, { isDown: true })
  const [instruments, shore] = [await openUdp(t), await openUdp(t)]
  const server = await startCommand(t, ['--pub', `udp://${host}:${port}`, '--sub', `${host}:${port}`, '--to', shore.url])
  const plotter = await server.subscribe()
  const sentences = splitLines(FEEDS.nmea)
  for (const [index, sentence] of sentences.entries()) {
    await instruments.send(server.pub[0], sentence)
    if (index % 50 === 0) await shore.take(index)
  }
  t.ok((await plotter.take(FEEDS.nmea.length)).equals(FEEDS.nmea))
  t.strictSame(await shore.take(sentences.length), sentences)
  await assertStopsCleanly(t, server)
})

t.test('a log that anyone can join', async (t) => {
  const log = join(makeFolder(t), 'app.log')
  const written = Buffer.concat([FEEDS.ndjson, FEEDS.ndjson])
  writeFileSync(log, written)
  const tail = spawn('tail', ['-n', '+1', '-F', log])
  t.teardown(() => tail.kill())
  const server = await startCommand(t, ['--pub', '-', '--sub', '0', '--replay', '100', '--http', '0'], { stdio: [tail.stdout, 'pipe', 'pipe'] })
  await until(async () => (await (await fetch(`${server.http}/stats`)).json()).bytesPublished === written.length)

  const subscriber = await server.subscribe()
  appendFileSync(log, 'live\n')
  t.equal(await subscriber.upTo('live\n'), `${splitLines(written).slice(-100).join('')}live\n`)
  await assertStopsCleanly(t, server)
})

t.test('tee metrics to two stores', async (t) => {
  const stores = [await startFarEnd(t), await startFarEnd(t, { isDown: true })]
  const server = await startCommand(t, ['--pub', '0', ...stores.flatMap(({ host, port }) => ['--to', `${host}:${port}`])])
  t.strictSame(server.sub, [])
  const metrics = 'web.requests 12 1714557600\nweb.errors 0 1714557600\n'
  await server.publish(metrics)
  t.equal(await (await stores[0].read()).upTo(metrics), metrics)
  await stores[1].up()
  t.equal(await (await stores[1].read()).upTo(metrics), metrics)
  await assertStopsCleanly(t, server)
})

t.test('a second port with a part of the feed', async (t) => {
  const server = await startCommand(t, ['--pub', '0', '--sub', '0', '--sub', 'tcp://:0?match=^MSG,3', '--shutdown-timeout', '20s'])
  const [whole, part] = [await server.subscribe(), await server.subscribe(server.sub[1])]
  await server.publish(FEEDS.adsb)
  await assertStopsCleanly(t, server)
  t.ok((await whole.closed).equals(FEEDS.adsb))
  t.strictSame(splitLines(await part.closed), splitLines(FEEDS.adsb).filter((line) => line.startsWith('MSG,3')))
})
