// What is on its way in at SIGTERM.
import t from 'tap'
import { connect, numberedLines, Reader, until, write } from '../helpers/clients.js'
import { startCommand, WITHOUT_COVERAGE } from '../helpers/command.js'
import { openUdp, splitLines } from '../helpers/far-ends.js'

const start = (t, ...args) => startCommand(t, ['--sub', '0', '--shutdown-timeout', '20s', ...args], { command: WITHOUT_COVERAGE })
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

t.jobs = 3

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
  const server = await start(t, '--pub', '0', '--http', '0', '--max-lag', '1MiB', '--max-line', '1KiB')
  const socket = await server.join()
  const files = Array.from({ length: 20 }, (_, index) => numberedLines(1500, 1000, index * 1500))
  for (const file of files) (await connect(t, server.pub[0])).resume().end(file)
  await until(async () => (await (await fetch(`${server.http}/stats`)).json()).pausedPublishers >= files.length / 2)

  server.child.kill('SIGTERM')
  // It takes over two seconds, which is longer than a publisher that is not paused is given.
  const reader = new Reader(socket)
  socket.on('data', () => setTimeout(() => socket.resume(), 4) && socket.pause())
  const received = await reader.closed
  t.equal(received.length, 20 * 1500 * 1000)
  t.ok(sorted(received) === sorted(Buffer.concat(files)))
  t.equal(await server.exited, 0)
})
