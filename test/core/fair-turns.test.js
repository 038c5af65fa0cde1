// The server is a process of its own, so that the clients go on while it is busy.
import { once } from 'node:events'
import { get } from 'node:http'
import t from 'tap'
import { WebSocket } from 'ws'
import { connect, Reader, until, write } from '../helpers/clients.js'
import { startCommand, WITHOUT_COVERAGE } from '../helpers/command.js'
import { startFarEnd } from '../helpers/far-ends.js'
import { seeded } from '../helpers/feeds.js'

const FILTER = `?match=${encodeURIComponent('[a-q].{20}!')}`
const MATCHING = `a${'.'.repeat(20)}!\n`

// About a second of matching. Random letters keep the engine from reusing its states, and a `!` that comes too
// early to match keeps it from rejecting a line at a glance.
const random = seeded(1)
const letters = (length) => Buffer.alloc(length).map(() => 0x61 + random(26))
const costlyLines = (length) => Buffer.from(Array.from({ length }, () => `!${letters(2000)}\n`).join(''))
const COSTLY = costlyLines(110)
const EMPTY = Buffer.alloc(2 ** 22, '\n')

const start = (t, ...flags) => startCommand(t, ['--pub', '0', '--sub', '0', '--shutdown-timeout', '0', ...flags], { command: WITHOUT_COVERAGE })
const health = async ({ http }) => (await fetch(`${http}/healthz`)).text()
const statsOf = async ({ http }) => (await fetch(`${http}/stats`)).json()

/** A client of a path, which counts what it gets and keeps the latest. */
async function openHttp (t, url) {
  const request = get(url, { agent: false }).on('error', () => {})
  t.teardown(() => request.destroy())
  const [response] = await once(request, 'response')
  return tally(response, 'data')
}

async function openWebSocket (t, url) {
  const client = new WebSocket(url.replace('http', 'ws'), { skipUTF8Validation: true })
  t.teardown(() => client.terminate())
  const received = tally(client, 'message')
  await once(client, 'open')
  return received
}

function tally (emitter, event) {
  const received = { length: 0, latest: '' }
  emitter.on('error', () => {}).on(event, (bytes) => {
    received.length += bytes.length
    received.latest = (received.latest + bytes.subarray(-100)).slice(-100)
  })
  return received
}

const CATCHING_UP = {
  '/events': { open: (t, http) => openHttp(t, `${http}/events`), byte: 0x79 },
  'a text WebSocket, with invalid UTF-8': { open: (t, http) => openWebSocket(t, `${http}/sub`), byte: 0xff }
}

for (const [name, { open, byte }] of Object.entries(CATCHING_UP)) {
  t.test(`others are served while a long replay is encoded for ${name}`, async (t) => {
    const server = await start(t, '--http', '0', '--http-sub', '--replay', '1000000')
    const plain = tally(await server.join(), 'data')
    const publisher = await connect(t, server.pub[0])
    const history = Buffer.alloc(32e6, Buffer.alloc(32, byte).fill('\n', 31))
    publisher.write(history)
    await until(() => plain.length === history.length)
    await health(server)

    const costly = await open(t, server.http)
    await until(() => costly.length > 0)
    publisher.write('news\n')
    const [answer] = await Promise.all([health(server), until(() => plain.latest.endsWith('news\n'))])
    const meanwhile = costly.length

    t.equal(answer, 'ok\n')
    await until(() => costly.latest.includes('news\n'))
    t.ok(costly.length > history.length, 'it gets the whole replay')
    t.ok(meanwhile < costly.length / 2, `most of it was still to come: it had ${meanwhile} of ${costly.length} bytes`)
  })
}

const FILTERED = {
  async 'a TCP subscriber' (t) {
    const server = await start(t, '--http', '0', '--sub', `0${FILTER}`)
    return [server, tally(await server.join(server.sub[1]), 'data')]
  },
  async 'a sink' (t) {
    const sink = await startFarEnd(t)
    return [await start(t, '--http', '0', '--to', sink.url + FILTER), tally(await sink.accept(), 'data')]
  },
  async 'a WebSocket' (t) {
    const server = await start(t, '--http', `0${FILTER}`, '--http-sub')
    return [server, await openWebSocket(t, `${server.http}/sub`)]
  }
}

const FILTERINGS = [...Object.keys(FILTERED).map((name) => [name, 'costly lines', COSTLY]), ['a TCP subscriber', 'empty lines', EMPTY]]

for (const [name, kind, lines] of FILTERINGS) {
  t.test(`others are served while ${kind} are filtered for ${name}`, async (t) => {
    const [server, filtered] = await FILTERED[name](t)
    await server.logged(/^(subscriber|sink) \S+ connected$/)
    const plain = await server.subscribe()
    await health(server)
    const sent = Buffer.concat([lines, Buffer.from(MATCHING)])
    const publisher = await connect(t, server.pub[0])
    publisher.write(sent)

    await plain.take(sent.length)
    t.equal(await health(server), 'ok\n')
    // Empty lines can be filtered as fast as they are sent.
    if (lines === COSTLY) t.equal(filtered.length, 0, 'the filter has yet to reach the last line')
    t.ok(plain.bytes.equals(sent))
    await until(() => filtered.length > 0)
    t.equal(filtered.latest, MATCHING)
  })
}

t.test('a filter that cannot keep up lags alone, under the policy of its address', async (t) => {
  // A turn lets in a sixteenth of --max-lag or more, which must be far more than the filter gets through in one.
  const flood = costlyLines(3000)

  async function outrun (t, policy) {
    const [lines, maxLag] = policy === 'wait' ? [COSTLY, '128KiB'] : [flood, '2MiB']
    const sent = Buffer.concat([lines, Buffer.from(MATCHING)])
    const server = await start(t, '--http', '0', '--max-line', '4KiB', '--max-lag', maxLag, '--sub', `0${FILTER}&slow-subscriber=${policy}`)
    const filtered = new Reader(await server.join(server.sub[1]))
    const plain = await server.subscribe()
    await server.publish(sent)
    t.ok((await plain.take(sent.length)).equals(sent), 'the plain subscriber gets everything')
    const { closes, drops } = await statsOf(server)
    return { filtered, outcome: { cuts: closes['max-lag'], hasSkipped: drops.skipped.bytes > 0 } }
  }

  t.jobs = 3
  t.test('disconnect', async (t) => t.same((await outrun(t, 'disconnect')).outcome, { cuts: 1, hasSkipped: false }))
  t.test('skip', async (t) => t.same((await outrun(t, 'skip')).outcome, { cuts: 0, hasSkipped: true }))
  t.test('wait', async (t) => {
    const { filtered, outcome } = await outrun(t, 'wait')
    t.same(outcome, { cuts: 0, hasSkipped: false })
    t.equal(await filtered.upTo(MATCHING), MATCHING)
  })
})

t.test('a client whose own filter is costly lags alone, and other HTTP clients get the whole feed', async (t) => {
  const server = await start(t, '--http', '0', '--http-sub')
  const costly = await openHttp(t, `${server.http}/sub?match=${encodeURIComponent('[a-h].{120}[~!]')}`)
  const plain = await openHttp(t, `${server.http}/events`)
  const matching = (word) => `a${'.'.repeat(120)}! ${word}\n`
  await server.publish(matching('first'))
  await until(() => costly.latest.endsWith('first\n'))

  // The filter shows how far it has got, by the one line that it keeps.
  const part = costlyLines(300)
  await server.publish(Buffer.concat([part, Buffer.from(matching('early')), ...Array(9).fill(part), Buffer.from('last\n')]))
  await until(() => plain.latest.includes('last\n'))
  t.match(costly.latest, /first\n$/, 'the filter has yet to get through a tenth of the feed')
  await until(() => costly.latest.endsWith('early\n'))
})

t.test('a line does not wait for a crowd that asked for /stats before it came', async (t) => {
  const server = await start(t, '--http', '0')
  await server.subscribe()
  const publisher = await connect(t, server.pub[0])
  const crowd = await Promise.all(Array.from({ length: 300 }, () => connect(t, server.http.replace('http', 'tcp'))))
  await statsOf(server)

  // The server finds them all at once. Each asks for a report of its own, which says whether the line had gone out.
  server.child.kill('SIGSTOP')
  await Promise.all(crowd.map((socket, index) => write(socket, `GET /stats?limit=${index + 1} HTTP/1.0\r\nHost: localhost\r\n\r\n`)))
    .then(() => write(publisher, 'line\n'))
    .finally(() => server.child.kill('SIGCONT'))
  const answers = await Promise.all(crowd.map((socket) => new Reader(socket).closed))
  const ahead = answers.filter((answer) => JSON.parse(String(answer).split('\r\n\r\n')[1]).bytesOut === 0).length
  t.ok(ahead < crowd.length / 2, `${ahead} reports went ahead of it`)
})

t.test('a line does not wait for a flood of UTF-16 that came before it to an NMEA port', async (t) => {
  const server = await start(t, '--pub', '0?framing=nmea')
  const subscriber = await server.subscribe()
  const [publisher, flooder] = [await connect(t, server.pub[0]), await connect(t, server.pub[1])]
  await server.logged(/^publisher \S+ connected$/, 2)
  const sentence = '$GPTXT,01,01,02,ANTSTATUS=OK*3B\r\n'
  const flood = sentence.repeat(30_000)
  // The kernel's buffers grow with use, and then hold much of the flood.
  flooder.write(flood)
  flooder.write(flood)
  const before = (await subscriber.take(2 * flood.length)).length

  server.child.kill('SIGSTOP')
  flooder.write(flood, 'utf16le')
  await write(publisher, 'line\n').finally(() => server.child.kill('SIGCONT'))
  const ahead = (await subscriber.take(before + flood.length + 'line\n'.length)).subarray(before).indexOf('line\n')
  t.ok(ahead >= 0 && ahead < flood.length / 4, `${ahead} of ${flood.length} bytes went ahead of it`)
})
