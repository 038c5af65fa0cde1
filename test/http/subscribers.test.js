import { setImmediate as nextTurn } from 'node:timers/promises'
import fc from 'fast-check'
import { shared } from '../../lib/http/encodings.js'
import { numberedLines, Reader, until } from '../helpers/clients.js'
import { FEEDS } from '../helpers/feeds.js'
import { eventsOf, frame, head, startHttp } from './helpers.js'
import t from '../helpers/tap.js'

const AWKWARD = Buffer.concat([Buffer.from('\ufeffbom\r\n\nnul\0\n'), Buffer.of(0xff, 0xc3, 0x0a), Buffer.from('end\n')])

const eventsIn = (reader, count) => until(() => eventsOf(reader.text).length >= count && eventsOf(reader.text))
const dataOf = (events) => events.map(({ data }) => data)

for (const options of [{}, { flush: 'each' }, { flush: 'each', splitter: 'naive' }]) {
  t.test(`every kind of client gets every line with ${JSON.stringify(options)}`, async (t) => {
    const server = await startHttp(t, { ...options, shutdownTimeout: '20s' })
    const [stream, events] = [await server.read('/sub'), await server.read('/events')]
    const [text, binary] = [await server.webSocket('/sub'), await server.webSocket('/sub?binary')]
    const bytes = Buffer.concat([...Object.values(FEEDS), AWKWARD])
    await server.publish(bytes)
    await server.server.close()

    t.ok((await stream.closed).equals(bytes))
    t.same(await binary.closed, [1001, 'shutdown'])
    t.ok(Buffer.concat(binary.messages).equals(bytes))
    await Promise.all([text.closed, events.closed])
    t.ok(text.messages.join('') === String(bytes), 'text replaces only invalid UTF-8')
    t.ok(text.messages.every((message) => message.endsWith('\n')), 'a message is whole lines')
    t.ok(dataOf(eventsOf(events.text)).join('\n') + '\n' === String(bytes).replaceAll('\r\n', '\n'))
    t.same(server.drops(), {})
  })
}

t.test('an empty delivery is no message', async (t) => {
  const splitter = () => (block, deliver) => deliver(String(block) === 'drop\n' ? Buffer.alloc(0) : block)
  const server = await startHttp(t, { flush: 'each', splitter })
  const [client, stream] = [await server.webSocket('/sub'), await server.read('/sub')]
  await server.publish('drop\n')
  await server.publish('keep\n')
  t.equal(await stream.upTo('\n'), 'keep\n')
  await until(() => client.messages.includes('keep\n'))
  t.same(client.messages, ['keep\n'])
})

t.test('a line too long for one write is still one message', async (t) => {
  const server = await startHttp(t, { maxLine: '4MiB' })
  const client = await server.webSocket('/sub')
  const line = `${'€'.repeat(1_000_000)}\n`
  await server.publish(line)
  await until(() => client.messages.length > 0)
  t.ok(client.messages[0] === line)
})

for (const [delimiter, byte] of [['lf', '\n'], ['cr', '\r'], ['nul', '\0']]) {
  t.test(`no line can forge an event or a field, with --delimiter ${delimiter}`, async (t) => {
    const server = await startHttp(t, { delimiter })
    const [reader, webSocket] = [await server.read('/events'), await server.webSocket('/sub')]
    const parts = ['\r', '\n', '\r\n', '\0', ' ', ':', 'id: 1', 'event: x', 'retry: 1', 'data: y', '\u2028', '\ufeff']
    const line = fc.array(fc.constantFrom(...parts)).map((chosen) => chosen.join('').replaceAll(byte, ''))
    const lines = fc.sample(line, { seed: 6, numRuns: 500 })
    await server.publish(lines.join(byte) + byte)

    const events = await eventsIn(reader, lines.length)
    t.same(dataOf(events), lines.map((text) => text.replace(/\r$/, '').replace(/\r\n?/g, '\n')))
    t.ok(events.every((event) => String(Object.keys(event)) === 'id,data' && /^\w+-\d+$/.test(event.id)))
    await until(() => webSocket.messages.join('') === lines.join(byte) + byte)
  })
}

t.test('Last-Event-ID resumes inside the replay, and any other id gets a gap and all of it', async (t) => {
  const server = await startHttp(t, { replay: 3 })
  const first = await server.read('/events')
  await server.publish('one\ntwo\nthree\nfour\nfive\n')
  const ids = (await eventsIn(first, 5)).map(({ id }) => id)
  const [run] = ids[0].split('-')
  const all = ['three', 'four', 'five']
  const cases = [
    [ids[1], all], [ids[2], ['four', 'five']], [ids[4], []],
    [ids[0], ['{"bytes":4}', ...all]], [`${run}-10`, all],
    ...[`${run}-${'9'.repeat(400)}`, '00000000-14', 'nonsense'].map((id) => [id, ['{"bytes":null}', ...all]])
  ]
  const readers = await Promise.all(cases.map(([id]) => server.read('/events', { headers: { 'last-event-id': id } })))
  await server.publish('six\n')
  for (const [index, [id, expected]] of cases.entries()) {
    t.same(dataOf(eventsOf(await readers[index].upTo('six\n\n'))), [...expected, 'six'], id.slice(0, 20))
  }
})

t.test('?heartbeat reaches every kind of client, and leaves the place to resume alone', async (t) => {
  const server = await startHttp(t, { http: ':0?heartbeat=20ms' })
  const [stream, events, webSocket] = [await server.read('/sub'), await server.read('/events'), await server.webSocket('/sub')]
  t.same((await eventsIn(events, 2)).slice(0, 2), [{ data: '' }, { data: '' }])
  t.match(await stream.upTo('\n\n'), /^\n+$/)
  t.equal(await until(() => webSocket.messages[0]), '\n')
})

t.test('?match and ?exclude apply to every way of reading', async (t) => {
  const server = await startHttp(t, { http: ':0?match=^a&exclude=x' })
  const tail = await server.read('/tail')
  await server.publish('a1\nb\nax\n')
  t.same(JSON.parse(await tail.upTo('\n')), { lines: ['a1'], skippedBytes: 0 }, 'also with no subscriber')

  const [stream, events, webSocket] = [await server.read('/sub'), await server.read('/events'), await server.webSocket('/sub')]
  await server.publish('b\nax\na2\n')
  t.equal(await stream.upTo('\n'), 'a2\n')
  t.same(dataOf(await eventsIn(events, 1)), ['a2'])
  t.equal(await until(() => webSocket.messages[0]), 'a2\n')
})

t.test('a batch is encoded once for all who are at it', async (t) => {
  let calls = 0
  const encode = shared((lines) => Buffer.from(`${++calls}${lines}`))
  const batch = Buffer.from('a\n')
  t.equal(encode(batch, 0), encode(batch, 0))
  t.equal(String(encode(batch, 2)), '2a\n')
})

t.test('a subscriber that leaves is counted as ended, or as reset', async (t) => {
  const server = await startHttp(t)
  const [polite, rude] = [await server.raw(head('GET /sub')), await server.raw(head('GET /events'))]
  await Promise.all([polite.upTo('\r\n\r\n'), rude.upTo('\r\n\r\n')])
  polite.socket.destroy()
  rude.socket.resetAndDestroy()
  ;(await server.webSocket('/sub')).close()
  ;(await server.webSocket('/sub')).terminate()
  await until(() => server.stats().subscribers === 0)
  t.same(server.closes(), { ended: 2, reset: 2 })
})

t.test('what a WebSocket subscriber sends is ignored, up to a limit', async (t) => {
  const server = await startHttp(t)
  const client = await server.webSocket('/sub')
  client.send('hello')
  const pongs = []
  client.on('pong', (pong) => pongs.push(String(pong)))
  for (const ping of ['a', 'b', 'last']) client.ping(ping)
  await until(() => pongs.includes('last'))
  client.send(Buffer.alloc(5000))
  t.equal((await client.closed)[0], 1009)
  t.same(server.closes(), { 'message-too-long': 1 })
  t.equal(server.stats().bytesIn, 0)
})

t.test('a burst of pings is not answered one for one', async (t) => {
  const server = await startHttp(t)
  const client = await server.rawWebSocket('/sub')
  const before = client.length
  client.socket.write(Buffer.concat([...Array(1000).fill(frame('ping', { opcode: 9 })), frame('last', { opcode: 9 })]))
  await client.upTo('last')
  t.ok(client.length - before < 100)
})

t.test('/tail is a bounded sample that says what it skipped, and is no subscriber', async (t) => {
  const server = await startHttp(t)
  const tail = await server.read('/tail')
  const samples = () => tail.text.split('\n').slice(0, -1).map((line) => JSON.parse(line))
  const lines = Buffer.concat([numberedLines(50_000), Buffer.from('end\n')])
  await server.publish(lines)
  await tail.upTo('"end"]}\n')
  t.ok(samples().every((sample) => sample.lines.length <= 200))
  const accounted = samples().map((sample) => sample.skippedBytes + sample.lines.join('\n').length + 1)
  t.equal(accounted.reduce((sum, bytes) => sum + bytes), lines.length)

  await server.publish(`${'x'.repeat(100_000)}\n`)
  await tail.upTo('…"]}\n')
  t.same(samples().at(-1).lines, [`${'x'.repeat(2000)}…`])
  t.equal(server.stats().opened.subscriber, 0)

  tail.socket.destroy()
  const next = new Reader(await server.open('/tail'))
  await server.publish('\nagain\r\n')
  t.same(JSON.parse(await next.upTo('\n')), { skippedBytes: 0, lines: ['', 'again'] })
})

t.test('events are written in portions, so that a client that stops holds little', async (t) => {
  const server = await startHttp(t)
  const response = await server.open('/events')
  await server.server.publish(Buffer.alloc(800_000, '\n'))
  const { bytes } = await until(async () => (await server.report()).connections.find(({ bytes }) => bytes > 0))
  t.ok(bytes < 800_000 && bytes % (32 * 1024 + 1) === 0)
  response.destroy()

  const reader = await server.read('/events')
  await server.server.publish(numberedLines(2000))
  await until(() => eventsOf(reader.text).length === 2000)
  t.equal(eventsOf(reader.text).map(({ data }) => `${data}\n`).join(''), String(numberedLines(2000)))
})

t.test('/sub?lines sends each line as a message, without its delimiter', async (t) => {
  const server = await startHttp(t, { maxLine: '4MiB' })
  const [text, binary] = [await server.webSocket('/sub?lines'), await server.webSocket('/sub?lines&binary')]
  const long = ['€'.repeat(500_000), 'short', Buffer.alloc(50_000, 0xff)].flatMap((line) => [Buffer.from(line), Buffer.from('\n')])
  const bytes = Buffer.concat([numberedLines(1000), ...long, AWKWARD])
  // A pong must not land inside a frame.
  for (const client of [text, binary]) client.on('pong', () => client.ping()).ping()
  await server.publish(bytes)
  await until(() => [text, binary].every(({ messages }) => String(messages.at(-1)) === 'end'))
  t.ok(JSON.stringify(text.messages) === JSON.stringify(String(bytes).split('\n').slice(0, -1)))
  t.ok(Buffer.concat(binary.messages.flatMap((message) => [message, Buffer.from('\n')])).equals(bytes))
  t.match(await server.ask('/sub?lines'), { status: 400, text: 'WebSocket' })
})

for (const io of ['auto', 'streams']) {
  t.test(`small messages stay whole when the socket fills, with --io ${io}`, async (t) => {
    const server = await startHttp(t, { io })
    const client = await server.webSocket('/sub')
    client.pause()
    const batches = []
    while (server.stats().bytesPublished === server.stats().bytesOut) {
      batches.push(numberedLines(30, 1000, batches.length * 30))
      await server.server.publish(batches.at(-1))
      await nextTurn()
    }
    client.resume()
    await server.publish('end\n')
    await until(() => client.messages.at(-1)?.endsWith('end\n'))
    t.ok(client.messages.join('') === `${batches.join('')}end\n`)
  })
}

t.test('the portions of a large batch are each encoded once, and not kept without bound', async (t) => {
  let calls = 0
  const encode = shared((lines) => { calls++; return lines })
  const portion = Buffer.alloc(32 * 1024)
  const readUpTo = (count) => { for (let index = 0; index < count; index++) encode(portion, index * portion.length) }
  for (let client = 0; client < 3; client++) readUpTo(32)
  t.equal(calls, 32)
  readUpTo(200)
  readUpTo(1)
  t.equal(calls, 201)
})

t.test('a client of /sub that closes its sending side keeps receiving, and one that leaves is let go', async (t) => {
  const server = await startHttp(t)
  const response = await server.open('/sub')
  const reader = new Reader(response)
  response.socket.end()
  const old = await server.raw('GET /sub HTTP/1.0\r\n\r\n')
  old.socket.end()
  await old.upTo('\r\n\r\n')
  const leaver = await server.read('/sub')
  leaver.socket.destroy()
  await server.closedFor('ended')

  await server.publish('one\n')
  await server.server.close()
  t.equal(String(await reader.closed), 'one\n')
  t.ok(response.complete)
  t.match(String(await old.closed), /\r\n\r\none\n$/)
})
