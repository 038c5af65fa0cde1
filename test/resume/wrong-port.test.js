import { connect, until } from '../helpers/clients.js'
import { startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'

const QUERIES = ['', '?resume']

for (const [dialled, listening] of [['from', 'pub'], ['to', 'sub']]) {
  for (const [own, theirs] of QUERIES.flatMap((own) => QUERIES.map((theirs) => [own, theirs]))) {
    if (!own && !theirs) continue
    t.test(`--${dialled}${own} at a --${listening}${theirs} publishes nothing of the protocol at either end`, async (t) => {
      const listener = await startServer(t, { [listening]: `0${theirs}`, handshakeTimeout: 100 })
      const dialler = await startServer(t, { [dialled]: listener[listening][0] + own, handshakeTimeout: 100 })
      await until(() => dialler.stats().links[0].cause)
      t.strictSame([listener, dialler].map(({ stats }) => stats().bytesPublished), [0, 0])
    })
  }
}

t.test('a line that only mentions the protocol, or is not the first, is published', async (t) => {
  const { pub, feed, publish, subscribe } = await startServer(t)
  const subscriber = await subscribe()
  await publish('pubsub-resume/1 is a protocol\n')
  await feed(await connect(t, pub[0]), 'first\npubsub-resume/1 ready\n')
  t.equal(await subscriber.upTo('ready\n'), 'pubsub-resume/1 is a protocol\nfirst\npubsub-resume/1 ready\n')
})
