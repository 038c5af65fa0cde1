// A reload that edits an address at which subscribers connect.
import { connect, numberedLines, Reader, until } from '../helpers/clients.js'
import { droppedBytes, splitLines } from '../helpers/far-ends.js'
import { keepPublishing } from '../helpers/load.js'
import { withSettings } from '../helpers/reloadable.js'
import { clientsOf, eventsOf } from '../http/helpers.js'
import { start } from './helpers.js'
import t from '../helpers/tap.js'

/** `open` gives a function that returns the lines which the client has had. */
const CLIENTS = {
  '--sub': { flag: 'sub', open: (server) => server.subscribe().then((reader) => () => reader.text) },
  'GET /sub': { flag: 'http', open: (server) => server.read('/sub').then((reader) => () => reader.text) },
  'GET /sub with a filter of its own': { flag: 'http', open: (server) => server.read('/sub?exclude=^never').then((reader) => () => reader.text) },
  '/events': {
    flag: 'http',
    open: (server) => server.read('/events').then((reader) => () => eventsOf(reader.text).flatMap(({ data }) => data === undefined ? [] : `${data}\n`).join(''))
  },
  WebSocket: { flag: 'http', open: (server) => server.webSocket('/sub').then(({ messages }) => () => messages.map((message) => String(message).replace(/\n?$/, '\n')).join('')) }
}

const EDITS = {
  'edits its filter': { from: 'exclude=^new', to: 'exclude=^old', later: 'new\nlast\n' },
  'gives it a filter': { to: 'exclude=^old', later: 'new\nlast\n' },
  'takes its filter away': { from: 'exclude=^new' },
  'changes its policy': { from: 'slow-subscriber=skip', to: 'slow-subscriber=wait' },
  'gives it a heartbeat': { to: 'heartbeat=1h' }
}

async function setUp (t, flag, setting, options) {
  const server = clientsOf(t, await start(t, { http: 0, httpSub: true, [flag]: withSettings('0', setting), ...options }))
  return { ...server, edit: (setting) => server.reload({ [flag]: withSettings('0', setting) }) }
}

t.jobs = 3

for (const [name, { flag, open }] of Object.entries(CLIENTS)) {
  for (const [edit, { from, to, later = 'old\nnew\nlast\n' }] of Object.entries(EDITS)) {
    t.test(`${name}: a client stays through a reload that ${edit} under load, and gets each line once`, async (t) => {
      const server = await setUp(t, flag, from)
      const received = await open(server)
      const publisher = (await connect(t, server.pub[0])).resume()
      const load = keepPublishing(publisher, 'load')
      await until(received)
      await server.edit(to)
      await load.stop()
      await until(() => publisher.closed)
      await server.publish('old\nnew\nlast\n')
      await until(() => received().endsWith('last\n'))
      const lines = splitLines(received())
      t.strictSame(lines.slice(0, load.next).map((line) => Number(line.split(' ')[1])), [...Array(load.next).keys()])
      t.equal(lines.slice(load.next).join(''), later)
    })
  }

  for (const from of ['', 'match=^[ab]']) {
    t.test(`${name}: with --replay, a newcomer gets only what the new filter keeps, where ${from ? 'there was another' : 'there was none'}`, async (t) => {
      const server = await setUp(t, flag, from, { replay: 100 })
      const member = await open(server)
      await server.publish('a1\nb1\na2\nb2\n')
      await until(() => member().endsWith('b2\n'))
      await server.edit('match=^b')
      const newcomer = await open(server)
      await server.publish('a3\nb3\n')
      await until(() => member().endsWith('b3\n') && newcomer().endsWith('b3\n'))
      t.strictSame([member(), newcomer()], ['a1\nb1\na2\nb2\nb3\n', 'b1\nb2\nb3\n'])
    })
  }

  if (flag !== 'http') continue
  t.test(`${name}: turning --http-sub off ends its clients and no others, and turning it on lets new ones in`, async (t) => {
    const server = await setUp(t, flag, '', { httpPub: true })
    const [leaving, staying, publisher] = [await open(server), await server.subscribe(), await server.webSocket('/pub')]
    publisher.send('one')
    await until(leaving)
    await server.reload({ httpSub: false })
    await until(() => server.stats().subscribers === 1)
    t.equal((await server.ask('/sub')).status, 404)
    publisher.send('two')
    await staying.upTo('two\n')

    await server.reload()
    const newcomer = await open(server)
    publisher.send('three')
    await until(newcomer)
    t.strictSame([leaving(), newcomer(), await staying.upTo('three\n')], ['one\n', 'three\n', 'one\ntwo\nthree\n'])
  })
}

// More than the kernel's buffers hold.
const FLOOD = numberedLines(160_000)

for (const [edit, { from, to, later = 'old\nnew\nlast\n' }] of Object.entries(EDITS)) {
  t.test(`a subscriber that is behind keeps its backlog through a reload that ${edit}`, async (t) => {
    const server = await setUp(t, 'sub', from, { maxLag: '1GiB' })
    const socket = await server.join()
    await server.publish(FLOOD)
    await server.edit(to)
    await server.publish('old\nnew\nlast\n')
    const expected = Buffer.concat([FLOOD, Buffer.from(later)])
    t.ok((await new Reader(socket).take(expected.length)).equals(expected))
  })
}

t.test('a new policy applies to a subscriber that is holding publishers up', async (t) => {
  const server = await setUp(t, 'sub', 'slow-subscriber=wait', { maxLag: '1MiB', maxLine: '1KiB' })
  await server.join()
  const publishing = server.publish(FLOOD)
  await server.heldUp()
  await server.edit('slow-subscriber=skip')
  await publishing
  t.strictSame([server.stats().subscribers, Object.keys(droppedBytes(server.stats()))], [1, ['skipped']])
})

t.test('a new heartbeat reaches a subscriber that is connected', async (t) => {
  const server = await setUp(t, 'sub', 'heartbeat=1h')
  const subscriber = await server.subscribe()
  await server.edit('heartbeat=10ms')
  t.match(String(await subscriber.take(2)), /^\n+$/)
})
