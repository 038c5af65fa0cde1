import { connect, numberedLines, Reader, until } from '../helpers/clients.js'
import { stopClock } from '../helpers/clock.js'
import { startServer } from '../helpers/server.js'
import { startHttp } from '../http/helpers.js'
import t from '../helpers/tap.js'

t.test('what paused publishers had sent is delivered, even past a frozen wait subscriber', async (t) => {
  const settings = { slowSubscriber: 'wait', maxLine: 100, maxLag: '64KiB', shutdownTimeout: 1000 }
  const { server, pub, join, subscribe, stats, heldUp } = await startHttp(t, settings)
  const file = numberedLines(160_000)
  await join()
  const healthy = await subscribe()
  const publisher = await connect(t, pub[0])
  publisher.write(file)
  await heldUp()

  // Time passes for the shutdown, but for the subscribers' deadline only once the healthy one has had everything.
  const clock = stopClock(t)
  const closing = server.close()
  await until(async () => {
    if (stats().publishers > 0) await clock.pass(100)
    return healthy.socket.closed
  })
  await clock.pass(settings.shutdownTimeout)
  await closing
  const { bytesIn, drops, closes } = stats()
  t.ok((await healthy.closed).equals(file.subarray(0, bytesIn - bytesIn % 100)))
  t.same([drops['unfinished-line'].bytes, healthy.error, closes['max-lag']], [bytesIn % 100, undefined, 0])
})

t.test('a subscriber that has everything and does not close is let go at the deadline, with nothing lost', async (t) => {
  const { server, join, publish, stats, warnings } = await startServer(t)
  const socket = await join(undefined, { allowHalfOpen: true })
  await publish('last\n')
  await server.close()
  const reader = new Reader(socket)
  t.equal(await reader.upTo('\n'), 'last\n')
  t.same([stats().closes.shutdown, warnings()], [1, []])
})

t.test('it stops accepting at once', async (t) => {
  const { server, pub, sub, join } = await startServer(t, { shutdownTimeout: 10_000 })
  const lingering = await join(undefined, { allowHalfOpen: true })
  const closing = server.close()
  await until(() => lingering.resume().readableEnded)
  for (const url of [...pub, ...sub]) await t.rejects(connect(t, url), { code: 'ECONNREFUSED' })
  lingering.end()
  await closing
})
