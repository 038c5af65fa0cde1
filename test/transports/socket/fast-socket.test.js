import fs from 'node:fs'
import { syncBuiltinESMExports } from 'node:module'
import { Socket } from 'node:net'
import { join } from 'node:path'
import { makeCertificates } from '../../helpers/certificates.js'
import { closed, connect, numberedLines, Reader, until } from '../../helpers/clients.js'
import { BIN, startCommand } from '../../helpers/command.js'
import { startFarEnd } from '../../helpers/far-ends.js'
import { makeFolder } from '../../helpers/folder.js'
import { startServer } from '../../helpers/server.js'
import t from '../../helpers/tap.js'

const HAS_FAST_PATH = { skip: process.platform === 'win32' && 'Windows has only streams' }

/** The descriptor writes of this process, and the memory of the blocks that a splitter is given. */
function spy (t) {
  const seen = { writes: [], buffers: new Set() }
  const { writeSync } = fs
  fs.writeSync = (fd, bytes, ...rest) => seen.writes.push(String(bytes)) && writeSync(fd, bytes, ...rest)
  syncBuiltinESMExports()
  t.teardown(() => Object.assign(fs, { writeSync }) && syncBuiltinESMExports())
  const splitter = () => (block, deliver) => seen.buffers.add(block.buffer) && deliver(block)
  return Object.assign(seen, { splitter: Object.assign(splitter, { keepsBlocks: false }) })
}

for (const [io, buffers, writes] of [['auto', 1, 3 * 4], ['streams', 4, 0]]) {
  t.test(`under --io ${io}, accepted and dialled sockets take that path`, HAS_FAST_PATH, async (t) => {
    const seen = spy(t)
    const folder = makeFolder(t)
    const [source, sink] = [await startFarEnd(t), await startFarEnd(t)]
    const server = await startServer(t, { io, splitter: seen.splitter, pub: [0, `unix:${folder}/p`], sub: [0, `unix:${folder}/s`], from: source.url, to: sink.url })
    const readers = [await sink.read(), await until(() => server.stats().links.every(({ connected }) => connected)) && await server.subscribe(), await server.subscribe(server.sub[1])]
    const publishers = [await connect(t, server.pub[0]), await connect(t, server.pub[1]), await source.accept()]
    for (const [index, publisher] of [...publishers, publishers[0]].entries()) {
      publisher.write(`line ${index}\n`)
      for (const reader of readers) await reader.upTo(`line ${index}\n`)
    }
    t.same([seen.buffers.size, seen.writes.filter((text) => text.startsWith('line')).length], [buffers, writes])
    t.notOk(server.logs.some(({ io, msg }) => io && msg !== 'listening'), 'and nothing fell back')
  })
}

t.test('a splitter that keeps its blocks gets its own', async (t) => {
  const splitter = () => {
    const kept = []
    return (block, deliver) => kept.push(block) && block.at(-1) === 0x0a && kept.splice(0).forEach((piece) => deliver(piece))
  }
  const { pub, subscribe, feed, publish } = await startServer(t, { splitter })
  const [subscriber, publisher] = [await subscribe(), await connect(t, pub[0])]
  await feed(publisher, 'AAA')
  await publish('BBB\n')
  await feed(publisher, 'aaa\n')
  t.equal(await subscriber.upTo('aaa\n'), 'BBB\nAAAaaa\n')
})

t.test('what paused publishers have read ahead is not written over', async (t) => {
  const { pub, subscribe, stats } = await startServer(t, { minSubscribers: 1 })
  const files = Array.from({ length: 10 }, (_, id) => numberedLines(3000, 100, id * 1e6))
  for (const file of files) (await connect(t, pub[0])).end(file)
  await until(() => stats().pausedPublishers === files.length)
  const lines = String(await (await subscribe()).take(files.length * 300_000)).split(/(?<=\n)/)
  t.ok(files.every((file, id) => lines.filter((line) => Math.floor(parseInt(line) / 1e6) === id).join('') === String(file)))
})

t.test('under churn, a client that has not passed the gate gets no byte meant for its descriptor\'s last owner', async (t) => {
  const subTokenFile = join(makeFolder(t), 'tokens')
  fs.writeFileSync(subTokenFile, 'token\n')
  const { server, sub, stats } = await startServer(t, { subTokenFile, slowSubscriber: 'skip' })
  const load = setInterval(() => server.publish('secret\n'), 0)
  t.teardown(() => clearInterval(load))

  let leaked = 0
  await Promise.all(Array.from({ length: 10 }, async (_, worker) => {
    for (let round = 0; round < 30; round++) {
      const member = await connect({ teardown () {} }, sub[0])
      await new Promise((resolve) => member.once('data', resolve).write('token\n'))
      if ((worker + round) % 2) member.resetAndDestroy()
      else member.destroy()
      const stranger = new Reader(await connect({ teardown () {} }, sub[0]))
      const published = stats().bytesPublished
      await until(() => stats().bytesPublished > published + 7)
      await closed(stranger.socket.end())
      leaked += stranger.length
    }
  }))
  t.same([leaked, stats().opened.subscriber], [0, 300])
})

t.test('a destroyed socket\'s descriptor is never written to, even before its close is reported', HAS_FAST_PATH, async (t) => {
  const { directWriter } = await import('../../../lib/transports/socket/fast-socket.js')
  const farEnd = await startFarEnd(t)
  const seen = spy(t)
  for (const close of [Socket.prototype.destroy, Socket.prototype.resetAndDestroy, Socket.prototype.end]) {
    const socket = await connect(t, farEnd.url)
    const write = directWriter(socket)
    t.equal(write(Buffer.from('open')), 4)
    close.call(socket)
    t.equal(write(Buffer.from('closed')), -1)
  }
  t.notOk(seen.writes.includes('closed'))
})

t.test('nor is it by a subscriber\'s outlet, which keeps the descriptor\'s number', HAS_FAST_PATH, async (t) => {
  const { DirectOutlet } = await import('../../../lib/transports/socket/fast-socket.js')
  const farEnd = await startFarEnd(t)
  const seen = spy(t)
  for (const close of ['destroy', 'resetAndDestroy']) {
    const socket = await connect(t, farEnd.url)
    const outlet = new DirectOutlet(socket, {})
    t.equal(outlet.write(Buffer.from('open')), true)
    socket[close]()
    t.equal(outlet.write(Buffer.from('closed')), false)
  }
  t.same(seen.writes.filter((text) => /^(open|closed)$/.test(text)), ['open', 'open'])
})

t.test('a lone publisher\'s line goes out within its read, until another publishes', HAS_FAST_PATH, async (t) => {
  const waited = []
  // A tick runs after the read, and before the end of the turn.
  const splitter = () => (block, deliver) => {
    deliver(block)
    process.nextTick(() => waited.push(server.stats().bytesOut < server.stats().bytesIn))
  }
  const server = await startServer(t, { io: 'auto', splitter })
  const [reader, one, other] = [await server.subscribe(), await connect(t, server.pub[0]), await connect(t, server.pub[0])]
  for (const [index, socket] of [...Array(12).fill(one), other, one].entries()) {
    socket.write(`${index}\n`)
    await reader.upTo(`${index}\n`)
  }
  t.same(waited.slice(-4), [false, false, true, true])
})

t.test('when Node\'s internals differ, streams serve and one line says so', async (t) => {
  const preload = join(makeFolder(t), 'preload.cjs')
  fs.writeFileSync(preload, `const net = require('node:net')
    net.Socket = class extends net.Socket { constructor (options) { super({ ...options, onread: undefined }) } }
    require('node:module').syncBuiltinESMExports()`)
  const server = await startCommand(t, undefined, { command: [process.execPath, '--require', preload, BIN] })
  const subscriber = await server.subscribe()
  await server.publish('line\n')
  t.equal(await subscriber.upTo('\n'), 'line\n')
  t.match(server.logs().filter(({ io, msg }) => io && msg !== 'listening'), { length: 1, 0: { msg: /served as Node streams/ } })
})

t.test('one line says that TLS is served as streams', async (t) => {
  const { certFile: tlsCert, keyFile: tlsKey } = makeCertificates(t).server
  const { logs } = await startServer(t, { pub: 'tls://:0', sub: 'tls://:0', tlsCert, tlsKey })
  t.match(logs.filter(({ io, msg }) => io && msg !== 'listening'), { length: 1, 0: { msg: /TLS is served as Node streams/ } })
})
