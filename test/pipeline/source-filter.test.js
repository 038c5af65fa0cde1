import { pass } from './framings/helpers.js'
import { startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'

t.test('a filter sees framed lines before their template, and counts what it rejects', async (t) => {
  const { text, drops } = await pass('delimiter=nul&match=^a&match=^b&exclude=x$&template=> {line}', ['a1\0c\0b2\0ax\0', 'd\0', 'a3\0'])
  t.strictSame([text, drops], ['> a1\n> b2\n> a3\n', { filtered: [3, 7] }])
})

t.test('it is for its own address, logs nothing, and on --http is still for subscribers', async (t) => {
  const { http, publish, subscribe, warnings } = await startServer(t, { pub: '0?match=kept', http: '0?match=kept', httpPub: true, httpSub: true })
  const subscriber = await subscribe()
  await publish('lost\nkept\n')
  await fetch(`${http}/pub`, { method: 'POST', body: 'posted\n' })
  t.equal(await subscriber.upTo('posted\n'), 'kept\nposted\n')
  t.strictSame(warnings(), [])
})

t.test('a broken expression stops the start', async (t) => {
  await t.rejects(startServer(t, { pub: '0?match=(' }), { code: 'ERR_PUBSUB_USAGE', message: /\?match/ })
})
