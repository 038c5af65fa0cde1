import { connect, numberedLines, Reader, until } from '../helpers/clients.js'
import { stopClock } from '../helpers/clock.js'
import { startFarEnd } from '../helpers/far-ends.js'
import { NEEDS_NATS, startMember, startNats } from '../helpers/nats.js'
import { startServer } from '../helpers/server.js'
import { startHttp } from '../http/helpers.js'
import t from '../helpers/tap.js'

// Several times what the kernel buffers between two sockets.
const FILE = numberedLines(16_000, 1000)
const SMALL = { maxLine: '4KiB', maxLag: '1MiB' }

/** Each is set up by its options, and then joins. */
const STUCK = {
  'a sink that is down': { options: async (t) => ({ to: (await startFarEnd(t, { isDown: true })).url }) },
  'a frozen subscriber': { join: ({ join }) => join() },
  'a frozen client with a filter of its own': { join: ({ open }) => open('/sub?match=.') }
}

const HEALTHY = {
  'a subscriber whose filter keeps next to nothing': ({ subscribe, sub }) => subscribe(sub[1]),
  'a skip subscriber': ({ subscribe, sub }) => subscribe(sub[2]),
  'a client with a filter of its own': ({ read }) => read('/sub?match=ERROR')
}

for (const [stuck, { options, join }] of Object.entries(STUCK)) {
  for (const [healthy, subscribe] of Object.entries(HEALTHY)) {
    t.test(`${stuck} does not hold up ${healthy}`, async (t) => {
      const started = await startHttp(t, { ...SMALL, sub: [0, '0?match=ERROR', '0?slow-subscriber=skip'], stallTimeout: 0, ...await options?.(t) })
      await join?.(started)
      const reader = await subscribe(started)
      // One slow step would make a filter rest, and its subscriber would then be cut off for its lag.
      stopClock(t)
      await started.publish(FILE)
      await until(async () => await started.publish('ERROR\n') ?? reader.bytes.includes('ERROR\n'))
      t.equal(started.stats().bytesPublished > FILE.length, true)
    })
  }
}

t.test('the link to a cluster keeps up, so a frozen subscriber does not hold up the other servers', NEEDS_NATS, async (t) => {
  const member = await startMember(t, (await startNats(t)).url, { ...SMALL, stallTimeout: 0 })
  await member.join()
  await member.publish(FILE)
  t.equal(member.stats().closes['max-lag'], 1)
})

const SLOW = {
  subscribers: ({ join, sub }) => [join(), join(sub[1])],
  'HTTP clients': ({ open }) => [open('/sub'), open('/sub?match=.')]
}

for (const [name, join] of Object.entries(SLOW)) {
  t.test(`publishers wait while all ${name} are behind, with a filter or without`, async (t) => {
    const started = await startHttp(t, { maxLine: '4KiB', maxLag: '32MiB', sub: [0, '0?exclude=^never'] })
    const streams = await Promise.all(join(started))
    await until(() => started.stats().subscribers === 2)
    ;(await connect(t, started.pub[0])).end(FILE)
    await until(async () => (await started.report()).connections.filter(({ awaited }) => awaited).length === 2)
    for (const reader of streams.map((stream) => new Reader(stream))) t.ok((await reader.take(FILE.length)).equals(FILE))
  })
}

t.test('a reader that keeps publishers paused is named once, with the remedy', async (t) => {
  const { pub, join, warnings, heldUp } = await startHttp(t, { ...SMALL, stallTimeout: 0 })
  const { localPort } = await join()
  const clock = stopClock(t)
  ;(await connect(t, pub[0])).write(FILE)
  await heldUp()
  await until(() => clock.pass(1000).then(() => warnings().length > 0))
  for (let second = 0; second < 10; second++) await clock.pass(1000)
  t.match(warnings(), { length: 1, 0: { reason: 'backpressure', msg: new RegExp(`paused for subscriber 127.0.0.1:${localPort}, .*slow-subscriber=skip`) } })
})

for (const slowSubscriber of ['disconnect', 'wait']) {
  t.test(`each line that a ${slowSubscriber} subscription takes is progress, however long its batch lasts`, async (t) => {
    const stallTimeout = 500
    const { server, stats } = await startServer(t, { ...SMALL, slowSubscriber, stallTimeout })
    const clock = stopClock(t)
    const burst = numberedLines(20_000)
    const subscription = server.subscribe()
    const published = server.publish(burst)

    const lines = []
    for await (const line of subscription) {
      if (lines.push(`${line}\n`) === 20_000) break
      // A small part of the first batch takes four times the timeout.
      if (lines.length <= 20) await clock.pass(stallTimeout / 5)
    }
    await published
    t.ok(Buffer.from(lines.join('')).equals(burst))
    t.equal(stats().closes.stalled, 0)
  })
}

for (const flush of ['turn', 'each']) {
  t.test(`pacing counts what a splitter delivers, so one that is served every turn is not cut, under --flush ${flush}`, async (t) => {
    const lengthen = (lines) => Buffer.from(lines.toString().replace(/.+/g, (line) => line.repeat(20)))
    const splitter = () => {
      let rest = Buffer.alloc(0)
      return (block, deliver) => {
        const bytes = Buffer.concat([rest, block])
        const end = bytes.lastIndexOf('\n') + 1
        rest = bytes.subarray(end)
        deliver(lengthen(bytes.subarray(0, end)))
      }
    }
    // One read grows to 1.3 MB, which fits in the limit. Two do not.
    const { server, subscribe, stats } = await startServer(t, { flush, splitter, maxLine: '4KiB', maxLag: '2MiB', sub: '0?slow-subscriber=wait' })
    const other = await subscribe()
    const subscription = server.subscribe()
    const burst = numberedLines(10_000)
    const published = server.publish(burst)

    const lines = []
    for await (const line of subscription) {
      if (lines.push(`${line}\n`) === 10_000) break
    }
    await published
    const expected = lengthen(burst)
    t.ok(Buffer.from(lines.join('')).equals(expected))
    t.ok((await other.take(expected.length)).equals(expected))
    t.equal(stats().closes['max-lag'], 0)
  })
}
