import { once } from 'node:events'
import { connect as follow } from '../../lib/index.js'
import { connect, until } from '../helpers/clients.js'
import { startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'
import { makeFile } from '../security/helpers.js'
import { linked, RELAYS } from './helpers.js'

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

// Longer than what is kept of a first line while it is watched.
const TOKEN = 'Secret-5c1e9a77/'.repeat(64)

for (const dialled of ['from', 'to']) {
  for (const listening of ['pub', 'sub']) {
    for (const theirs of QUERIES) {
      t.test(`the token of --${dialled}?resume is not published or logged by a --${listening}${theirs} that takes none`, async (t) => {
        const listener = await startServer(t, { [listening]: `0${theirs}`, handshakeTimeout: 100 })
        const dialler = await startServer(t, { [dialled]: `${listener[listening][0]}?resume&greeting=${TOKEN}`, handshakeTimeout: 100 })
        await until(() => dialler.stats().links[0].cause)
        await listener.server.close()
        t.strictSame([listener, dialler].map(({ stats }) => stats().bytesPublished), [0, 0])
        t.notMatch(JSON.stringify([listener.logs, dialler.logs]), 'Secret')
      })
    }
  }
}

t.test('nor is the token of connect(), whose address need not say ?resume', async (t) => {
  const { pub, stats } = await startServer(t)
  const lines = follow(`${pub[0]}?greeting=${TOKEN}`)
  t.teardown(() => lines.return())
  await once(lines, 'link')
  t.equal(stats().bytesPublished, 0)
  t.ok(stats().closes['bad-request'] > 0)
})

for (const [name, { listener: side, listen, urlOf, dial }] of Object.entries(RELAYS)) {
  t.test(`a relay by ${name} gets in with its token, and not with another`, async (t) => {
    const role = side === 'upstream' ? 'sub' : 'pub'
    const listener = await startServer(t, { ...listen('0'), [`${role}TokenFile`]: makeFile(t, TOKEN) })
    await startServer(t, dial(urlOf(listener), 'greeting=wrong'))
    await until(() => listener.stats().closes['bad-token'] > 0)

    const dialler = await startServer(t, dial(urlOf(listener), `greeting=${TOKEN}%0D%0A`))
    const [upstream, downstream] = side === 'upstream' ? [listener, dialler] : [dialler, listener]
    await linked(upstream, downstream)
    const subscriber = await downstream.subscribe()
    await upstream.publish('line\n')
    t.equal(await subscriber.upTo('line\n'), 'line\n')
  })
}

t.test('a line that only mentions the protocol, or is not the first, is published', async (t) => {
  const { pub, feed, publish, subscribe } = await startServer(t)
  const subscriber = await subscribe()
  await publish('pubsub-resume/1 is a protocol\n')
  await feed(await connect(t, pub[0]), 'first\npubsub-resume/1 ready\n')
  t.equal(await subscriber.upTo('ready\n'), 'pubsub-resume/1 is a protocol\nfirst\npubsub-resume/1 ready\n')
})
