import { closed, numberedLines, until } from '../helpers/clients.js'
import { droppedBytes, startFarEnd } from '../helpers/far-ends.js'
import { NEEDS_NATS, startMember, startNats } from '../helpers/nats.js'
import { startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'

const FLOOD = numberedLines(100_000)

t.test('without NATS local lines flow and nothing is kept, and the state shows everywhere', NEEDS_NATS, async (t) => {
  const nats = await startNats(t)
  await nats.kill()
  const server = await startServer(t, { cluster: nats.url, http: 0 })
  const get = async (path) => (await fetch(server.http + path)).text()
  const subscriber = await server.subscribe()
  await server.publish(FLOOD)
  t.ok((await subscriber.take(FLOOD.length)).equals(FLOOD))
  // The last of a small lag is released only with the next line.
  await server.publish('next\n')
  await subscriber.upTo('next\n')
  await until(() => server.stats().backlogBytes === 0)
  t.strictSame(droppedBytes(server.stats()), { 'cluster-down': FLOOD.length + 'next\n'.length })
  t.match(JSON.parse(await get('/stats')).links, [{ role: 'cluster', address: nats.url, connected: false, cause: /refused/ }])
  t.match(await get('/metrics'), `pubsub_link_up{role="cluster",address="${nats.url}"} 0`)

  await nats.start()
  await until(() => server.stats().links[0].connected)
  t.match(await get('/metrics'), `pubsub_link_up{role="cluster",address="${nats.url}"} 1`)
  await nats.kill()
  await until(() => !server.stats().links[0].connected)
  t.match(server.logs.filter(({ role }) => role === 'cluster'), { length: 3, 0: { msg: /cannot connect/ }, 1: { msg: /connected$/ }, 2: { msg: /lost/ } })
})

t.test('after an outage the gap is noticed though no more lines come, and the feed recovers', NEEDS_NATS, async (t) => {
  const nats = await startNats(t)
  const [here, there] = [await startMember(t, nats.url), await startMember(t, nats.url)]
  const subscriber = await there.subscribe()
  await here.publish('before\n')
  await subscriber.upTo('before\n')

  await nats.kill()
  await until(() => !here.link().connected && !there.link().connected)
  await here.publish('during\n')
  await nats.start()
  await until(() => there.stats().drops['cluster-gap'].count > 0 && here.link().connected)
  t.strictSame(droppedBytes(there.stats()), { 'cluster-gap': 7 })
  await here.publish('after\n')
  t.equal(await subscriber.upTo('after\n'), 'before\nafter\n')
})

t.test('a node that is down is passed over', NEEDS_NATS, async (t) => {
  const absent = await startFarEnd(t, { isDown: true })
  const { url } = await startNats(t)
  const member = await startMember(t, `${`${absent.host}:${absent.port},`.repeat(9)}${url}`)
  t.strictSame(member.warnings(), [])
})

t.test('a slow link paces publishers, and loses nothing', NEEDS_NATS, async (t) => {
  const nats = await startNats(t)
  const here = await startMember(t, nats.url, { maxLag: '4MiB', stallTimeout: 1 })
  const subscriber = await (await startMember(t, nats.url)).subscribe()
  await nats.freeze()
  const published = here.publish(FLOOD)
  await until(() => here.stats().pausedPublishers === 1 && here.stats().bytesPublished >= 2 ** 21)
  t.ok(here.stats().bytesIn < 2 ** 22)
  nats.thaw()
  await published
  t.ok((await subscriber.take(FLOOD.length)).equals(FLOOD))
})

t.test('shutdown does not wait for a frozen NATS, and counts what it did not confirm', NEEDS_NATS, async (t) => {
  const nats = await startNats(t)
  const member = await startMember(t, nats.url)
  await member.subscribe()
  await nats.freeze()
  await member.publish('unconfirmed\n')
  await member.server.close()
  t.strictSame(droppedBytes(member.stats()), { 'cluster-down': 12 })
})

t.test('a dial that times out leaves no socket behind', async (t) => {
  const mute = await startFarEnd(t)
  const server = await startServer(t, { cluster: `${mute.host}:${mute.port}`, handshakeTimeout: 100 })
  await closed((await mute.accept()).resume())
  t.match(server.warnings()[0].msg, /no answer within --handshake-timeout/)
})

for (const [stage, answer] of [['a greeting', ''], ['an answer to the login', 'INFO {"version":"2.10.0","proto":1,"max_payload":1000}\r\n']]) {
  t.test(`shutdown abandons a dial that awaits ${stage}`, async (t) => {
    const mute = await startFarEnd(t)
    const starting = startServer(t, { cluster: `${mute.host}:${mute.port}`, handshakeTimeout: '1h' })
    ;(await mute.accept()).destroy()
    const server = await starting
    const connection = await mute.read()
    connection.socket.write(answer)
    if (answer) await connection.upTo('PING\r\n')
    await server.server.close()
    await t.resolves(connection.closed)
  })
}
