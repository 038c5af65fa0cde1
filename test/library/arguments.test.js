import { createServer } from '../../lib/index.js'
import { readOptions } from '../../lib/library/arguments.js'
import t from '../helpers/tap.js'

const NOT_OPTIONS = [
  [7000, 'a number'], [0, 'a number'], ['7000', 'a string'], [true, 'a boolean'], [null, 'null'], [() => {}, 'a function'],
  [[], 'a list'], [/error/, 'a RegExp'], [new Map(), 'a Map'], [Promise.resolve({}), 'a Promise'], [AbortSignal.abort(), 'an AbortSignal']
]
const usage = (message) => ({ code: 'ERR_PUBSUB_USAGE', message })

t.test('what is no object of options is a usage error that says what to pass', async (t) => {
  for (const [value, kind] of NOT_OPTIONS) {
    t.throws(() => createServer(value), usage(`createServer takes an object of options, such as { pub: 7000, sub: 7001 }, and got ${kind}`))
    t.throws(() => readOptions('subscribe', value, ['match', 'signal']), usage(`subscribe takes an object with any of match, signal, and got ${kind}`))
  }
  t.throws(() => readOptions('listen', 7000, []), usage('listen takes no arguments, and got a number'))
})

t.test('an unknown key is a usage error that lists the known ones', async (t) => {
  t.throws(() => readOptions('subscribe', { matches: 'x' }, ['match', 'signal']), usage('matches: is not an option of subscribe, which takes match, signal'))
})

t.test('options may be left out, or be any kind of plain object', async (t) => {
  t.strictSame(readOptions('subscribe', undefined, ['match']), {})
  for (const options of [{ match: 'x' }, Object.create(null), new (class Settings {})()]) t.equal(readOptions('subscribe', options, ['match']), options)
})

t.test('each method refuses what it would otherwise ignore, and nothing joins or listens', async (t) => {
  const server = createServer({ pub: 0, sub: 0 })
  t.teardown(() => server.close())
  for (const [value, kind] of NOT_OPTIONS) {
    for (const method of ['subscribe', 'readable', 'reload']) t.throws(() => server[method](value), usage(new RegExp(`^${method} takes .*, and got ${kind}$`)))
    await t.rejects(server.listen(value), usage(/^listen takes no arguments; give the ports to createServer/))
  }
  for (const method of ['subscribe', 'readable']) t.throws(() => server[method]({ matches: 'x' }), usage(`matches: is not an option of ${method}`))
  await t.rejects(server.listen({ port: 0 }), usage(/^listen takes no arguments/))
  await t.rejects(server.reload({ pub: 0, subs: 0 }), usage(/subs is not an option/))
  t.strictSame([server.stats().opened.subscriber, server.stats().endpoints], [0, []])
})
