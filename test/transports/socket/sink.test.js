import { join } from 'node:path'
import { makeCertificates } from '../../helpers/certificates.js'
import { connect, numberedLines, Reader, until, write } from '../../helpers/clients.js'
import { HOUR, stopClock } from '../../helpers/clock.js'
import { droppedBytes, splitLines, startFarEnd } from '../../helpers/far-ends.js'
import { startServer } from '../../helpers/server.js'
import { makeFolder } from '../../helpers/folder.js'
import t from '../../helpers/tap.js'

const certificates = makeCertificates(t)
const SMALL = { maxLag: '1MiB', maxLine: '1KiB' }
// More than the kernel's buffers hold.
const FLOOD = numberedLines(160_000)

const SCHEMES = {
  tcp: (t) => startFarEnd(t),
  unix: (t) => startFarEnd(t, { path: join(makeFolder(t), 's') }),
  tls: (t) => startFarEnd(t, { tls: certificates.server })
}
const addressOf = ({ url }, query) => `${url}?${query}${url.startsWith('tls') ? `&ca=${certificates.caFile}` : ''}`

function isWholeAndInOrder (bytes) {
  let last = -1
  return splitLines(bytes).every((line) => {
    const number = parseInt(line)
    const isNext = line.length === 100 && number > last
    last = number
    return isNext
  })
}

for (const [scheme, startSink] of Object.entries(SCHEMES)) {
  t.test(`a slow ${scheme} sink under wait holds publishers up, past the stall timeout, and loses nothing`, async (t) => {
    const sink = await startSink(t)
    const tee = await startServer(t, { ...SMALL, stallTimeout: 1, to: addressOf(sink, 'slow-subscriber=wait') })
    const socket = await sink.accept()
    const published = tee.publish(FLOOD)
    await until(() => tee.stats().pausedPublishers === 1 && tee.stats().bytesPublished - tee.stats().bytesOut > 2 ** 16)
    t.ok((await new Reader(socket).take(FLOOD.length)).equals(FLOOD))
    await published
    t.strictSame(droppedBytes(tee.stats()), {})
  })

  for (const policy of ['skip', 'disconnect']) {
    t.test(`a slow ${scheme} sink under ${policy} loses whole lines, counted, and carries on`, async (t) => {
      const sink = await startSink(t)
      const tee = await startServer(t, { ...SMALL, to: addressOf(sink, `slow-subscriber=${policy}`) })
      const socket = await sink.accept()
      await until(() => tee.stats().links[0].connected)
      const fast = await tee.subscribe()
      await tee.publish(FLOOD)
      t.ok((await fast.take(FLOOD.length)).equals(FLOOD))

      const { skipped } = droppedBytes(tee.stats())
      const bytes = await new Reader(socket).take(FLOOD.length - skipped)
      t.equal(bytes.length + skipped, FLOOD.length)
      t.ok(isWholeAndInOrder(bytes))
      t.match(tee.warnings()[0].msg, /skipped .* over --max-lag 1MiB/)
      t.equal(sink.sockets.length, 1)
    })
  }
}

t.test('a sink that is down and is the only subscriber holds publishers up, and then gets everything', async (t) => {
  const sink = await startFarEnd(t, { isDown: true })
  const tee = await startServer(t, { ...SMALL, stallTimeout: 1, to: sink.url })
  const lines = FLOOD.subarray(0, 3_000_000)
  ;(await connect(t, tee.pub[0])).end(lines)
  await until(() => tee.stats().pausedPublishers === 1)
  await sink.up()
  t.ok((await (await sink.read()).take(lines.length)).equals(lines))
})

t.test('a sink that breaks in the middle of a write resumes at the start of a line', async (t) => {
  const sink = await startFarEnd(t)
  const tee = await startServer(t, { to: sink.url, maxLag: '1GiB' })
  const first = await sink.accept()
  await tee.publish(FLOOD)
  first.resetAndDestroy()
  const second = await sink.read()
  await second.upTo(FLOOD.subarray(-100))
  t.equal(second.length % 100, 0)
  t.ok(second.bytes.equals(FLOOD.subarray(-second.length)))
  // Only what the first connection's kernel acknowledged is missing and not counted.
  const unaccounted = FLOOD.length - second.length - droppedBytes(tee.stats()).undelivered
  t.ok(unaccounted >= 0 && (unaccounted < 2 ** 20 || process.platform !== 'linux'), `${unaccounted} bytes`)
})

t.test('?max-age keeps stale lines out of the backlog, and lets publishers go on', async (t) => {
  const sink = await startFarEnd(t, { isDown: true })
  const clock = stopClock(t)
  const tee = await startServer(t, { ...SMALL, to: `${sink.url}?max-age=1m&slow-subscriber=wait` })
  const stale = FLOOD.subarray(0, 200_000)
  const published = tee.publish(stale)
  await until(() => clock.pass(HOUR).then(() => tee.stats().drops['too-old'].bytes === stale.length)).finally(clock.resume)
  await published
  await sink.up()
  const connection = await sink.read()
  await until(() => tee.stats().links[0].connected)
  await tee.publish('fresh\n')
  t.equal(await connection.upTo('\n'), 'fresh\n')
})

t.test('?resend lets go of what was acknowledged long enough before, at the start of a line', async (t) => {
  const sink = await startFarEnd(t)
  // The more sockets the machine has, the longer the server waits between its looks at what was acknowledged.
  const clock = stopClock(t)
  const tee = await startServer(t, { to: `${sink.url}?resend=1ms&heartbeat=1ms` })
  const first = await sink.read()
  const publisher = await connect(t, tee.pub[0])
  let count = 0
  await until(async () => {
    await tee.feed(publisher, numberedLines(1, 100, count++))
    await clock.pass(1000)
    return tee.stats().backlogBytes < tee.stats().bytesPublished
  }).finally(clock.resume)
  first.socket.resetAndDestroy()
  await write(publisher, 'last\n')
  const second = await sink.read()
  await until(() => second.text.includes('last\n'))
  const lines = second.text.replace(/^\n/gm, '')
  t.ok(parseInt(lines) > 0)
  t.equal(lines, `${numberedLines(count).subarray(100 * parseInt(lines))}last\n`)
})

t.test('?heartbeat sends empty lines to a sink and to subscribers, and to no other address', async (t) => {
  const sink = await startFarEnd(t)
  const tee = await startServer(t, { sub: ['0?heartbeat=20ms', 0], to: `${sink.url}?heartbeat=20ms` })
  const [beaten, plain] = [await tee.subscribe(), await tee.subscribe(tee.sub[1])]
  await tee.publish('line\n')
  for (const reader of [beaten, await sink.read()]) {
    await until(() => reader.text.includes('line\n\n\n'))
    t.match(reader.text, /^\n*line\n+$/)
  }
  t.equal(await plain.upTo('\n'), 'line\n')
  t.equal(tee.stats().bytesOut, 15, 'heartbeats are no part of the feed')
})

t.test('at shutdown', async (t) => {
  async function startWithBacklog (t, shutdownTimeout, backlog) {
    const sink = await startFarEnd(t, { isDown: true })
    const tee = await startServer(t, { to: sink.url, shutdownTimeout })
    await tee.publish(backlog)
    return { sink, tee, closing: tee.server.close() }
  }

  t.test('a sink that comes back in time gets its backlog', async (t) => {
    const { sink, tee, closing } = await startWithBacklog(t, '1h', 'owed\n')
    await sink.up()
    t.equal(String(await (await sink.read()).closed), 'owed\n')
    await closing
    t.strictSame(droppedBytes(tee.stats()), {})
  })

  t.test('the backlog of one that stays down is counted and logged', async (t) => {
    const { tee, closing } = await startWithBacklog(t, 20, 'owed\n')
    await closing
    t.strictSame(droppedBytes(tee.stats()), { undelivered: 5 })
    t.match(tee.warnings().at(-1).msg, /still 5 ?B behind at --shutdown-timeout/)
  })

  t.test('one that is owed nothing is not waited for', async (t) => {
    const { tee, closing } = await startWithBacklog(t, '1h', '')
    await closing
    t.equal(tee.stats().closes['shutdown-timeout'], 0)
  })

  t.test('one that does not read is cut off, and the counters add up', async (t) => {
    const sink = await startFarEnd(t)
    const tee = await startServer(t, { to: sink.url, maxLag: '1GiB' })
    await sink.accept()
    await tee.publish(FLOOD)
    await tee.server.close()
    t.equal(tee.stats().closes['shutdown-timeout'], 1)
    // What was handed over and never acknowledged is in both counters.
    const { undelivered } = droppedBytes(tee.stats())
    t.ok(tee.stats().bytesOut + undelivered >= FLOOD.length && undelivered <= FLOOD.length)
    if (process.platform === 'linux') t.ok(FLOOD.length - undelivered < 2 ** 20, 'all but its receive buffer is counted')
  })
})

t.test('the log says when publishers wait for a sink that is down', async (t) => {
  const { url } = await startFarEnd(t, { isDown: true })
  const { pub, warnings } = await startServer(t, { to: url, maxLine: 100, maxLag: 1600 })
  ;(await connect(t, pub[0])).write(numberedLines(100))
  t.match(await until(() => warnings().find(({ reason }) => reason === 'sink-down')), { msg: /publishers are paused until --to/ })
})
