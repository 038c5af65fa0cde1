// Clients that say where they want to start: nc, HTTP and the library.
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { connect, numberedLines, Reader, until } from '../helpers/clients.js'
import { HOUR, skipTime } from '../helpers/clock.js'
import { droppedBytes } from '../helpers/far-ends.js'
import { makeFolder } from '../helpers/folder.js'
import { startServer } from '../helpers/server.js'
import { eventsOf, startHttp } from '../http/helpers.js'
import { ask } from './helpers.js'
import t from '../helpers/tap.js'

for (const [request, past] of [['now\n', ''], ['oldest\n', 'a\nb\n'], ['10m\n', 'a\nb\n'], ['\ufeff Oldest \r\n', 'a\nb\n'], ['10M\r\n', 'a\nb\n']]) {
  t.test(`${JSON.stringify(request)} gives ${JSON.stringify(past)}, and then follows`, async (t) => {
    const { sub, publish, stats } = await startServer(t, { sub: '0?resume' })
    await publish('a\nb\n')
    const reader = await ask(t, sub[0], request)
    await until(() => stats().subscribers === 1)
    await publish('c\n')
    t.equal(await reader.upTo('c\n'), `${past}c\n`)
    t.same(droppedBytes(stats()), {})
  })
}

t.test('a request with no line end works, if the client closes its side', async (t) => {
  const { sub, publish } = await startServer(t, { sub: '0?resume' })
  await publish('a\n')
  const socket = await connect(t, sub[0])
  t.equal(await new Reader(socket.end('oldest')).upTo('a\n'), 'a\n')
})

for (const [sub, request] of [['0?resume', '1h\n'], ['0?resume&max-age=1h', 'oldest\n']]) {
  t.test(`${request.trim()} on :${sub} leaves older lines out`, async (t) => {
    const running = await startServer(t, { sub })
    await running.publish('old\n')
    await until(() => running.stats().bytesPublished === 4)
    skipTime(2 * HOUR)
    const reader = await ask(t, running.sub[0], request)
    await until(() => running.stats().subscribers === 1)
    await running.publish('new\n')
    t.equal(await reader.upTo('new\n'), 'new\n')
  })
}

t.test('a bad request gets one line that says what to send, and is not logged', async (t) => {
  const { sub, publish, logs } = await startServer(t, { sub: '0?resume' })
  await publish('a\n')
  for (const request of ['s3cret\n', '\n', '-5m\n', '10\n']) {
    t.match(String(await (await ask(t, sub[0], request)).closed), /^pubsub: first send one line: now, oldest, or a duration[^\n]*\n$/, request)
  }
  t.notMatch(JSON.stringify(logs), 's3cret')
})

t.test('a silent client is sent nothing, and is reset and logged', async (t) => {
  const { sub, publish, warnings } = await startServer(t, { sub: '0?resume', handshakeTimeout: 200 })
  const reader = new Reader(await connect(t, sub[0]))
  await publish('a\n')
  t.equal((await reader.closed).length, 0)
  t.equal(reader.error.code, 'ECONNRESET')
  t.match(warnings(), [{ msg: /now, oldest or a duration/ }])
})

t.test('the request follows the token', async (t) => {
  const subTokenFile = join(makeFolder(t), 'tokens')
  writeFileSync(subTokenFile, 'open-sesame-0123456789\n')
  const { sub, publish } = await startServer(t, { sub: '0?resume', subTokenFile })
  await publish('a\n')
  t.equal(await (await ask(t, sub[0], 'open-sesame-0123456789\noldest\n')).upTo('a\n'), 'a\n')
  t.notMatch(String(await (await ask(t, sub[0], 'oldest\n')).closed), 'a\n')
})

t.test('with no store, half of --max-lag is kept, and a port without ?resume is as it was', async (t) => {
  const { sub, publish, subscribe } = await startServer(t, { sub: ['0?resume', 0], maxLag: 40_000, maxLine: 1000 })
  const lines = numberedLines(2000)
  await publish(lines)
  const [asking, plain] = [await ask(t, sub[0], 'oldest\n'), await subscribe(sub[1])]
  t.ok((await asking.take(20_000)).equals(lines.subarray(-20_000)))
  await publish('end\n')
  t.equal(await plain.upTo('end\n'), 'end\n')
})

t.test('the past goes through the filter of its address', async (t) => {
  const { sub, publish } = await startServer(t, { sub: '0?resume&match=^a' })
  await publish('a1\nb1\na2\n')
  t.equal(await (await ask(t, sub[0], 'oldest\n')).upTo('a2\n'), 'a1\na2\n')
})

t.test('GET /sub?from', async (t) => {
  const { publish, read, open } = await startHttp(t, { http: '0?resume' })
  await publish('a\nb\n')
  t.equal(await (await read('/sub?from=10m')).upTo('b\n'), 'a\nb\n')
  t.equal(await (await read('/sub?from=oldest&match=b')).upTo('b\n'), 'b\n')
  t.equal((await open('/sub?from=yesterday')).statusCode, 400)
})

t.test('/events tells of a gap when it cannot go on from Last-Event-ID', async (t) => {
  const { publish, read } = await startHttp(t, { http: '0?resume', maxLag: 40_000, maxLine: 1000 })
  const first = await read('/events')
  await publish('a\n')
  const [{ id }] = eventsOf(await first.upTo('a\n\n'))
  first.socket.destroy()
  const firstEventAfter = async (id) => {
    const reader = await read('/events', { headers: { 'last-event-id': id } })
    return until(() => eventsOf(reader.text).find(({ data }) => data))
  }

  await publish('b\n')
  t.match(await firstEventAfter(id), { data: 'b', event: undefined })
  await publish(numberedLines(2000))
  t.same(await firstEventAfter(id), { event: 'gap', data: '{"bytes":180002}' })
  for (const foreign of ['0123456789ab-2', 'nonsense', id.replace(/-.*/, '-999999999')]) t.same(await firstEventAfter(foreign), { event: 'gap', data: '{"bytes":null}' })
})

t.test('subscribe and readable take from', async (t) => {
  const { server, publish } = await startServer(t, { sub: '0?resume' })
  await publish('a\nb\n')
  const lines = server.subscribe({ from: 'oldest' })
  t.equal(String((await lines.next()).value), 'a')
  await lines.return()
  t.equal(await new Reader(server.readable({ from: '1h' })).upTo('b\n'), 'a\nb\n')
  t.throws(() => server.subscribe({ from: 'yesterday' }), { code: 'ERR_PUBSUB_USAGE' })
})
