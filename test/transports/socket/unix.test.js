import { existsSync, linkSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { connect, numberedLines, Reader, until } from '../../helpers/clients.js'
import { startFarEnd } from '../../helpers/far-ends.js'
import { startServer } from '../../helpers/server.js'
import { makeFolder } from '../../helpers/folder.js'
import t from '../../helpers/tap.js'

t.test('Unix sockets carry lines, and their files go at shutdown', async (t) => {
  const [pub, sub] = ['pub', 'sub'].map((name) => join(makeFolder(t), name))
  const server = await startServer(t, { pub: `unix:${pub}`, sub: `unix:${sub}` })
  const subscriber = await server.subscribe()
  await server.publish('one\r\ntwo')
  await server.server.close()
  t.equal(String(await subscriber.closed), 'one\r\ntwo\n')
  t.strictSame([pub, sub].filter(existsSync), [])
})

const SHORT_QUEUE = !existsSync('/proc/sys/net/core/somaxconn') || Number(readFileSync('/proc/sys/net/core/somaxconn')) < 2000

t.test('2,000 clients that connect at once all get in', { skip: SHORT_QUEUE && 'the kernel queues fewer' }, async (t) => {
  const { sub, stats } = await startServer(t, { sub: `unix:${makeFolder(t)}/s`, logger: undefined })
  const leavings = []
  t.teardown(() => leavings.forEach((leave) => leave()))
  await Promise.all(Array.from({ length: 2000 }, () => connect({ teardown: (leave) => leavings.push(leave) }, sub[0])))
  await t.resolves(until(() => stats().opened.subscriber === 2000))
})

t.test('a stale socket file is replaced', async (t) => {
  const folder = makeFolder(t)
  const dead = await startFarEnd(t, { path: join(folder, 'first') })
  linkSync(join(folder, 'first'), join(folder, 'stale'))
  dead.down()
  const server = await startServer(t, { sub: `unix:${folder}/stale` })
  const subscriber = await server.subscribe()
  await server.publish('alive\n')
  t.equal(await subscriber.upTo('\n'), 'alive\n')
})

t.test('a live socket, another kind of file and a missing folder stop the start, and are left alone', async (t) => {
  const folder = makeFolder(t)
  const live = await startServer(t, { sub: `unix:${folder}/live` })
  writeFileSync(join(folder, 'file'), 'precious')
  for (const [name, message] of [['live', /in use/], ['file', /not a socket/], ['missing/socket', /a folder that exists/]]) {
    await t.rejects(startServer(t, { sub: `unix:${folder}/${name}` }), { code: 'ERR_PUBSUB_START', message })
  }
  t.equal(readFileSync(join(folder, 'file'), 'utf8'), 'precious')
  await t.resolves(live.subscribe())
})

for (const slowSubscriber of ['disconnect', 'skip', 'wait']) {
  t.test(`a slow subscriber on a Unix socket, under ${slowSubscriber}`, async (t) => {
    const lines = numberedLines(50_000)
    const server = await startServer(t, { sub: [`unix:${makeFolder(t)}/s`, 0], slowSubscriber, maxLag: '1MiB', maxLine: '1KiB' })
    const slow = await server.join()
    await server.subscribe(server.sub[1])
    const published = server.publish(lines)
    await (slowSubscriber === 'wait' ? until(() => server.stats().pausedPublishers === 1) : published)

    const reader = new Reader(slow)
    const { drops, closes } = server.stats()
    t.equal(closes['max-lag'], Number(slowSubscriber === 'disconnect'))
    t.equal(drops.skipped.count > 0, slowSubscriber === 'skip')
    if (slowSubscriber === 'skip') return
    const bytes = await (slowSubscriber === 'wait' ? reader.take(lines.length) : reader.closed)
    t.ok(bytes.equals(lines.subarray(0, bytes.length)))
  })
}
