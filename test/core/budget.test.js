import { connect, until } from '../helpers/clients.js'
import { droppedBytes } from '../helpers/far-ends.js'
import { addPublisher, addReader, createHub } from '../helpers/hub.js'
import { startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'

const LIMITS = { maxLine: 100_000, maxLag: 400_000 }
const FRAMINGS = ['', 'framing=syslog', 'framing=nmea', 'delimiter=cr']
const endingOf = (query) => query.includes('cr') ? '\r' : '\n'

t.jobs = 4

for (const query of FRAMINGS) {
  t.test(`more long lines at once than fit all arrive, on :0?${query}`, async (t) => {
    const { pub, subscribe, stats } = await startServer(t, { ...LIMITS, pub: `0?${query}` })
    const reader = await subscribe()
    const sockets = await Promise.all(Array.from({ length: 20 }, () => connect(t, pub[0])))
    for (const socket of sockets) socket.write('x'.repeat(89_000))
    await until(() => stats().pausedPublishers > 0)
    let most = 0
    for (const socket of sockets) socket.end(`${'x'.repeat(1000)}${endingOf(query)}`)
    await until(() => (most = Math.max(most, stats().unfinishedBytes)) >= 0 && reader.length >= 20 * 90_001 + (query.includes('nmea') ? 20 : 0))
    t.strictSame(reader.text.trimEnd().split(/\r?\n/).map(({ length }) => length), Array(20).fill(90_000))
    t.ok(most <= LIMITS.maxLag, `${most} bytes were unfinished`)
    t.strictSame(droppedBytes(stats()), {})
  })

  t.test(`publishers that are paused are read only a little, on :0?${query}`, async (t) => {
    const { pub, stats } = await startServer(t, { pub: `0?${query}`, minSubscribers: 1 })
    for (let count = 0; count < 10; count++) (await connect(t, pub[0])).write(`${'x'.repeat(1e6)}${endingOf(query)}`)
    await until(() => stats().pausedPublishers === 10)
    t.ok(stats().bytesIn <= 10 * 2 ** 16, `${stats().bytesIn} bytes were read`)
  })
}

t.test('parked fragments make room for a long line, the longest silent first, and their publishers carry on', async (t) => {
  const { pub, subscribe, feed, publish, stats, warnings } = await startServer(t, LIMITS)
  const reader = await subscribe()
  const parked = []
  for (const letter of 'abcdefghijkl') await feed(parked[parked.push(await connect(t, pub[0])) - 1], letter.repeat(25_000))
  await publish('short\n')
  t.equal(await reader.upTo('\n'), 'short\n')
  t.equal(stats().drops['unfinished-budget'].count, 0, 'nothing goes while nobody needs the room')

  const long = `${'x'.repeat(99_000)}\n`
  await publish(long.repeat(5))
  t.equal(await reader.upTo(long.repeat(5)), `short\n${long.repeat(5)}`)
  t.match(warnings().find(({ reason }) => reason === 'unfinished-budget'), { peer: `127.0.0.1:${parked[0].localPort}` })
  parked[0].write('\nfirst\n')
  t.equal(await reader.upTo('first\n'), `short\n${long.repeat(5)}first\n`)
  parked.at(-1).write('\n')
  t.ok(await reader.upTo(`\n${'l'.repeat(25_000)}\n`))
})

t.test('a short line in pieces passes while long ones wait for room', async (t) => {
  const hub = createHub(LIMITS)
  const reader = addReader(hub)
  const hoarders = Array.from({ length: 20 }, () => addPublisher(hub))
  for (const hoarder of hoarders) {
    hoarder.write(Buffer.alloc(25_000, 'x'))
    await new Promise(setImmediate)
  }
  const publisher = addPublisher(hub)
  for (const piece of ['sho', 'rt\n']) publisher.write(Buffer.from(piece))
  hub.flush()
  t.ok(hoarders.at(-1).isPaused)
  t.equal(reader.writes.map(({ lines }) => lines).join(''), 'short\n')
  await hub.close(0)
})

t.test('publishers that drip bytes do not keep the turn from one that has a long line', async (t) => {
  const { pub, subscribe, feed, publish } = await startServer(t, LIMITS)
  const reader = await subscribe()
  const drippers = await Promise.all(Array.from({ length: 4 }, () => connect(t, pub[0])))
  for (const socket of drippers) await feed(socket, 'x'.repeat(90_000))
  const timer = setInterval(() => drippers.forEach((socket) => socket.write('x')), 100)
  t.teardown(() => clearInterval(timer))
  const line = `${'y'.repeat(50_000)}\n`
  await publish(line)
  t.equal(await reader.upTo('\n'), line)
})
