import { once } from 'node:events'
import { text } from 'node:stream/consumers'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { pino } from 'pino'
import { createServer } from '../../lib/index.js'
import { until } from '../helpers/clients.js'
import { privateHost } from '../helpers/far-ends.js'
import { startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'

t.test('events have the fields of the log', async (t) => {
  const { server, publish, logs } = await startServer(t, { maxLine: 10 })
  const events = Promise.all(['connection', 'drop', 'disconnect'].map(async (name) => (await once(server, name))[0]))
  await publish('a line that is too long\n')
  const [connection, drop, disconnect] = await events
  t.match([connection, drop, disconnect], [{ role: 'publisher', peer: /^127/ }, { reason: 'line-too-long', bytes: Number }, { reason: 'ended' }])
  const logged = logs.filter(({ peer }) => peer === connection.peer).map(({ level, time, pid, hostname, msg, ...fields }) => fields)
  t.same(JSON.parse(JSON.stringify([connection, drop, disconnect])), logged)
})

t.test('a link says when it connects and when it is lost', async (t) => {
  const far = await startServer(t, { sub: `${privateHost()}:0` })
  const server = createServer({ from: far.sub, sub: 0 })
  t.teardown(() => server.close())
  const links = []
  server.on('link', (link) => links.push(link))
  await server.listen()
  await until(() => far.stats().subscribers === 1)
  await far.server.close()
  await until(() => links.length >= 2)
  t.match(links, [{ role: 'from', address: far.sub[0], connected: true }, { connected: false }])
})

t.test('a listener that throws or calls the server disturbs neither the feed nor other listeners', async (t) => {
  const { server, publish, warnings } = await startServer(t)
  const output = text(server.readable())
  await once(server, 'connection')
  server.on('connection', (event) => { delete event.role; throw new Error('at once') })
  server.on('connection', async () => { throw new Error('later') })
  server.once('disconnect', ({ role }) => server.publish(`${role} left`).then(() => server.close()))
  const connected = once(server, 'connection')
  await publish('line\n')
  t.equal(await output, 'line\npublisher left\n')
  t.match(await connected, [{ role: 'publisher' }])
  t.match(warnings(), [{ msg: /connection event threw: at once/ }, { msg: /later/ }])
})

t.test('without a logger, a listener\'s error is a process warning', async (t) => {
  const warnings = t.capture(process, 'emitWarning')
  const server = createServer().on('connection', () => { throw new Error('oops') })
  server.subscribe()
  await server.close()
  await new Promise(setImmediate)
  t.match(warnings(), [{ args: [/threw: oops/] }])
})

t.test('a logger with no levels of its own follows logLevel, through a reload too', async (t) => {
  const levels = []
  const logger = Object.freeze(Object.fromEntries(['debug', 'info', 'warn', 'error'].map((level) => [level, () => levels.push(level)])))
  const options = { pub: 0, sub: 0, splitter: 'raw', logger, signal: new AbortController().signal }
  const server = createServer({ ...options, logLevel: 'warn' })
  t.teardown(() => server.close())
  await server.listen()
  t.same(levels.splice(0), ['warn'])
  await server.reload({ ...options, logLevel: 'info' })
  t.same(levels, ['info'])
  t.throws(() => createServer({ logger: true }), { code: 'ERR_PUBSUB_USAGE', message: /^logger: / })
})

t.test('a reload changes the server\'s level, and not that of the program\'s logger', async (t) => {
  const entries = []
  const logger = pino({ level: 'error' }, { write: (entry) => entries.push(JSON.parse(entry).msg) })
  const server = createServer({ logger })
  await server.reload({ logLevel: 'debug' })
  t.match(entries, [/^reloaded/])
  t.equal(logger.level, 'error')
})

for (const method of ['publish', 'writable']) {
  t.test(`a listener that sets itself off through ${method} lets the event loop turn`, async (t) => {
    const server = createServer({ maxLine: 4 })
    const stream = server.writable()
    const publish = () => method === 'publish' ? server.publish('too long\n') : stream.write('too long\n')
    const most = 5000
    let drops = 0
    server.on('drop', () => ++drops < most && publish())
    publish()
    await once(server, 'drop')
    await nextTurn()
    t.ok(drops < most)
    server.removeAllListeners('drop')
    await server.close()
  })
}

t.test('calls of publish that nobody awaits keep their order, and a close waits for them', async (t) => {
  const server = createServer()
  const heard = text(server.readable())
  const lines = Array.from({ length: 2000 }, (_, number) => `${number}\n`)
  for (const line of lines) server.publish(line)
  await server.close()
  t.equal(await heard, lines.join(''))
})

t.test('a loop that leaves after its line has dropped nothing, and one that leaves a line unread has', async (t) => {
  for (const [lines, expected] of [['hello', []], ['hello\nunread', [['undelivered', 7]]]]) {
    const { server } = await startServer(t)
    const drops = []
    server.on('drop', ({ reason, bytes }) => drops.push([reason, bytes]))
    const subscription = server.subscribe()
    await server.publish(lines)
    for await (const line of subscription) if (String(line) === 'hello') break
    await server.close()
    t.strictSame(drops, expected)
  }
})
