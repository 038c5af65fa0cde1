import { once } from 'node:events'
import { setTimeout as delay } from 'node:timers/promises'
import t from 'tap'
import { startServer } from '../helpers/server.js'

t.setTimeout(180_000)

t.test('while the feed is silent, subscribers that have closed are released, and half-closed ones are not', { timeout: 170_000 }, async (t) => {
  const { join, subscribe, publish, stats } = await startServer(t)
  const halfClosed = await subscribe()
  await once(halfClosed.socket.end(), 'finish')
  for (let leaver = 0; leaver < 20; leaver++) (await join()).destroy()

  // The kernel takes about a minute to forget a closed socket, which is past the patience of `until`.
  while (stats().subscribers > 1) await delay(250)
  t.equal(stats().closes.ended, 20)
  await publish('still here\n')
  t.equal(await halfClosed.upTo('\n'), 'still here\n')
})
