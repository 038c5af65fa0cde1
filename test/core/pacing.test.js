import { setTimeout as delay } from 'node:timers/promises'
import t from 'tap'
import { connect, numberedLines, Reader, until } from '../helpers/clients.js'
import { startFarEnd } from '../helpers/far-ends.js'
import { NEEDS_NATS, startMember, startNats } from '../helpers/nats.js'
import { startServer } from '../helpers/server.js'
import { startHttp } from '../http/helpers.js'

// Several times what the kernel buffers between two sockets.
const FILE = numberedLines(16_000, 1000)
const SMALL = { maxLine: '4KiB', maxLag: '1MiB' }
const NOTHING = '?match=^never'
const POLLS_AT_REST = 25

/** Publishes the file to a reader that takes nothing until the feed has come to rest, and checks that it gets all. */
async function readsEverything (t, { pub, stats }, stream) {
  const publisher = await connect(t, pub[0])
  publisher.end(FILE)
  let [published, polls] = [0, 0]
  await until(() => {
    const { bytesPublished } = stats()
    polls = bytesPublished === published ? polls + 1 : 0
    published = bytesPublished
    return published > 0 && polls >= POLLS_AT_REST
  })
  t.ok(published < FILE.length, 'the publisher waits')

  const reader = new Reader(stream)
  await until(() => reader.length >= FILE.length || stats().closes['max-lag'] > 0)
  t.equal(stats().closes['max-lag'], 0)
  t.ok(reader.bytes.equals(FILE))
}

t.test('one that is sent nothing does not count as keeping up, so a lone slow reader gets everything', async (t) => {
  for (const flush of ['turn', 'each']) {
    t.test(`beside a TCP subscriber whose filter matches nothing, under --flush ${flush}`, async (t) => {
      const started = await startServer(t, { ...SMALL, flush, sub: [0, `0${NOTHING}`] })
      await started.subscribe(started.sub[1])
      await readsEverything(t, started, await started.join())
    })
  }

  t.test('beside such a sink', async (t) => {
    const sink = await startFarEnd(t)
    const started = await startServer(t, { ...SMALL, to: sink.url + NOTHING })
    await until(() => started.stats().links[0].connected)
    await readsEverything(t, started, await started.join())
  })

  t.test('beside such clients of /sub, /events and a WebSocket', async (t) => {
    const started = await startHttp(t, { ...SMALL, http: `0${NOTHING}` })
    await Promise.all([started.read('/sub'), started.read('/events'), started.webSocket('/sub')])
    await readsEverything(t, started, await started.join())
  })

  t.test('when the slow reader has a filter of its own', async (t) => {
    const started = await startServer(t, { ...SMALL, sub: ['0?exclude=^never', `0${NOTHING}`] })
    await started.subscribe(started.sub[1])
    await readsEverything(t, started, await started.join())
  })

  t.test('when the slow reader is on HTTP', async (t) => {
    const started = await startHttp(t, { ...SMALL, sub: `0${NOTHING}` })
    await started.subscribe()
    await readsEverything(t, started, await started.open('/sub'))
  })
})

t.test('the link to NATS does not count as keeping up, so a lone slow reader gets everything', NEEDS_NATS, async (t) => {
  const member = await startMember(t, (await startNats(t)).url, SMALL)
  await readsEverything(t, member, await member.join())
})

for (const slowSubscriber of ['disconnect', 'wait']) {
  t.test(`each line that a ${slowSubscriber} subscription takes is progress, however long its batch lasts`, async (t) => {
    const stallTimeout = 500
    const { server, stats } = await startServer(t, { ...SMALL, slowSubscriber, stallTimeout })
    const burst = numberedLines(20_000)
    const subscription = server.subscribe()
    const published = server.publish(burst)

    const lines = []
    for await (const line of subscription) {
      if (lines.push(`${line}\n`) === 20_000) break
      // A small part of the first batch takes twice the timeout.
      if (lines.length <= 100) await delay(stallTimeout / 50)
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
