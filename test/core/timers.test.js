// After a process has been stopped, its timers are overdue before it has read what came meanwhile.
import { once } from 'node:events'
import { readFileSync, writeFileSync } from 'node:fs'
import { request } from 'node:http'
import { join } from 'node:path'
import { setTimeout as delay } from 'node:timers/promises'
import t from 'tap'
import { WebSocket } from 'ws'
import { connect, numberedLines, Reader, until } from '../helpers/clients.js'
import { startCommand, WITHOUT_COVERAGE } from '../helpers/command.js'
import { splitLines, startFarEnd } from '../helpers/far-ends.js'
import { makeFolder } from '../helpers/folder.js'

const TIMEOUT = 1000
const ON_LINUX = { skip: process.platform !== 'linux' && 'needs /proc' }

t.jobs = 3

const start = (t, flags) => startCommand(t, flags, { command: WITHOUT_COVERAGE })
const statsOf = async ({ http }) => (await fetch(`${http}/stats`, { headers: { connection: 'close' } })).json()

/** Stops the server for longer than the timeout, and acts while it is stopped. */
async function suspend ({ child }, act) {
  child.kill('SIGSTOP')
  try {
    await until(() => readFileSync(`/proc/${child.pid}/stat`, 'utf8').includes(') T '))
    act?.()
    await delay(1.3 * TIMEOUT)
  } finally {
    child.kill('SIGCONT')
  }
}

t.test('?idle-timeout spares sources that kept sending while the server was stopped, and not one that was silent', ON_LINUX, async (t) => {
  const idle = `?idle-timeout=${TIMEOUT}ms`
  const source = await startFarEnd(t)
  const server = await start(t, [
    '--pub', `0${idle}`, '--pub', `unix:${makeFolder(t)}/pub${idle}`, '--from', source.url + idle,
    '--http', `0${idle}`, '--http-pub', '--sub', '0', '--replay', '10000'
  ])
  const upload = request(`${server.http}/pub`, { method: 'POST', agent: false }).on('error', () => {})
  const webSocket = new WebSocket(`${server.http.replace('http', 'ws')}/pub`).on('error', () => {})
  await once(webSocket, 'open')
  const sources = {
    tcp: await connect(t, server.pub[0]),
    unix: await connect(t, server.pub[1]),
    from: await source.accept(),
    post: upload,
    webSocket: { write: (line) => webSocket.send(line) }
  }
  const sent = []
  const timer = setInterval(() => {
    for (const [name, stream] of Object.entries(sources)) stream.write(sent[sent.push(`${name} ${sent.length}\n`) - 1])
  }, 20)
  t.teardown(() => {
    clearInterval(timer)
    upload.destroy()
    webSocket.terminate()
  })
  const reader = await server.subscribe()
  const silent = (await connect(t, server.pub[0])).resume()
  await until(async () => (await statsOf(server)).opened.publisher === 6)

  await suspend(server)
  await until(() => silent.closed)
  const expected = [...sent]
  t.equal((await statsOf(server)).closes['idle-timeout'], 1)
  if (!t.passing()) return
  const missing = () => expected.filter((line) => !splitLines(reader.text).includes(line))
  await t.resolves(until(() => missing().length === 0), 'every line arrives')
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
  t.test(`--stall-timeout spares a subscriber on ${name} that read while the server was stopped`, ON_LINUX, async (t) => {
    const file = numberedLines(16_000, 1000)
    const server = await start(t, [
      '--pub', '0', '--sub', '0', '--sub', `unix:${makeFolder(t)}/sub`, '--http', '0', '--http-sub',
      '--max-line', '4KiB', '--max-lag', '1MiB', '--stall-timeout', `${TIMEOUT}ms`
    ])
    await statsOf(server)
    const stream = await open(t, server)
    const publisher = await connect(t, server.pub[0])
    publisher.end(file)
    let published
    await until(async () => {
      const [before, now] = [published, await statsOf(server)]
      published = now.bytesPublished
      return now.pausedPublishers > 0 && published === before
    })

    let reader
    await suspend(server, () => { reader = new Reader(stream) })
    await until(() => reader.length >= file.length || stream.destroyed)
    t.equal((await statsOf(server)).closes.stalled, 0)
    t.ok(reader.bytes.equals(file))
  })
}

t.test('--handshake-timeout spares clients whose token or request came while the server was stopped', ON_LINUX, async (t) => {
  const token = 'a-token-that-is-long-enough'
  const tokens = join(makeFolder(t), 'tokens')
  writeFileSync(tokens, `${token}\n`, { mode: 0o600 })
  const server = await start(t, ['--pub', '0', '--sub', '0', '--http', '0', '--pub-token-file', tokens, '--handshake-timeout', `${TIMEOUT}ms`])
  const reader = await server.subscribe()
  await statsOf(server)
  const publisher = (await connect(t, server.pub[0])).resume()
  const browser = new Reader(await connect(t, server.http.replace('http', 'tcp')))
  // Connections are accepted in order, so both are in by the time of this answer.
  await statsOf(server)

  await suspend(server, () => {
    publisher.write(`${token}\nline\n`)
    browser.socket.write('GET /healthz HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n')
  })
  t.match(String(await browser.closed), /^HTTP\/1.1 200 /)
  await until(() => reader.length > 0 || publisher.closed)
  t.equal(reader.text, 'line\n')
  t.equal((await statsOf(server)).closes['handshake-timeout'], 0)
})
