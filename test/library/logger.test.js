import { startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'

const METHODS = ['debug', 'info', 'warn', 'error']
const loggerOf = (method) => Object.fromEntries(METHODS.map((name) => [name, method]))
const fail = () => { throw new Error('disk full') }

for (const [name, logger] of Object.entries({
  throws: loggerOf(fail),
  rejects: loggerOf(async () => fail()),
  'throws what is no error': loggerOf(() => { throw Object.create(null) }),
  'has a child that throws': { ...loggerOf(() => {}), child: () => loggerOf(fail) },
  'cannot make a child': { ...loggerOf(() => {}), child: fail }
})) {
  t.test(`a logger that ${name} disturbs nothing, and is warned of once`, async (t) => {
    const warnings = t.capture(process, 'emitWarning')
    const options = { pub: 0, sub: 0, maxLine: 8, shutdownTimeout: 100, io: process.env.PUBSUB_IO, logger, logLevel: 'debug' }
    const { server, subscribe, publish } = await startServer(t, options)
    server.on('drop', fail)
    const subscriber = await subscribe()
    await publish('far too long\none\n')
    await server.reload({ ...options, logLevel: 'info' })
    await publish('two\n')
    t.equal(await subscriber.upTo('two\n'), 'one\ntwo\n')
    await server.close()
    t.equal(await server.closed, undefined)
    t.match(warnings().map(({ args }) => args[0]).join('\n'), /^the logger threw, so log entries may be missing: .*$/)
  })
}

t.test('a logger that cannot make a child is used itself', async (t) => {
  t.capture(process, 'emitWarning')
  const messages = []
  await startServer(t, { logger: { info: (...entry) => messages.push(entry.at(-1)), child: fail }, logLevel: 'info' })
  t.ok(messages.includes('listening'))
})
