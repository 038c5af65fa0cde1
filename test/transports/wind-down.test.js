// What is on its way in at a shutdown.
import { connect, numberedLines, Reader, until, write } from '../helpers/clients.js'
import { stopClock } from '../helpers/clock.js'
import { startCommand } from '../helpers/command.js'
import { droppedBytes, openUdp, splitLines } from '../helpers/far-ends.js'
import { startServer } from '../helpers/server.js'
import { WITH_STOPPED_CLOCK } from '../helpers/suspension.js'
import t from '../helpers/tap.js'

const start = (t, ...args) => startCommand(t, ['--sub', '0', '--shutdown-timeout', '20s', ...args], { command: WITH_STOPPED_CLOCK })
const sorted = (bytes) => splitLines(bytes).sort().join('')

/** Whatever `send` sends is still with the kernel when the server sees the signal. */
async function terminateAfter ({ child }, send) {
  child.kill('SIGSTOP')
  try {
    await send()
    child.kill('SIGTERM')
  } finally {
    child.kill('SIGCONT')
  }
}

t.test('clients that are still in the accept queue are read', async (t) => {
  const server = await start(t, '--pub', '0')
  const subscriber = await server.subscribe()
  const lines = numberedLines(20)
  await terminateAfter(server, async () => {
    for (const line of splitLines(lines)) await write((await connect(t, server.pub[0])).resume(), line)
  })
  t.equal(sorted(await subscriber.closed), sorted(lines))
  t.equal(await server.exited, 0)
})

t.test('datagrams that have yet to be read are delivered', async (t) => {
  const server = await start(t, '--pub', 'udp://:0')
  const [subscriber, sender] = [await server.subscribe(), await openUdp(t)]
  const lines = numberedLines(200, 10)
  await terminateAfter(server, async () => {
    for (const line of splitLines(lines)) await sender.send(server.pub[0], line)
  })
  t.equal(String(await subscriber.closed), String(lines))
  t.equal(await server.exited, 0)
})

t.test('publishers that are paused are read to their end, however long the reader takes within --shutdown-timeout', async (t) => {
  const { server, pub, join, stats } = await startServer(t, { maxLag: '1MiB', maxLine: '1KiB', shutdownTimeout: '1h', stallTimeout: 0 })
  const socket = await join()
  const clock = stopClock(t)
  const files = Array.from({ length: 20 }, (_, index) => numberedLines(1500, 1000, index * 1500))
  for (const file of files) (await connect(t, pub[0])).resume().end(file)
  await until(() => stats().opened.publisher === files.length)

  const closing = server.close()
  // A minute is far longer than a publisher that is not paused is given.
  await until(() => stats().backlogBytes > 2 ** 18 && stats().pausedPublishers === stats().publishers)
  await clock.pass(60_000)
  const received = await new Reader(socket).closed
  await closing
  t.equal(received.length, 20 * 1500 * 1000)
  t.ok(sorted(received) === sorted(Buffer.concat(files)))
})

t.test('at shutdown a publisher is half-closed and read on, and its fragment is dropped', async (t) => {
  const { server, pub, subscribe, feed, stats } = await startServer(t, { shutdownTimeout: '10s' })
  stopClock(t)
  const subscriber = await subscribe()
  const publisher = await connect(t, pub[0], { allowHalfOpen: true })
  await feed(publisher, 'before\n')
  publisher.resume().on('end', () => publisher.end('on its way\nfrag'))
  await server.close()
  t.equal(String(await subscriber.closed), 'before\non its way\n')
  t.strictSame(droppedBytes(stats()), { 'unfinished-line': 4 })
})

t.test('at shutdown what the kernel holds for a paused publisher is read too', async (t) => {
  const { server, pub, stats } = await startServer(t, { minSubscribers: 1 })
  stopClock(t)
  const lines = numberedLines(5000)
  const publisher = await connect(t, pub[0])
  publisher.resume().write(lines)
  await until(() => stats().pausedPublishers === 1)
  await server.close()
  t.equal(stats().bytesPublished, lines.length)
})

t.test('a publisher that never stops does not hold the shutdown up, and its cut is counted and logged', async (t) => {
  const { server, pub, feed, stats, warnings } = await startServer(t)
  const clock = stopClock(t)
  const publisher = await connect(t, pub[0], { allowHalfOpen: true })
  await feed(publisher, 'line\n')
  const closing = server.close()
  // Time passes only after a line has been read, so that a busy machine cannot make it seem quiet.
  await until(async () => {
    const before = stats().bytesIn
    publisher.write('line\n')
    await until(() => stats().bytesIn > before || stats().publishers === 0)
    await clock.pass(100)
    return stats().publishers === 0
  })
  await closing
  t.equal(stats().closes['shutdown-timeout'], 1)
  t.ok(warnings().some(({ msg }) => msg.includes('it was still sending')))
})
