import { once } from 'node:events'
import { numberedLines, until } from '../helpers/clients.js'
import { stopClock } from '../helpers/clock.js'
import { FEEDS } from '../helpers/feeds.js'
import { frame, head, startHttp } from './helpers.js'
import t from '../helpers/tap.js'

const POST = { method: 'POST' }

t.test('POST /pub keeps the bytes, and completes a last line', async (t) => {
  const server = await startHttp(t)
  const subscriber = await server.subscribe()
  const body = Buffer.concat([Buffer.from('GET / HTTP/1.1\r\n'), FEEDS.ndjson, Buffer.of(0xff, 0, 0x0a), Buffer.from('last')])
  t.equal((await server.ask('/pub', { ...POST, body })).status, 204)
  t.equal((await server.ask('/pub', POST)).status, 204, 'an empty body is no line')
  t.ok((await subscriber.take(body.length + 1)).equals(Buffer.concat([body, Buffer.from('\n')])))
  t.same(server.closes(), { ended: 2 })
})

t.test('?unfinished-line and --max-line hold for an upload', async (t) => {
  const server = await startHttp(t, { http: ':0?unfinished-line=drop', maxLine: 5 })
  const subscriber = await server.subscribe()
  await server.ask('/pub', { ...POST, body: 'too long\nkept\nhalf' })
  t.equal(await subscriber.upTo('\n'), 'kept\n')
  t.same(server.drops(), { 'line-too-long': 9, 'unfinished-line': 4 })
})

const ABORTS = {
  'a reset': (socket) => socket.resetAndDestroy(),
  'an early close': (socket) => socket.end(),
  'a broken chunk': (socket) => socket.write('not a size\r\n')
}
for (const [name, abort] of Object.entries(ABORTS)) {
  t.test(`an upload aborted by ${name} loses only its unfinished line`, async (t) => {
    const server = await startHttp(t)
    const subscriber = await server.subscribe()
    const { socket } = await server.raw(`${head('POST /pub', { 'Transfer-Encoding': 'chunked' })}a\r\nwhole\nhalf\r\n`)
    await subscriber.upTo('whole\n')
    abort(socket)
    await server.closedFor('reset')
    await server.publish('next\n')
    t.equal(await subscriber.upTo('next\n'), 'whole\nnext\n')
    t.same(server.drops(), { 'unfinished-line': 4 })
  })
}

t.test('an upload waits for room, and is answered only once it is in the feed', async (t) => {
  const server = await startHttp(t, { minSubscribers: 1 })
  const body = numberedLines(5000, 1000)
  const answer = server.ask('/pub', { ...POST, body }).then(({ status }) => [status, server.stats().bytesIn])
  await until(() => server.stats().pausedPublishers === 1)
  t.ok(server.stats().bytesIn < body.length)
  const subscriber = await server.subscribe()
  t.same(await answer, [204, body.length])
  t.ok((await subscriber.take(body.length)).equals(body))
})

t.test('a complete upload is kept even if its client leaves before there is room', async (t) => {
  const server = await startHttp(t, { minSubscribers: 1 })
  const client = await server.raw(`${head('POST /pub', { 'Transfer-Encoding': 'chunked' })}4\r\none\n\r\n`)
  await until(() => server.stats().pausedPublishers === 1)
  client.socket.end('3\r\ntwo\r\n0\r\n\r\n')
  await client.closed
  await server.ask('/healthz')
  t.equal(await (await server.subscribe()).upTo('two\n'), 'one\ntwo\n')
  t.same(server.closes(), { ended: 1 })
})

t.test('a publisher is told why it was closed', async (t) => {
  const splitter = () => () => { throw new Error('broken') }
  const idle = await startHttp(t, { http: ':0?idle-timeout=50ms' })
  const upload = idle.begin('/pub', POST)
  upload.write('one\n')
  t.equal((await upload.answer).statusCode, 408)
  t.same(await (await idle.webSocket('/pub')).closed, [1008, 'idle-timeout'])

  const broken = await startHttp(t, { splitter })
  t.match(await broken.ask('/pub', { ...POST, body: 'one\n' }), { status: 500, text: 'splitter-error\n' })
})

for (const [delimiter, end] of [['lf', '\n'], ['nul', '\0']]) {
  t.test(`the end of a message ends a line, with --delimiter ${delimiter}`, async (t) => {
    const server = await startHttp(t, { delimiter })
    const subscriber = await server.subscribe()
    const client = await server.webSocket('/pub')
    for (const message of ['one', `two${end}`, '', `three${end}four`, Buffer.of(0xff)]) client.send(message)
    client.send('in ', { fin: false })
    client.ping()
    client.send('parts')
    await subscriber.upTo(`parts${end}`)
    t.equal(subscriber.bytes.latin1Slice(), ['one', 'two', '', 'three', 'four', '\xff', 'in parts', ''].join(end))

    client.ping('alone')
    await once(client, 'pong')
    client.close(1000, 'done')
    await server.closedFor('ended')
    t.same(server.drops(), {}, 'control frames are no unfinished line')
    t.same(server.warnings(), [])
  })
}

t.test('an oversized message ends only its connection', async (t) => {
  const server = await startHttp(t, { maxLine: 10 })
  const subscriber = await server.subscribe()
  const [client, other] = [await server.webSocket('/pub'), await server.webSocket('/pub')]
  for (const message of ['ten bytes!', 'ten bytes!\n', 'twelve bytes', 'never']) client.send(message)
  t.equal((await client.closed)[0], 1009)
  other.send('other')
  t.equal(await subscriber.upTo('other\n'), 'ten bytes!\nten bytes!\nother\n')
  t.same(server.closes(), { 'message-too-long': 1 })
  t.match(server.warnings().map(({ msg }) => msg).join('\n'), /^.*over --max-line.*$/, 'one warning, with the limit')
})

t.test('a broken frame ends only its connection', async (t) => {
  const cases = {
    unmasked: Buffer.of(0x82, 1, 65),
    'text that is not UTF-8': frame(Buffer.of(0xff), { opcode: 1 }),
    'countless fragments': Buffer.concat([frame('a', { fin: false }), ...Array(5000).fill(frame('a', { opcode: 0, fin: false }))])
  }
  const server = await startHttp(t)
  for (const bytes of Object.values(cases)) {
    const client = await server.rawWebSocket('/pub')
    client.socket.write(bytes)
    await client.closed
  }
  t.same(server.closes(), { 'bad-request': 3 })
  t.has(server.stats(), { bytesIn: 0, unfinishedBytes: 0, publishers: 0 })
})

t.test('half-sent messages share the budget for unfinished lines, and the longest silent makes room', async (t) => {
  const server = await startHttp(t, { maxLine: 1000, maxLag: 4000 })
  const subscriber = await server.subscribe()
  const clients = []
  for (const size of [800, 950, 800, 800]) {
    const client = await server.rawWebSocket('/pub')
    const before = server.stats().unfinishedBytes
    client.socket.write(frame('x'.repeat(size), { length: 1000 }))
    await until(() => server.stats().unfinishedBytes !== before)
    clients.push(client)
  }
  const { socket: late } = await server.rawWebSocket('/pub')
  late.write(frame('y'.repeat(800), { length: 1000 }))
  t.match(String(await clients[0].closed), /unfinished-budget$/)

  late.write('y'.repeat(200))
  t.equal(await subscriber.upTo('\n'), `${'y'.repeat(1000)}\n`)
  for (const { socket } of [...clients, { socket: late }]) socket.destroy()
  await until(() => server.stats().publishers === 0)
  t.equal(server.stats().unfinishedBytes, 0)
  t.equal(server.stats().drops['unfinished-line'].count + server.stats().closes['unfinished-budget'], 4)
})

t.test('large messages are not read into memory while there is no room', async (t) => {
  const server = await startHttp(t, { minSubscribers: 1 })
  const lines = numberedLines(4, 1_000_000)
  for (let start = 0; start < lines.length; start += 1_000_000) (await server.webSocket('/pub')).send(lines.subarray(start, start + 1_000_000))
  await until(() => server.stats().pausedPublishers === 4)
  t.ok(server.stats().bytesIn + server.stats().unfinishedBytes < 1_000_000)
  const received = await (await server.subscribe()).take(lines.length)
  t.ok(String(received).split('\n').sort().join() === String(lines).split('\n').sort().join())
  t.same(server.drops(), {})
})

t.test('a shutdown delivers what paused publishers had sent, and tells them', async (t) => {
  const server = await startHttp(t, { minSubscribers: 2, shutdownTimeout: '20s' })
  const subscriber = await server.subscribe()
  const client = await server.webSocket('/pub')
  const upload = server.begin('/pub', POST)
  client.send('w1')
  upload.write('p1\n')
  await until(() => server.stats().pausedPublishers === 2)
  await new Promise((resolve) => client.send('w2', resolve))
  await new Promise((resolve) => upload.write('p2\nhalf', resolve))
  // A round trip, by the end of which the server has read those.
  await server.ask('/healthz')

  await server.server.close()
  t.same(String(await subscriber.closed).split('\n').sort(), ['', 'p1', 'p2', 'w1', 'w2'])
  t.same(await client.closed, [1001, 'shutdown'])
  t.equal((await upload.answer).statusCode, 503)
  t.same(server.closes(), { shutdown: 3 })
})

for (const minSubscribers of [1, 2]) {
  t.test(`what is on its way at a shutdown is delivered, ${minSubscribers === 1 ? 'with' : 'without'} room for it`, async (t) => {
    const server = await startHttp(t, { minSubscribers, shutdownTimeout: '20s' })
    stopClock(t)
    const subscriber = await server.subscribe()
    const client = await server.rawWebSocket('/pub')
    const upload = server.begin('/pub', POST)
    client.socket.write(frame('w1'))
    upload.write('p1\np')
    await until(() => server.stats().bytesIn === 7)

    // These are sent only once the close frame has come.
    client.socket.once('data', () => {
      client.socket.write(Buffer.concat([frame('w2'), frame('', { opcode: 8 })]))
      upload.end('2')
    })
    await server.server.close()
    t.same(String(await subscriber.closed).split('\n').sort(), ['', 'p1', 'p2', 'w1', 'w2'])
    t.equal((await upload.answer).statusCode, 204)
    t.same([server.closes(), server.drops()], [{ ended: 1, shutdown: 2 }, {}])
  })
}

t.test('half a message that comes after our close frame is counted', async (t) => {
  const server = await startHttp(t)
  const client = await server.rawWebSocket('/pub')
  client.socket.once('data', () => client.socket.write(frame('half', { length: 100 })))
  await server.server.close()
  t.same([server.closes(), Object.keys(server.drops())], [{ shutdown: 1 }, ['unfinished-line']])
})
