import { once } from 'node:events'
import { copyFileSync, existsSync, readdirSync } from 'node:fs'
import { createServer } from 'node:net'
import { Certificates } from '../../lib/security/certificates.js'
import { makeCertificates } from '../helpers/certificates.js'
import { closed, connect, numberedLines, Reader, trickle, until } from '../helpers/clients.js'
import { stopClock } from '../helpers/clock.js'
import { startServer } from '../helpers/server.js'
import { closesOf, connectTls, joinTls, makeFile, makeTokenFiles, messagesOf, subscribeTls } from './helpers.js'
import t from '../helpers/tap.js'

const certificates = makeCertificates(t)
const { ca, caFile, client } = certificates
const foreign = certificates.foreign()
const start = (t, options) => startServer(t, { pub: 'tls://:0', sub: 'tls://:0', ...certificates.options, ...options })

// The head of a handshake record that promises 16 kB.
const START_OF_HANDSHAKE = Buffer.from([0x16, 0x03, 0x01, 0x3f, 0xff])
const SMALL_LAG = { maxLag: '1MiB', maxLine: '1kB' }
const FLOOD = numberedLines(160_000)

for (const maxVersion of ['TLSv1.2', 'TLSv1.3']) {
  t.test(`${maxVersion} keeps the bytes, and a half-closed subscriber reads on`, async (t) => {
    const running = await start(t)
    const reader = await subscribeTls(t, running, { ca, maxVersion, allowHalfOpen: true })
    await once(reader.socket.end(), 'finish')
    const bytes = Buffer.concat([Buffer.from([0xff, 0, 0x0d, 0x0a, 0x0a]), numberedLines(5000), Buffer.from('last')])
    await closed((await connectTls(t, running.pub[0], { ca, maxVersion })).resume().end(bytes))
    t.ok((await reader.take(bytes.length + 1)).equals(Buffer.concat([bytes, Buffer.from('\n')])))
    t.same(closesOf(running), { ended: 1 })
  })

  for (const [name, identity, verdict] of [['no', {}, /showed no client/], ['a foreign', foreign, /not accepted/], ['a good', client, /^in$/]]) {
    t.test(`a ${maxVersion} session with ${name} certificate is judged the same when resumed`, async (t) => {
      const { url, verdicts } = await startJudge(t, caFile)
      const session = await sessionOf(await connectTls(t, url, { ca, maxVersion, ...identity }))
      const resumed = await connectTls(t, url, { ca, maxVersion, session })
      t.ok(resumed.isSessionReused())
      await until(() => verdicts.length === 2)
      t.match(verdicts, [verdict, verdict])
    })
  }
}

t.test('a session does not outlive the authority that let it in', async (t) => {
  const authority = makeFile(t, ca)
  const { url, verdicts, judge } = await startJudge(t, authority)
  const session = await sessionOf(await connectTls(t, url, { ca, ...client }))
  copyFileSync(foreign.certFile, authority)
  judge.reload()
  await connectTls(t, url, { ca, session })
  await until(() => verdicts.length === 2)
  t.match(verdicts, [/^in$/, /showed no client/])
})

/** Judges clients as the gate does, but leaves a refused one connected, so that it is sure to get its ticket. */
async function startJudge (t, authority) {
  const judge = new Certificates(certificates.server.certFile, certificates.server.keyFile, authority)
  const verdicts = []
  const server = createServer(async (socket) => {
    t.teardown(() => socket.destroy())
    verdicts.push(await judge.accept(socket.on('error', () => {})).then((secure) => { judge.verify(secure) }).then(() => 'in', (error) => error.message))
  })
  t.teardown(() => server.close())
  await once(server.listen(0, '127.0.0.1'), 'listening')
  return { url: `tls://127.0.0.1:${server.address().port}`, verdicts, judge }
}

async function sessionOf (socket) {
  if (socket.getProtocol() === 'TLSv1.2') return socket.getSession()
  const [session] = await once(socket.resume(), 'session')
  return session
}

for (const text of ['hello, world\n', 'hi\n', 'GET / HTTP/1.1\r\n\r\n', '$GPGGA,123519,4807.038,N*47\r\n', '{"a":1}\n', '\n']) {
  t.test(`plain ${JSON.stringify(text)} sent to a TLS port gives one clear line`, async (t) => {
    const running = await start(t)
    await closed((await connect(t, running.pub[0])).resume().end(text))
    await until(() => Object.keys(closesOf(running)).length > 0)
    t.same(closesOf(running), { 'tls-failed': 1 })
    t.match(messagesOf(running), [/^publisher 127.0.0.1:\d+ refused: it sent plain text to a TLS port; connect with openssl s_client/])
  })
}

for (const [name, options, cause] of [
  ['no certificate', {}, /no client certificate, which --tls-ca demands/],
  ['an expired certificate', certificates.expired(), /not accepted by --tls-ca: CERT_HAS_EXPIRED/],
  ['a certificate from another authority', foreign, /not accepted by --tls-ca: UNABLE_TO/],
  ['no cipher in common', { maxVersion: 'TLSv1.2', ciphers: 'AES128-SHA' }, /the TLS handshake failed: no shared cipher$/]
]) {
  t.test(`a client with ${name} gives one clear line`, async (t) => {
    const running = await start(t, { tlsCa: caFile })
    await connectTls(t, running.sub[0], { ca, ...options }).catch(() => {})
    await until(() => running.warnings().length > 0)
    t.match(messagesOf(running), [cause])
    t.same(closesOf(running), { 'tls-failed': 1 })
  })
}

for (const [name, leave] of [
  ['closes', (socket) => socket.end()],
  ['resets', (socket) => socket.resetAndDestroy()],
  ['closes in mid-handshake', (socket) => socket.end(START_OF_HANDSHAKE)]
]) {
  t.test(`a client that connects and ${name} is let go at once, with no warning`, async (t) => {
    const running = await start(t, { handshakeTimeout: '1h' })
    await closed(leave((await connect(t, running.sub[0])).resume()))
    await until(() => Object.keys(closesOf(running)).length > 0)
    t.same(messagesOf(running), [])
  })
}

t.test('a client that trickles its handshake meets the deadline', async (t) => {
  const running = await start(t, { handshakeTimeout: 200 })
  const socket = (await connect(t, running.sub[0])).resume()
  socket.write(START_OF_HANDSHAKE)
  await trickle(socket, '\x01')
  await until(() => running.warnings().length > 0)
  t.match(messagesOf(running), [/refused: no TLS handshake within --handshake-timeout 200ms$/])
})

t.test('the deadline covers the token after the handshake', async (t) => {
  const running = await start(t, { handshakeTimeout: 1000, ...makeTokenFiles(t) })
  const clock = stopClock(t)
  // The server sends a session ticket once its side of the handshake is over.
  await sessionOf(await connectTls(t, running.sub[0], { ca }))
  await clock.pass(1000)
  await until(() => running.warnings().length > 0)
  t.match(messagesOf(running), [/refused: no token within --handshake-timeout 1s$/])
})

t.test('failed handshakes leave no descriptor open', { skip: !existsSync('/proc/self/fd') && 'needs /proc' }, async (t) => {
  const running = await start(t, { tlsCa: caFile, ...makeTokenFiles(t), handshakeTimeout: 1000 })
  const [url] = running.sub
  const descriptors = () => readdirSync('/proc/self/fd').length
  const before = descriptors()
  const plain = (act) => async () => act((await connect(t, url)).resume())
  const secure = (options, act) => () => connectTls(t, url, { ca, ...options }).then((socket) => act(socket.resume()), () => {})
  const faults = [
    plain(() => {}),
    plain((socket) => socket.end()),
    plain((socket) => socket.write('plain text\n')),
    plain((socket) => socket.end(START_OF_HANDSHAKE)),
    plain((socket) => socket.write(START_OF_HANDSHAKE, () => socket.resetAndDestroy())),
    secure({ ca: undefined }, () => {}),
    secure({}, () => {}),
    secure(client, () => {}),
    secure(client, (socket) => socket.end()),
    secure(client, (socket) => socket.write('wrong\n'))
  ]
  for (let round = 0; round < 3; round++) await Promise.all(faults.map((fault) => fault()))
  const total = () => Object.values(closesOf(running)).reduce((sum, count) => sum + count, 0)
  await until(() => total() >= 3 * faults.length && descriptors() <= before)
  t.equal(total(), 3 * faults.length, 'each is counted once')
  t.equal(running.stats().opened.subscriber, 0)
})

t.test('disconnect cuts off a frozen subscriber, and the other gets everything', async (t) => {
  const running = await start(t, { ...SMALL_LAG, pub: 0 })
  const frozen = await joinTls(t, running, { ca })
  const healthy = await subscribeTls(t, running, { ca })
  await running.publish(FLOOD)
  t.ok((await healthy.take(FLOOD.length)).equals(FLOOD))
  t.equal(running.stats().closes['max-lag'], 1)
  const received = await new Reader(frozen).closed
  t.ok(received.length < FLOOD.length && received.equals(FLOOD.subarray(0, received.length)))
})

t.test('skip moves a frozen subscriber on, in whole lines, and counts the rest', async (t) => {
  const running = await start(t, { ...SMALL_LAG, pub: 0, slowSubscriber: 'skip' })
  const frozen = await joinTls(t, running, { ca })
  await running.publish(FLOOD)
  const reader = new Reader(frozen)
  await until(() => reader.length + running.stats().drops.skipped.bytes === FLOOD.length)
  t.ok(reader.length < FLOOD.length)
  t.same(reader.text.split('\n').slice(0, -1).filter((line) => line.length !== 99 || !/^\d+\.+$/.test(line)), [])
})

t.test('wait pauses a publisher for a frozen subscriber, which then gets everything', async (t) => {
  const running = await start(t, { ...SMALL_LAG, slowSubscriber: 'wait' })
  const frozen = await joinTls(t, running, { ca })
  const publisher = await connectTls(t, running.pub[0], { ca })
  publisher.resume().end(FLOOD)
  await until(() => running.stats().pausedPublishers === 1)
  t.ok((await new Reader(frozen).take(FLOOD.length)).equals(FLOOD))
})

t.test('shutdown delivers the backlog, ends cleanly, and waits for no handshake', async (t) => {
  const running = await start(t, { shutdownTimeout: '1h', handshakeTimeout: '1h' })
  const stranger = (await connect(t, running.sub[0])).resume()
  const behind = await joinTls(t, running, { ca })
  const healthy = await subscribeTls(t, running, { ca })
  await running.server.publish(FLOOD)
  await healthy.take(FLOOD.length)
  const closing = running.server.close()
  const reader = new Reader(behind)
  t.ok((await reader.closed).equals(FLOOD))
  t.equal(reader.error, undefined)
  await Promise.all([closing, closed(stranger)])
  t.same(messagesOf(running), [])
})
