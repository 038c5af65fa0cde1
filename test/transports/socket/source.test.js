import { join } from 'node:path'
import { makeCertificates } from '../../helpers/certificates.js'
import { closed, connect, Reader, until } from '../../helpers/clients.js'
import { HOUR, stopClock } from '../../helpers/clock.js'
import { droppedBytes, startFarEnd } from '../../helpers/far-ends.js'
import { FEEDS } from '../../helpers/feeds.js'
import { startServer } from '../../helpers/server.js'
import { makeFolder } from '../../helpers/folder.js'
import t from '../../helpers/tap.js'

const certificates = makeCertificates(t)
const statesOf = ({ logs }) => logs.filter(({ role }) => role === 'from').map(({ msg }) => /connected|lost|cannot connect/.exec(msg)[0])

for (const scheme of ['tcp', 'unix', 'tls']) {
  t.test(`a ${scheme} source is greeted each time, and its fragment never joins the next line`, async (t) => {
    const source = await startFarEnd(t, { tcp: {}, unix: { path: join(makeFolder(t), 's') }, tls: { tls: certificates.server } }[scheme])
    const ca = scheme === 'tls' ? `&ca=${certificates.caFile}` : ''
    const relay = await startServer(t, { from: `${source.url}?greeting=?WATCH={"a":"s3cret+%26"}${ca}` })
    const subscriber = await relay.subscribe()

    for (const bytes of [Buffer.concat([FEEDS.adsb, Buffer.from('MSG,')]), 'last\n']) {
      const connection = await source.read()
      t.equal(await connection.upTo('\n'), '?WATCH={"a":"s3cret+&"}\n')
      connection.socket.end(bytes)
    }
    t.equal(await subscriber.upTo('last\n'), `${FEEDS.adsb}last\n`)
    t.strictSame(droppedBytes(relay.stats()), { 'unfinished-line': 4 })
    t.notMatch(JSON.stringify([relay.logs, relay.stats()]), /s3cret/)
  })
}

t.test('a greeting that ends in a line end gets no other', async (t) => {
  const source = await startFarEnd(t)
  const relay = await startServer(t, { from: `${source.url}?greeting=user me%0D%0A` })
  const connection = await source.read()
  await connection.take(1)
  await relay.server.close()
  t.equal(String(await connection.closed), 'user me\r\n')
})

t.test('?unfinished-line=keep completes the last line of a source that closes', async (t) => {
  const source = await startFarEnd(t)
  const subscriber = await (await startServer(t, { from: `${source.url}?unfinished-line=keep` })).subscribe()
  for (const text of ['one', 'two']) (await source.accept()).end(text)
  t.equal(await subscriber.upTo('two\n'), 'one\ntwo\n')
})

t.test('a source need not be there at start, and each change of state is logged once', async (t) => {
  const source = await startFarEnd(t, { isDown: true })
  const relay = await startServer(t, { from: source.url })
  const link = () => relay.stats().links[0]
  await until(() => link().cause)
  t.match(link(), { role: 'from', address: source.url, connected: false, connects: 0, cause: /ECONNREFUSED/ })

  await source.up()
  await source.accept()
  await until(() => link().connected)
  source.down()
  await until(() => /ECONNREFUSED/.test(link().cause))
  await source.up()
  await until(() => link().connects === 2)
  t.strictSame(statesOf(relay), ['cannot connect', 'connected', 'lost', 'connected'])
})

t.test('?idle-timeout redials a silent source, and the log says why', async (t) => {
  const source = await startFarEnd(t)
  const relay = await startServer(t, { from: `${source.url}?idle-timeout=50ms` })
  await (await source.read()).closed
  await source.accept()
  t.match(relay.stats().closes, { 'idle-timeout': /^[1-9]/ })
  t.ok(relay.warnings().some(({ msg }) => /lost: silent for 50ms/.test(msg)))

  const { pub } = await startServer(t, { pub: '0?idle-timeout=50ms' })
  await t.resolves(closed((await connect(t, pub[0])).resume()), 'a publisher that never sends is closed too')
})

t.test('a source that we have paused is not idle', async (t) => {
  const source = await startFarEnd(t, { isDown: true })
  const relay = await startServer(t, { from: `${source.url}?idle-timeout=1m`, minSubscribers: 1 })
  const clock = stopClock(t)
  await source.up()
  ;(await source.accept()).write('held\n')
  await until(() => relay.stats().pausedPublishers === 1)
  await clock.pass(HOUR)
  t.equal(await (await relay.subscribe()).upTo('\n'), 'held\n')
  t.equal(relay.stats().closes['idle-timeout'], 0)
})

t.test('a TLS source that cannot be trusted is not read, and the log says why', async (t) => {
  const trusting = `?ca=${certificates.caFile}`
  for (const [tls, query, cause] of [
    [certificates.server, '', /TLS failed: .*\?ca=FILE/],
    [certificates.expired(), trusting, /TLS failed: .*expired/],
    [certificates.misnamed(), trusting, /TLS failed: .*altnames/]
  ]) {
    const source = await startFarEnd(t, { tls })
    const relay = await startServer(t, { from: source.url + query })
    t.match((await until(() => relay.warnings()[0])).msg, cause)
    t.equal(relay.stats().links[0].connects, 0)
    await relay.server.close()
  }

  const plain = await startFarEnd(t)
  const relay = await startServer(t, { from: plain.url.replace('tcp', 'tls') })
  ;(await plain.accept()).write('a plain line\n')
  t.match((await until(() => relay.warnings()[0])).msg, /does not speak TLS; use tcp:/)
})

t.test('a dial that gets no answer is given up, at --handshake-timeout or at shutdown', async (t) => {
  const mute = await startFarEnd(t)
  const from = mute.url.replace('tcp', 'tls')
  const patient = await startServer(t, { from, handshakeTimeout: '1h' })
  const connection = new Reader(await mute.accept())
  await patient.server.close()
  await closed(connection.socket)
  t.strictSame(patient.warnings(), [])

  const hasty = await startServer(t, { from, handshakeTimeout: 50 })
  t.match((await until(() => hasty.warnings()[0])).msg, /no answer within --handshake-timeout 50ms/)
})

t.test('shutdown delivers what was read from a paused source', async (t) => {
  const source = await startFarEnd(t)
  const relay = await startServer(t, { from: source.url, minSubscribers: 2, shutdownTimeout: '10s' })
  const subscriber = await relay.subscribe()
  ;(await source.accept()).write('held\nfragment')
  await until(() => relay.stats().pausedPublishers === 1)
  await relay.server.close()
  t.equal(String(await subscriber.closed), 'held\n')
})
