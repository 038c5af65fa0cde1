import { join } from 'node:path'
import { closed, connect, Reader, until } from '../helpers/clients.js'
import { makeFolder } from '../helpers/folder.js'
import { startServer } from '../helpers/server.js'
import { closesOf, makeTokenFiles, messagesOf, PUB_TOKEN, SUB_TOKEN } from './helpers.js'
import t from '../helpers/tap.js'

/** A server whose hook lets subscribers in, and asks `judge` about publishers. */
async function startJudged (t, judge, options) {
  const asked = []
  function authorize (client) {
    if (client.role === 'subscriber') return true
    asked.push(client)
    return judge(client)
  }
  return { ...await startServer(t, { authorize, ...options }), asked }
}

t.test('without ?token no line is taken, and the hook sees the role and the plain IPv4 address', async (t) => {
  const { asked, publish, subscribe, pub } = await startJudged(t, () => true, { pub: '[::]:0' })
  const reader = await subscribe()
  await publish('first\nsecond\n', pub[0].replace('[::]', '127.0.0.1'))
  t.equal(await reader.upTo('second\n'), 'first\nsecond\n')
  t.strictSame(asked, [{ role: 'publisher', address: '127.0.0.1', token: undefined }])
})

t.test('?token gives the hook the first line, and a Unix socket has no address', async (t) => {
  const pub = `unix:${join(makeFolder(t), 'pub')}?token`
  const running = await startJudged(t, async ({ token }) => token === 'right', { pub })
  const reader = await running.subscribe()
  await running.publish('wrong\nrefused\n')
  await running.publish('\ufeffright\r\nallowed\n')
  t.equal(await reader.upTo('allowed\n'), 'allowed\n')
  t.strictSame(running.asked[1], { role: 'publisher', address: undefined, token: 'right' })
  t.equal(closesOf(running)['not-authorized'], 1)
})

t.test('the hook is asked only about a client that has passed the other locks', async (t) => {
  const running = await startJudged(t, () => false, { pubTokenFile: makeTokenFiles(t).pubTokenFile })
  await running.publish(`${SUB_TOKEN}\n`)
  await running.publish(`${PUB_TOKEN}\n`)
  t.same(running.asked.map(({ token }) => token), [PUB_TOKEN])
  t.same(closesOf(running), { 'bad-token': 1, 'not-authorized': 1 })
})

t.test('anything but true refuses, and the log says why without the token', async (t) => {
  const judges = [
    [() => false, /authorize said no$/],
    [() => {}, /authorize said no$/],
    [async () => [], /must return true or false, and returned a value of type object$/],
    [({ token }) => { throw new Error(`no user has ${token}`) }, /authorize threw: no user has \.\.\.$/],
    [() => Promise.reject(new Error('the database is down')), /authorize threw: the database is down$/]
  ]
  for (const [judge, message] of judges) {
    const running = await startJudged(t, judge, { pub: '0?token&name=in' })
    await running.publish(`${PUB_TOKEN}\nline\n`)
    t.match(running.warnings(), [{ reason: 'not-authorized', endpoint: 'in', msg: message }])
    t.equal(running.stats().bytesIn, 0)
  }
})

t.test('what a client sends while the hook thinks is kept, even if it then closes', async (t) => {
  let answer
  const { subscribe, pub } = await startJudged(t, () => new Promise((resolve) => { answer = resolve }))
  const reader = await subscribe()
  const lines = 'line\n'.repeat(5000)
  const socket = await connect(t, pub[0])
  await new Promise((resolve) => socket.end(`${lines}last`, resolve))
  await until(() => answer)
  t.equal(reader.length, 0)
  answer(true)
  t.equal(await reader.upTo('last\n'), `${lines}last\n`)
})

t.test('a hook that is late refuses, once, and its answer changes nothing', async (t) => {
  let answer
  const running = await startJudged(t, () => new Promise((resolve) => { answer = resolve }), { handshakeTimeout: 30 })
  await running.publish('line\n')
  answer(true)
  await running.server.close()
  t.match(messagesOf(running), [/no answer from authorize within --handshake-timeout 30ms$/])
  t.same(closesOf(running), { 'handshake-timeout': 1 })
  t.equal(running.stats().opened.publisher, 0)
})

t.test('a hook that never answers holds up neither a place nor the shutdown', async (t) => {
  const running = await startJudged(t, () => new Promise(() => {}), { handshakeTimeout: '1h', maxConnections: 1 })
  const leaver = await connect(t, running.pub[0])
  await until(() => running.asked.length === 1)
  await closed(leaver.resetAndDestroy())
  await until(() => closesOf(running).reset)
  const waiter = new Reader(await connect(t, running.pub[0]))
  await until(() => running.asked.length === 2)
  await running.server.close()
  t.equal(String(await waiter.closed), '')
})
