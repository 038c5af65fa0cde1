// After a process has been stopped, its timers are overdue before it has read what came meanwhile.
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { request } from 'node:http'
import { join } from 'node:path'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { WebSocket } from 'ws'
import { connect, numberedLines, Reader, until, write } from '../helpers/clients.js'
import { startCommand } from '../helpers/command.js'
import { splitLines, startFarEnd } from '../helpers/far-ends.js'
import { makeFolder } from '../helpers/folder.js'
import { NEEDS_PROC, suspend, WITH_STOPPED_CLOCK } from '../helpers/suspension.js'
import { clientsOf } from '../http/helpers.js'
import t from '../helpers/tap.js'

t.jobs = 3

const start = (t, flags) => startCommand(t, flags, { command: WITH_STOPPED_CLOCK })
const statsOf = (t, server) => clientsOf(t, server).report()

t.test('?idle-timeout spares sources that kept sending while the server was stopped, and not one that was silent', NEEDS_PROC, async (t) => {
  const idle = '?idle-timeout=1m'
  const source = await startFarEnd(t)
  const server = await start(t, [
    '--pub', `0${idle}`, '--pub', `unix:${makeFolder(t)}/pub${idle}`, '--from', source.url + idle,
    '--http', `0${idle}`, '--http-pub', '--sub', '0'
  ])
  const upload = request(`${server.http}/pub`, { method: 'POST', agent: false }).on('error', () => {})
  const webSocket = new WebSocket(`${server.http.replace('http', 'ws')}/pub`).on('error', () => {})
  await once(webSocket, 'open')
  const sources = {
    tcp: await connect(t, server.pub[0]),
    unix: await connect(t, server.pub[1]),
    from: await source.accept(),
    post: upload,
    webSocket: { write: (line, done) => webSocket.send(line, done) }
  }
  t.teardown(() => {
    upload.destroy()
    webSocket.terminate()
  })
  const reader = await server.subscribe()
  const sent = []
  const sendFromEach = (word) => Promise.all(Object.entries(sources).map(([name, stream]) => {
    sent.push(`${name} ${word}\n`)
    return write(stream, sent.at(-1))
  }))
  await sendFromEach('before')
  await reader.take(sent.join('').length)
  const silent = (await connect(t, server.pub[0])).resume()
  await until(async () => (await statsOf(t, server)).opened.publisher === 6)

  await suspend(server, () => sendFromEach('meanwhile'))
  await until(() => silent.closed)
  t.equal((await statsOf(t, server)).closes['idle-timeout'], 1)
  if (t.passing()) t.same(splitLines(await reader.take(sent.join('').length)).sort(), sent.sort(), 'every line arrives')
})

const READERS = {
  TCP: (t, server) => server.join(),
  'a Unix socket': (t, server) => server.join(server.sub[1]),
  async HTTP (t, { http }) {
    const asking = request(`${http}/sub`, { agent: false }).on('error', () => {}).end()
    t.teardown(() => asking.destroy())
    return (await once(asking, 'response'))[0]
  }
}

for (const [name, open] of Object.entries(READERS)) {
  t.test(`--stall-timeout spares a subscriber on ${name} that read while the server was stopped`, NEEDS_PROC, async (t) => {
    const file = numberedLines(16_000, 1000)
    const server = await start(t, [
      '--pub', '0', '--sub', '0', '--sub', `unix:${makeFolder(t)}/sub`, '--http', '0', '--http-sub',
      '--max-line', '4KiB', '--max-lag', '256KiB', '--stall-timeout', '1m'
    ])
    await statsOf(t, server)
    const stream = await open(t, server)
    const publisher = await connect(t, server.pub[0])
    publisher.end(file)
    await clientsOf(t, server).heldUp()
    const { bytesOut } = await statsOf(t, server)

    let reader
    await suspend(server, async () => {
      reader = new Reader(stream)
      await reader.take(bytesOut)
      // The kernel may have been given more since. A turn in which nothing is read shows that it has no more.
      for (let length; length !== reader.length; await nextTurn().then(() => nextTurn())) length = reader.length
    })
    await until(() => reader.length >= file.length || stream.destroyed)
    t.equal((await statsOf(t, server)).closes.stalled, 0)
    t.ok(reader.bytes.equals(file))
  })
}

t.test('--handshake-timeout spares clients whose token or request came while the server was stopped', NEEDS_PROC, async (t) => {
  const token = 'a-token-that-is-long-enough'
  const tokens = join(makeFolder(t), 'tokens')
  writeFileSync(tokens, `${token}\n`, { mode: 0o600 })
  const server = await start(t, ['--pub', '0', '--sub', '0', '--http', '0', '--pub-token-file', tokens, '--handshake-timeout', '1m'])
  const reader = await server.subscribe()
  await statsOf(t, server)
  const publisher = (await connect(t, server.pub[0])).resume()
  const browser = new Reader(await connect(t, server.http.replace('http', 'tcp')))
  // Connections are accepted in order, so both are in by the time of this answer.
  await statsOf(t, server)

  await suspend(server, async () => {
    await write(publisher, `${token}\nline\n`)
    await write(browser.socket, 'GET /healthz HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n')
  })
  t.match(String(await browser.closed), /^HTTP\/1.1 200 /)
  await until(() => reader.length > 0 || publisher.closed)
  t.equal(reader.text, 'line\n')
  t.equal((await statsOf(t, server)).closes['handshake-timeout'], 0)
})
