import { spawn } from 'node:child_process'
import diagnostics from 'node:diagnostics_channel'
import { once } from 'node:events'
import { request } from 'node:http'
import { parseAddress } from '../../../lib/options/address.js'
import { cutEvery } from '../../helpers/blocks.js'
import { closed, connect, numberedLines, Reader, until, write } from '../../helpers/clients.js'
import { startFarEnd } from '../../helpers/far-ends.js'
import { startServer } from '../../helpers/server.js'
import t from '../../helpers/tap.js'
import { needs } from '../../helpers/tools.js'

t.test('a subscriber that closes its sending side keeps receiving', async (t) => {
  const { subscribe, publish } = await startServer(t)
  const subscriber = await subscribe()
  await once(subscriber.socket.end(), 'finish')
  for (const line of ['one\n', 'two\n']) {
    await publish(line)
    await subscriber.upTo(line)
  }
  t.equal(subscriber.text, 'one\ntwo\n')
})

t.test('what a subscriber sends is discarded', async (t) => {
  const { subscribe, publish, stats } = await startServer(t)
  const [noisy, other] = [await subscribe(), await subscribe()]
  await write(noisy.socket, numberedLines(16_000, 1000))
  await publish('real\n')
  t.same([await noisy.upTo('\n'), await other.upTo('\n'), stats().bytesIn], ['real\n', 'real\n', 5])
})

t.test('thousands of resets, idle and in mid-broadcast, end only those connections', async (t) => {
  const { server, pub, sub, subscribe, stats, logs } = await startServer(t)
  const healthy = await subscribe()
  const feed = numberedLines(2000)
  const teardown = { teardown () {} }
  for (const [round, lines] of cutEvery(feed, 2000).entries()) {
    const clients = await Promise.all(Array.from({ length: 20 }, (_, index) => connect(teardown, index % 2 ? pub[0] : sub[0])))
    if (round % 2) for (const client of clients) client.write('fragment')
    await server.publish(lines)
    for (const client of clients) client.resetAndDestroy()
  }
  t.ok((await healthy.take(feed.length)).equals(feed))
  await until(() => stats().publishers === 0 && stats().subscribers === 1)
  t.ok(logs.filter(({ level }) => level > 20).length < 5)
})

t.test('an HTTP client at the publishers\' port publishes nothing, and the log says why', async (t) => {
  const { pub, subscribe, publish, stats, warnings } = await startServer(t)
  const subscriber = await subscribe()
  const { host, port } = parseAddress(pub[0])
  await t.rejects(once(request({ host, port, method: 'POST', headers: { cookie: 'secret' } }).end('body\n'), 'response'))
  await publish('real\n')
  t.equal(await subscriber.upTo('real\n'), 'real\n')
  t.equal(stats().closes['http-request'], 1)
  t.match(warnings()[0].msg, /refused: it sent an HTTP request/)
})

t.test('nor can it hide its request line in small blocks, a long URL or another delimiter', async (t) => {
  const disguises = [
    [{}, 'GET / HTTP/1.1\r\n', 1],
    [{ maxLine: 100 }, `POST /${'a'.repeat(5000)} HTTP/1.1\r\n`, 700],
    [{ delimiter: 'nul' }, 'OPTIONS * HTTP/1.0\r\n', 100],
    [{ delimiter: 'cr' }, 'GET http://host/ HTTP/1.1\r\n', 100]
  ]
  for (const [options, requestLine, size] of disguises) {
    const { pub, stats } = await startServer(t, options)
    const client = (await connect(t, pub[0])).resume()
    for (const block of cutEvery(Buffer.from(`${requestLine}Cookie: secret\r\n\r\n\0`), size)) {
      client.write(block)
      await new Promise(setImmediate)
    }
    await closed(client)
    t.match(stats(), { bytesPublished: 0, closes: { 'http-request': 1 } })
  }
})

t.test('lines that only resemble a request line are published', async (t) => {
  const { subscribe, publish } = await startServer(t)
  const subscriber = await subscribe()
  const feeds = ['GET / HTTP/1.1 200 12ms\n', 'WARN expected HTTP/1.1\n', 'log\nGET / HTTP/1.1\n', 'GET\n']
  for (const feed of feeds) await publish(feed)
  t.equal(await subscriber.upTo('\nGET\n'), feeds.join(''))
})

t.test('nc -N exits once the server has its file, and nc reads it', needs('nc'), async (t) => {
  const { pub, sub, stats } = await startServer(t)
  const file = numberedLines(10_000)
  const subscriber = spawn('nc', ['-N', 'localhost', parseAddress(sub[0]).port], { stdio: ['ignore', 'pipe', 'inherit'] })
  t.teardown(() => subscriber.kill())
  await until(() => stats().subscribers === 1)
  const publisher = spawn('nc', ['-N', 'localhost', parseAddress(pub[0]).port])
  publisher.stdin.end(file)
  t.same(await once(publisher, 'exit'), [0, null])
  t.ok((await new Reader(subscriber.stdout).take(file.length)).equals(file))
})

t.test('one short line on a quiet feed goes out at once: with no timer, and with Nagle off', async (t) => {
  let accepted
  const note = ({ socket }) => { accepted = socket }
  diagnostics.subscribe('net.server.socket', note)
  t.teardown(() => diagnostics.unsubscribe('net.server.socket', note))
  const { pub, join, stats } = await startServer(t)
  const subscriber = await join()
  const [, noDelay] = Object.getOwnPropertySymbols(accepted).map((key) => [key.description, accepted[key]]).find(([name]) => name === 'kSetNoDelay')
  t.equal(noDelay, true)

  const publisher = await connect(t, pub[0])
  await until(() => stats().publishers === 1)
  const timers = [t.capture(globalThis, 'setTimeout', setTimeout), t.capture(globalThis, 'setInterval', setInterval)]
  publisher.write('now\n')
  const [line] = await once(subscriber, 'data')
  t.same([String(line), timers.flatMap((calls) => calls())], ['now\n', []])
})

t.test('IPv6 and several ports share one feed', async (t) => {
  const { pub, sub, subscribe, publish } = await startServer(t, { pub: ['[::1]:0', 0], sub: ['tcp://:0', 'localhost:0'] })
  t.match(pub, [/^tcp:\/\/\[::1\]:\d+$/, /^tcp:\/\/127\.0\.0\.1:\d+$/])
  const subscribers = [await subscribe(sub[0]), await subscribe(sub[1])]
  await publish('six\n', pub[0])
  await publish('four\n', pub[1])
  for (const subscriber of subscribers) t.equal(await subscriber.upTo('four\n'), 'six\nfour\n')
})

t.test('a paused publisher that trickles is read only a little further', async (t) => {
  const source = await startFarEnd(t)
  const { server, stats, feed } = await startServer(t, { from: source.url, minSubscribers: 1 })
  const socket = (await source.accept()).setNoDelay()
  await feed(socket, 'first\n')
  for (let count = 0; count < 3000; count++) {
    await write(socket, '\n')
    await new Promise(setImmediate)
  }
  // A shutdown takes in all that has been read, and from a source that was dialled it reads no more.
  await server.close()
  t.ok(stats().bytesIn < 2000)
})
