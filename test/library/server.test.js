import { pino } from 'pino'
import { createServer } from '../../lib/index.js'
import { connect, numberedLines, Reader } from '../helpers/clients.js'
import { runCommand } from '../helpers/command.js'
import { startServer } from '../helpers/server.js'
import { startHttp } from '../http/helpers.js'
import t from '../helpers/tap.js'

async function collect (lines) {
  const all = []
  for await (const line of lines) all.push(String(line))
  return all
}

t.test('a subscription joins when it is made, and gets Buffers without the delimiter', async (t) => {
  const { server, publish } = await startServer(t)
  await server.publish('before')
  const lines = server.subscribe()
  await server.publish('hello')
  await server.publish(Buffer.from('a\r\nb\n'))
  await server.publish('')
  await publish('from a socket\n')
  t.strictSame(await lines.next(), { value: Buffer.from('hello'), done: false })
  await server.close()
  t.same(await collect(lines), ['a\r', 'b', '', 'from a socket'])
})

t.test('leaving the loop leaves the feed, even while a line is awaited', async (t) => {
  const { server, stats } = await startServer(t)
  const lines = server.subscribe()
  await server.publish('one\ntwo')
  for await (const line of lines) if (line) break
  const idle = server.subscribe()
  const awaited = idle.next()
  await idle.return()
  t.same(await awaited, { value: undefined, done: true })
  t.match(stats(), { subscribers: 0, closes: { ended: 2 } })
})

t.test('calls that are not awaited keep their order and their bytes, also before listen and up to close', async (t) => {
  const server = createServer()
  const lines = server.subscribe()
  const reused = Buffer.from('0\n')
  for (let digit = 0; digit < 5; digit++) server.publish(reused.fill(String(digit), 0, 1))
  await server.close()
  t.same(await collect(lines), ['0', '1', '2', '3', '4'])
})

t.test('publish resolves when there is room', async (t) => {
  const { server, heldUp } = await startHttp(t, { maxLine: 100, maxLag: 1000 })
  const lines = server.subscribe()
  let isResolved = false
  const publishing = server.publish(numberedLines(100)).then(() => { isResolved = true })
  await heldUp()
  t.equal(isResolved, false)
  const collecting = collect(lines)
  await publishing
  await server.close()
  t.equal((await collecting).length, 100)
})

t.test('a loop of publish does not starve the sockets', async (t) => {
  const { server, sub } = await startServer(t)
  let reader
  connect(t, sub[0]).then((socket) => { reader = new Reader(socket) })
  let published = 0
  for (; published < 1e5 && !reader?.length; published++) await server.publish('x')
  t.ok(published < 1e5)
})

t.test('a subscription that falls behind is cut off, or skips if it asked to', async (t) => {
  const { server, subscribe } = await startServer(t, { maxLine: 100, maxLag: 10_000 })
  await subscribe()
  const [cut, skipping] = [server.subscribe(), server.subscribe({ slowSubscriber: 'skip' })]
  await server.publish(numberedLines(1000))
  await server.close()
  await t.rejects(collect(cut), { code: 'ERR_PUBSUB_CUT', message: /max-lag/ })
  const lines = await collect(skipping)
  t.ok(lines.length > 0 && lines.length < 1000)
})

t.test('a splitter that throws rejects that publish, and the next one works', async (t) => {
  const { server } = await startServer(t, { splitter: new URL('../fixtures/shout.js', import.meta.url).pathname })
  const lines = server.subscribe()
  await t.rejects(server.publish('boom'), { code: 'ERR_PUBSUB_CUT', message: /no explosives/ })
  await server.publish('fine')
  t.equal(String((await lines.next()).value), 'FINE')
})

t.test('stats is a snapshot', async (t) => {
  const { server, subscribe, publish } = await startServer(t)
  const [subscriber] = [await subscribe(), await subscribe()]
  const before = server.stats()
  await publish('four\n')
  await subscriber.upTo('\n')
  t.match(server.stats(), { publishers: 0, subscribers: 2, bytesIn: 5, bytesPublished: 5, bytesOut: 10, opened: { publisher: 1 }, closes: { ended: 1 } })
  t.match(before, { bytesIn: 0, opened: { publisher: 0 }, closes: { ended: 0 } })
})

t.test('misuse has a code, and a message that names the cause', async (t) => {
  t.throws(() => createServer({ maxLags: 1 }), { code: 'ERR_PUBSUB_USAGE', message: /^maxLags is not an option/ })
  t.throws(() => createServer({ maxLag: 'lots' }), { code: 'ERR_PUBSUB_USAGE', message: /^maxLag: "lots" is not a size/ })
  const { server } = await startServer(t)
  t.throws(() => server.subscribe({ slowSubscriber: 'never' }), { code: 'ERR_PUBSUB_USAGE' })
  await t.rejects(server.publish({ line: 1 }), { code: 'ERR_PUBSUB_USAGE' })
  await Promise.all([server.close(), server.close()])
  t.throws(() => server.subscribe(), { code: 'ERR_PUBSUB_CLOSED' })
  await t.rejects(server.publish('late'), { code: 'ERR_PUBSUB_CLOSED' })
  await t.rejects(server.listen(), { code: 'ERR_PUBSUB_CLOSED' })
})

t.test('when one port is taken, nothing stays bound', async (t) => {
  const [taken, freed] = [await startServer(t), await startServer(t)]
  await freed.server.close()
  const server = createServer({ sub: freed.sub, pub: taken.pub })
  await t.rejects(server.listen(), { code: 'ERR_PUBSUB_START', message: /^cannot listen on --pub tcp:\S+: the address is in use/ })
  await t.rejects(connect(t, freed.sub[0]), { code: 'ECONNREFUSED' })
})

t.test('closing while it starts leaves nothing bound', async (t) => {
  const server = createServer({ pub: 0, sub: 0 })
  const [{ pub }] = await Promise.all([server.listen(), server.close()])
  await t.rejects(connect(t, pub[0]), { code: 'ECONNREFUSED' })
})

t.test('logLevel applies to the given logger', async (t) => {
  const entries = []
  const logger = pino({}, { write: (entry) => entries.push(JSON.parse(entry).msg) })
  await startServer(t, { logger, logLevel: 'warn', splitter: 'raw' })
  t.match(entries, [/raw is incorrect/])
  t.equal(entries.length, 1)
})

t.test('a program that uses it prints nothing, loads only what it needs, and ends by itself', async (t) => {
  const hooks = 'data:text/javascript,' + encodeURIComponent(`export function resolve (name, context, next) {
    if (/^(yargs|pino|ws|re2js|prom-client|split2|@nats-io|node:(http|tls|dgram))/.test(name)) throw new Error('loaded ' + name)
    return next(name, context)
  }`)
  const program = `(await import('node:module')).register(${JSON.stringify(hooks)})
    const { createServer } = await import('line-pubsub')
    const server = createServer({ pub: 0, sub: 0 })
    await server.listen()
    await server.publish('nobody hears this')
    await server.close()`
  const result = await runCommand(t, ['--no-deprecation', '--input-type=module', '-e', program], { command: [process.execPath] })
  t.same(result, { code: 0, stdout: '', stderr: '' })
})
