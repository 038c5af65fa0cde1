import { join } from 'node:path'
import { makeCertificates } from '../../helpers/certificates.js'
import { closed, connect, until } from '../../helpers/clients.js'
import { stopClock } from '../../helpers/clock.js'
import { droppedBytes } from '../../helpers/far-ends.js'
import { makeFolder } from '../../helpers/folder.js'
import { startServer } from '../../helpers/server.js'
import { connectTls } from '../../security/helpers.js'
import t from '../../helpers/tap.js'

// The silence is the input here. It begins once the server has read the bytes.
const SILENCE = 1300
const certificates = makeCertificates(t)

/** Sends each chunk and is silent after it, then closes with `last`. Resolves with what was published. */
async function play (t, running, chunks, last = '') {
  const subscriber = await running.subscribe()
  const clock = stopClock(t)
  const [url] = running.pub
  const socket = await (url.startsWith('tls') ? connectTls(t, url, { ca: certificates.ca }) : connect(t, url))
  for (const chunk of chunks) {
    await running.feed(socket, chunk)
    await clock.pass(SILENCE)
  }
  await closed(socket.resume().end(last))
  await running.server.publish('end')
  return (await subscriber.upTo('end\n')).slice(0, -4)
}

for (const [name, options, sent = 'a=1\nb=12'] of [
  ['TCP', {}],
  ['TCP as a stream', { io: 'streams' }],
  ['TLS', { pub: 'tls://:0', ...certificates.options }],
  ['a Unix socket', { pub: `unix:${join(makeFolder(t), 'pub')}` }],
  ['a source with its own delimiter', { pub: '0?delimiter=cr' }, 'a=1\rb=12']
]) {
  t.test(`a line that stops short and is closed later is dropped, on ${name}`, async (t) => {
    const running = await startServer(t, options)
    t.equal(await play(t, running, [sent]), 'a=1\n')
    t.strictSame(droppedBytes(running.stats()), { 'unfinished-line': 4 })
    t.match(running.warnings().at(-1).msg, /nc -N.*--unfinished-line keep/)
  })
}

for (const [name, options, chunks, last, expected] of [
  ['comes with the close', {}, ['a\n'], 'b', 'a\nb\n'],
  ['goes on after a silence', {}, ['a\nb'], 'c', 'a\nbc\n'],
  ['is all that was sent', {}, ['b'], '', 'b\n'],
  ['the option keeps', { unfinishedLine: 'keep' }, ['a\nb'], '', 'a\nb\n'],
  ['the address keeps', { pub: '0?unfinished-line=keep' }, ['a\nb'], '', 'a\nb\n']
]) {
  t.test(`a last line that ${name} is whole`, async (t) => {
    t.equal(await play(t, await startServer(t, options), chunks, last), expected)
  })
}

t.test('time for which a publisher was paused is not its silence', async (t) => {
  const running = await startServer(t, { minSubscribers: 1 })
  const clock = stopClock(t)
  const socket = await connect(t, running.pub[0])
  socket.write('a\nb')
  await until(() => running.stats().pausedPublishers > 0)
  await clock.pass(SILENCE)
  socket.end()
  t.equal(String(await (await running.subscribe()).take(4)), 'a\nb\n')
})

t.test('a reload to keep holds for a publisher that is connected', async (t) => {
  const running = await startServer(t)
  const clock = stopClock(t)
  const [subscriber, socket] = [await running.subscribe(), await connect(t, running.pub[0])]
  await running.feed(socket, 'a\nb')
  await clock.pass(SILENCE)
  await running.server.reload({ pub: '0?unfinished-line=keep', sub: 0, shutdownTimeout: 100, io: process.env.PUBSUB_IO })
  socket.end()
  t.equal(String(await subscriber.take(4)), 'a\nb\n')
})
