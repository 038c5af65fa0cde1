import dns from 'node:dns'
import { once } from 'node:events'
import { join } from 'node:path'
import { makeCertificates } from '../../helpers/certificates.js'
import { closed, numberedLines, Reader, until } from '../../helpers/clients.js'
import { droppedBytes, privateHost, startFarEnd } from '../../helpers/far-ends.js'
import { makeFolder } from '../../helpers/folder.js'
import { startServer } from '../../helpers/server.js'
import t from '../../helpers/tap.js'

// Most of the time goes in waiting for redials.
t.jobs = 8
const certificates = makeCertificates(t)
const onLinux = process.platform === 'linux' ? {} : { skip: 'only Linux tells what was acknowledged' }
const SMALL = { maxLag: '100KiB', maxLine: '1KiB' }

const SCHEMES = {
  tcp: () => ({}),
  unix: (t) => ({ path: join(makeFolder(t), 's') }),
  tls: () => ({ tls: certificates.server })
}
const addressOf = ({ url }, query) => `${url}?${query}${url.startsWith('tls') ? `&ca=${certificates.caFile}` : ''}`

t.test('a sink that half-closes in the middle of a write gets the rest of it, and the next connection the others', async (t) => {
  const lines = numberedLines(100_000)
  const sink = await startFarEnd(t)
  const tee = await startServer(t, { to: sink.url, maxLag: '1GiB' })
  const socket = await sink.accept()
  await tee.publish(lines)
  await once(socket.end(), 'finish')
  const first = await new Reader(socket).closed
  t.ok(Buffer.concat([first, await (await sink.read()).take(lines.length - first.length)]).equals(lines))
  t.strictSame([droppedBytes(tee.stats()), tee.stats().bytesOut], [{}, lines.length])
})

t.test('a sink that was down keeps the newest lines that fit', async (t) => {
  const sink = await startFarEnd(t, { isDown: true })
  const tee = await startServer(t, { ...SMALL, to: `${sink.url}?slow-subscriber=skip` })
  const lines = numberedLines(1055)
  await tee.publish(lines)
  t.ok(await until(() => tee.stats().backlogBytes <= 102_400))
  await sink.up()
  t.ok((await (await sink.read()).take(102_400)).equals(lines.subarray(-102_400)))
  t.strictSame(droppedBytes(tee.stats()), { skipped: 3100 })
})

t.test('after a loss, connections that hang up at once are given nothing', async (t) => {
  const sink = await startFarEnd(t)
  const tee = await startServer(t, { to: sink.url })
  ;(await sink.accept()).destroy()
  await until(() => tee.warnings().length > 0)
  const second = sink.accept().then((socket) => socket.destroy())
  await tee.publish('kept\n')
  await second
  ;(await sink.accept()).resetAndDestroy()
  t.equal(await (await sink.read()).upTo('\n'), 'kept\n')
  t.strictSame(droppedBytes(tee.stats()), {})
})

t.test('the name of a sink is looked up at each dial', onLinux, async (t) => {
  const [old, moved] = [await startFarEnd(t), privateHost()]
  const { lookup } = dns
  let host = old.host
  dns.lookup = (name, ...rest) => lookup(name === 'sink.test' ? host : name, ...rest)
  t.teardown(() => { dns.lookup = lookup })
  const tee = await startServer(t, { to: `sink.test:${old.port}` })
  await old.accept()
  const next = await startServer(t, { pub: `${host = moved}:${old.port}`, replay: 1 })
  old.down()
  await until(() => tee.stats().links[0].connects === 2)
  await tee.publish('moved\n')
  t.equal(await (await next.subscribe()).upTo('\n'), 'moved\n')
})

t.test('a sink that has had everything at shutdown is not redialled', async (t) => {
  const [sink, down] = [await startFarEnd(t), await startFarEnd(t, { isDown: true })]
  const tee = await startServer(t, { to: [sink.url, down.url], shutdownTimeout: '1s' })
  const reader = await sink.read()
  await tee.publish('all\n')
  await tee.server.close()
  t.strictSame([reader.text, sink.sockets.length], ['all\n', 1])
})

for (const [scheme, optionsOf] of Object.entries(SCHEMES)) {
  t.test(`?resend on ${scheme} repeats what was unread, after the greeting, and counts it`, async (t) => {
    const sink = await startFarEnd(t, optionsOf(t))
    const tee = await startServer(t, { to: addressOf(sink, 'resend=1h&greeting=hello') })
    const first = await sink.accept()
    await tee.publish('one\ntwo\n')
    await until(() => tee.stats().bytesOut === 8)
    first.destroy()
    const second = await sink.read()
    await tee.publish('three\n')
    t.equal(await second.upTo('three\n'), 'hello\none\ntwo\nthree\n')
    const { bytesOut, bytesResent, bytesPublished } = tee.stats()
    t.strictSame([bytesResent >= 8, bytesOut - bytesResent, droppedBytes(tee.stats())], [true, bytesPublished, {}])
  })
}

t.test('what ?resend keeps is no lag, stays within --max-lag, and is reported if it falls short', async (t) => {
  const sink = await startFarEnd(t)
  const tee = await startServer(t, { ...SMALL, to: `${sink.url}?resend=1h&slow-subscriber=wait` })
  const first = await sink.read()
  const lines = numberedLines(5000)
  await tee.publish(lines)
  await first.take(lines.length)
  t.equal(tee.stats().backlogBytes, 102_400)
  first.socket.resetAndDestroy()
  t.ok((await (await sink.read()).take(102_400)).equals(lines.subarray(-102_400)))
  t.match(tee.warnings().at(-1).msg, /\?resend no longer fitted in --max-lag/)
})

t.test('?resend keeps to ?rate, and a shutdown waits for it', async (t) => {
  const sink = await startFarEnd(t)
  const tee = await startServer(t, { to: `${sink.url}?resend=1h&rate=500`, shutdownTimeout: '1h' })
  const first = await sink.read()
  const lines = numberedLines(50)
  await tee.publish(lines)
  await first.take(lines.length)
  await closed(first.socket.resetAndDestroy())
  const closing = tee.server.close()
  const second = await sink.read()
  let reads = 0
  second.socket.on('data', () => reads++)
  t.ok((await second.closed).equals(lines))
  t.ok(reads > 1)
  await closing
  t.strictSame(droppedBytes(tee.stats()), {})
})
