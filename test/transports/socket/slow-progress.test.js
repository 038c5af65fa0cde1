import t from 'tap'
import { Subscriber } from '../../../lib/core/subscriber.js'
import { sweep } from '../../../lib/transports/socket/dead-peers.js'
import { connect, numberedLines, until } from '../../helpers/clients.js'
import { startServer } from '../../helpers/server.js'

if (process.platform !== 'linux') t.plan(0, 'only Linux has the table')

t.test('a reader makes progress, for --stall-timeout, long before the kernel takes more of its write', async (t) => {
  const { pub, join, stats } = await startServer(t)
  const reader = await join()
  const publisher = await connect(t, pub[0])
  publisher.write(numberedLines(40_000, 1000))
  await until(() => stats().pausedPublishers > 0 && stats().backlogBytes > 2 ** 21)
  const progress = t.capture(Subscriber.prototype, 'progressed', Subscriber.prototype.progressed)
  const hasProgressed = () => sweep().then(() => progress().some(({ args }) => args.length === 0))

  t.ok(await until(async () => !await hasProgressed()), 'not while it is frozen')
  let read = 0
  await until(async () => {
    read += reader.read()?.length ?? 0
    return read > 2 ** 18 || hasProgressed()
  })
  t.ok(read <= 2 ** 18, `after ${read} bytes`)
})
