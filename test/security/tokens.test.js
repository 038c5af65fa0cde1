import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { Tokens } from '../../lib/security/tokens.js'
import { closed, connect, numberedLines, Reader, trickle, until, write } from '../helpers/clients.js'
import { stopClock } from '../helpers/clock.js'
import { startServer } from '../helpers/server.js'
import { closesOf, makeFile, makeTokenFiles, messagesOf, PUB_TOKEN, SUB_TOKEN } from './helpers.js'
import t from '../helpers/tap.js'

const { pubTokenFile, subTokenFile } = makeTokenFiles(t)

for (const [name, sent, published, options] of [
  ['lines in the same write', `${PUB_TOKEN}\none\ntwo\n`, 'one\ntwo\n'],
  ['CRLF', `${PUB_TOKEN}\r\none\r\n`, 'one\r\n'],
  ['a BOM and spaces', `\ufeff ${PUB_TOKEN}\t \none\n`, 'one\n'],
  ['an empty line and an unfinished one after it', `${PUB_TOKEN}\n\nlast`, '\nlast\n'],
  ['NUL as the delimiter', `${PUB_TOKEN}\0one\n\0`, 'one\n\0', { delimiter: 'nul' }],
  ['LF, under another delimiter', `${PUB_TOKEN}\none\r`, 'one\r', { delimiter: 'cr' }],
  ['a megabyte after it', `${PUB_TOKEN}\n${numberedLines(10_000)}`, String(numberedLines(10_000))]
]) {
  t.test(`a token line with ${name} passes, and is not published`, async (t) => {
    const { subscribe, publish } = await startServer(t, { pubTokenFile, ...options })
    const reader = await subscribe()
    await publish(sent)
    t.ok(String(await reader.take(published.length)) === published)
  })
}

for (const ending of ['\n', '']) {
  t.test(`a subscriber may half-close after its token and ${JSON.stringify(ending)}`, async (t) => {
    const { sub, stats, publish } = await startServer(t, { subTokenFile })
    const reader = new Reader((await connect(t, sub[0], { allowHalfOpen: true })).end(SUB_TOKEN + ending))
    await until(() => stats().subscribers === 1)
    await publish('one\n')
    t.equal(await reader.upTo('\n'), 'one\n')
  })

  t.test(`a publisher that sends only its token and ${JSON.stringify(ending)} ends cleanly`, async (t) => {
    const running = await startServer(t, { pubTokenFile })
    await running.publish(PUB_TOKEN + ending)
    t.same(closesOf(running), { ended: 1 })
    t.match(running.stats(), { bytesIn: 0, opened: { publisher: 1 } })
  })
}

t.test('a client that is not yet accepted gets nothing and holds nobody up', async (t) => {
  const options = { subTokenFile, slowSubscriber: 'wait', maxLag: '64kB', maxLine: '1kB', replay: 10, handshakeTimeout: '1h' }
  const { sub, stats, publish } = await startServer(t, options)
  const stranger = await connect(t, sub[0])
  await write(stranger, SUB_TOKEN.slice(0, 5))
  const member = new Reader(await connect(t, sub[0]))
  member.socket.write(`${SUB_TOKEN}\n`)
  await until(() => stats().subscribers === 1)

  const lines = numberedLines(100_000)
  await publish(lines)
  t.ok((await member.take(lines.length)).equals(lines))
  t.equal(stats().opened.subscriber, 1)
  t.equal((await new Reader(stranger.end()).closed).length, 0)
})

t.test('a client that is not yet accepted does not count towards --min-subscribers', async (t) => {
  const { pub, sub, stats } = await startServer(t, { subTokenFile, minSubscribers: 1 })
  const reader = new Reader(await connect(t, sub[0]))
  await write(await connect(t, pub[0]), 'first\n')
  await until(() => stats().pausedPublishers === 1)
  reader.socket.write(`${SUB_TOKEN}\n`)
  t.equal(await reader.upTo('\n'), 'first\n')
})

t.test('a wrong first line gets no second try, and is not logged', async (t) => {
  const running = await startServer(t, { pubTokenFile })
  await running.publish(`hunter2\n${PUB_TOKEN}\none\n`)
  t.equal(running.stats().bytesIn, 0)
  t.match(messagesOf(running), [/refused: its first line is not a known token; it must present one from --pub-token-file$/])
  t.notMatch(JSON.stringify(running.logs), 'hunter2')
})

t.test('a first line is cut off at the size cap, without waiting for its end', async (t) => {
  const running = await startServer(t, { pubTokenFile, handshakeTimeout: '1h' })
  const socket = (await connect(t, running.pub[0])).resume()
  socket.write(PUB_TOKEN + ' '.repeat(1100))
  await closed(socket)
  t.match(messagesOf(running), [/too long for a token, over 1024 bytes/])
})

t.test('a client that trickles its token meets the deadline', async (t) => {
  const running = await startServer(t, { pubTokenFile, handshakeTimeout: 200 })
  const socket = (await connect(t, running.pub[0])).resume()
  socket.write(PUB_TOKEN)
  await trickle(socket, ' ')
  await until(() => running.warnings().length > 0)
  t.match(messagesOf(running), [/refused: no token within --handshake-timeout 200ms$/])
  t.equal(running.stats().opened.publisher, 0)
})

t.test('the deadline is over once a client is in', async (t) => {
  const { sub, stats, publish } = await startServer(t, { subTokenFile, handshakeTimeout: 1000 })
  const clock = stopClock(t)
  const stranger = (await connect(t, sub[0])).resume()
  const member = new Reader(await connect(t, sub[0]))
  member.socket.write(`${SUB_TOKEN}\n`)
  await until(() => stats().subscribers === 1)
  await clock.pass(1000)
  await closed(stranger)
  await publish('still here\n')
  t.equal(await member.upTo('\n'), 'still here\n')
  t.equal(stats().closes['handshake-timeout'], 1)
})

t.test('leaving without trying a token is no incident, also at shutdown', async (t) => {
  const running = await startServer(t, { pubTokenFile, handshakeTimeout: '1h' })
  const lingering = (await connect(t, running.pub[0])).resume()
  await write(lingering, 'half a tok')
  await running.publish('')
  await Promise.all([running.server.close(), closed(lingering)])
  t.same(messagesOf(running), [])
})

t.test('a token that comes after shutdown has begun lets nobody in', async (t) => {
  const { server, pub, join, stats } = await startServer(t, { pubTokenFile, shutdownTimeout: '1h' })
  const latecomer = (await connect(t, pub[0])).resume()
  const lingering = await join(undefined, { allowHalfOpen: true })
  const closing = server.close()
  await once(lingering.resume(), 'end')
  latecomer.write(`${PUB_TOKEN}\nlate\n`)
  await closed(latecomer)
  lingering.end()
  await closing
  t.match(stats(), { bytesIn: 0, opened: { publisher: 0 } })
})

t.test('a token file is read as people save it', async (t) => {
  const longest = 'x'.repeat(1024)
  for (const end of ['\n', '\r\n', '\r']) {
    const text = ['\ufeffone', '', '# a comment', '  #retired', ' two  # the roof, café', 'th#ree\t', longest].join(end)
    const tokens = new Tokens(makeFile(t, text), '--pub-token-file')
    const offers = ['one', 'two', 'th#ree', longest, '', 'ONE', 'th', '#retired', 'retired', '# a comment']
    t.same(offers.filter((offer) => tokens.nameOf(offer) === ''), offers.slice(0, 4))
  }
})

t.test('a reload that fails changes nothing', async (t) => {
  const path = makeFile(t, 'old\n')
  const tokens = new Tokens(path, '--pub-token-file')
  writeFileSync(path, 'new\nnot one\n')
  t.throws(() => tokens.reload(), /line 2/)
  t.same([tokens.nameOf('old'), tokens.nameOf('new')], ['', undefined])
})
