import { getEventListeners } from 'node:events'
import { Readable } from 'node:stream'
import { text } from 'node:stream/consumers'
import { Counters } from '../../lib/core/counters.js'
import { Hub } from '../../lib/core/hub.js'
import { createServer } from '../../lib/index.js'
import { Loops } from '../../lib/library/subscription-loops.js'
import { Subscriptions } from '../../lib/library/subscribe.js'
import { resolveOptions } from '../../lib/options/resolve.js'
import { connect } from '../helpers/clients.js'
import { runCommand, WITHOUT_COVERAGE } from '../helpers/command.js'
import { startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'

const collect = (lines) => Readable.from(lines).map(String).toArray()

for (const method of ['subscribe', 'readable']) {
  t.test(`${method}: an abort leaves a quiet feed at once, and throws as Node's own do`, async (t) => {
    const server = createServer()
    const controller = new AbortController()
    const reading = collect(server[method]({ signal: controller.signal }))
    await new Promise(setImmediate)
    controller.abort('enough')
    t.equal(server.stats().subscribers, 0)
    await t.rejects(reading, { name: 'AbortError', code: 'ABORT_ERR', cause: 'enough' })
    await t.rejects(collect(server[method]({ signal: controller.signal })), { name: 'AbortError' })
    t.equal(server.stats().subscribers, 0)
  })

  t.test(`${method}: wrong options are refused, and nothing joins`, async (t) => {
    const server = createServer()
    for (const options of [{ match: '(' }, { exclude: /x/ }, { match: [''] }, { signal: new AbortController() }]) {
      t.throws(() => server[method](options), { code: 'ERR_PUBSUB_USAGE', message: new RegExp(`^${Object.keys(options)}: `) })
    }
    t.equal(server.stats().opened.subscriber, 0)
    t.throws(() => createServer({ splitter: 'raw' })[method]({ match: 'x' }), { message: /needs whole lines/ })
  })
}

t.test('no line comes after an abort', async (t) => {
  const server = createServer()
  const controller = new AbortController()
  const lines = server.subscribe({ signal: controller.signal })
  await server.publish('one\ntwo')
  await lines.next()
  controller.abort()
  await t.rejects(lines.next(), { name: 'AbortError' })
})

t.test('a filtered subscription joins at once, and gets only its lines', async (t) => {
  const server = createServer()
  await server.publish('ERROR before')
  const lines = server.subscribe({ match: ['^ERROR', '(?i)^warn'], exclude: 'noise' })
  const bytes = server.readable({ exclude: 'ERROR' })
  server.publish('ERROR one\r\ninfo\nERROR noise\nWarn two')
  await server.close()
  t.same(await collect(lines), ['ERROR one\r', 'Warn two'])
  t.equal(await text(bytes), 'info\nWarn two\n')
})

t.test('a filtered subscription gets its lines of the replay, on a quiet feed too', async (t) => {
  const server = createServer({ replay: 3 })
  await server.publish('a1\nb1\na2\nb2')
  await new Promise(setImmediate)
  const lines = server.subscribe({ match: 'a' })
  t.equal(String((await lines.next()).value), 'a2')
  await server.close()
  t.same(await collect(lines), [])
})

// In a process of its own, where no filter has been loaded yet.
t.test('a filtered subscription can be made while an address is loading its filter', async (t) => {
  const program = `import { createServer } from 'line-pubsub'
    const server = createServer({ pub: 0, sub: 'tcp://:0?match=a' })
    const loading = import('./lib/filter/index.js')
    for (let turn = 0; turn < 4; turn++) await new Promise(setImmediate)
    server.subscribe({ match: 'b' })
    await loading`
  t.match(await runCommand(t, ['--input-type=module', '-e', program], { command: WITHOUT_COVERAGE.slice(0, -1) }), { code: 0 })
})

t.test('a filter\'s view is closed when its subscription leaves', async (t) => {
  const config = resolveOptions({})
  const hub = new Hub(config, new Counters())
  const views = t.capture(hub, 'view', hub.view)
  const lines = new Subscriptions(hub, () => config, new Loops()).subscribe({ match: 'x' })
  const closes = t.capture(views()[0].returned, 'close')
  await lines.return()
  t.equal(closes().length, 1)
})

t.test('a signal that outlives the server and its subscriptions keeps no listener', async (t) => {
  const { signal } = new AbortController()
  const server = createServer({ signal })
  await server.subscribe({ signal }).return()
  server.readable({ signal }).destroy()
  const reading = collect(server.subscribe({ signal }))
  await server.close()
  await Promise.all([reading, server.closed])
  t.same(getEventListeners(signal, 'abort'), [])
})

t.test('the server closes when its signal aborts', async (t) => {
  const controller = new AbortController()
  const { server, pub } = await startServer(t, { signal: controller.signal })
  controller.abort()
  t.equal(await server.closed, undefined)
  await t.rejects(connect(t, pub[0]), { code: 'ECONNREFUSED' })
  await t.rejects(createServer({ signal: controller.signal }).listen(), { code: 'ERR_PUBSUB_CLOSED' })
})

t.test('a subscription and the server can be disposed of', async (t) => {
  const server = createServer()
  await server.subscribe()[Symbol.asyncDispose]()
  t.match(server.stats(), { subscribers: 0, closes: { ended: 1 } })
  await server[Symbol.asyncDispose]()
  await t.rejects(server.publish('late'), { code: 'ERR_PUBSUB_CLOSED' })
})

t.test('readable refuses the options of other streams, which it would not honour', async (t) => {
  const server = createServer()
  for (const options of [{ encoding: 'utf8' }, { objectMode: true }, { highWaterMark: 1 }]) {
    t.throws(() => server.readable(options), { code: 'ERR_PUBSUB_USAGE', message: new RegExp(`^${Object.keys(options)}: `) })
  }
  t.equal(server.stats().opened.subscriber, 0)
})
