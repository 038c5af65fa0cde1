// Where the store meets a reload, a shutdown, a slow subscriber and a broken disk.
import { existsSync, mkdirSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { numberedLines, Reader, until } from '../helpers/clients.js'
import { startCommand } from '../helpers/command.js'
import { startFarEnd } from '../helpers/far-ends.js'
import { startInProcess } from '../helpers/reloadable.js'
import { catOf, newStore, sizeOf } from './helpers.js'
import t from '../helpers/tap.js'

const SMALL = { maxLine: 1000, maxLag: '256KiB' }
const LINES = numberedLines(16_000, 1000)

for (const slowSubscriber of ['disconnect', 'wait']) {
  for (const replay of [0, 1]) {
    t.test(`a ${slowSubscriber} subscriber on disk keeps its place when a reload adds a filter, with --replay ${replay}`, async (t) => {
      const store = newStore(t)
      const { server, join, reload } = await startInProcess(t, { ...SMALL, store, replay, slowSubscriber, sub: '0?name=feed' })
      const socket = await join()
      await server.publish(LINES)
      await until(() => sizeOf(store) === LINES.length)
      await reload({ sub: '0?name=feed&match=.' })
      t.ok((await new Reader(socket).take(LINES.length)).equals(LINES))
    })
  }
}

/** With its folder gone, the store cannot begin a file. */
async function startWithBrokenStore (t, options) {
  const store = newStore(t)
  const running = await startInProcess(t, { ...SMALL, store, ...options })
  rmSync(store, { recursive: true })
  return { ...running, store }
}

t.test('a wait subscriber gets every line while the store is failing', async (t) => {
  const { server, join, stats } = await startWithBrokenStore(t, { slowSubscriber: 'wait' })
  const socket = await join()
  const publishing = server.publish(LINES)
  await until(() => stats().drops['store-failed'].bytes > 2 ** 20 && stats().pausedPublishers > 0)
  t.ok((await new Reader(socket).take(LINES.length)).equals(LINES))
  await publishing
})

t.test('a wait sink that is far back on disk also gets the lines that the store then fails to take', async (t) => {
  const [store, sink] = [newStore(t), await startFarEnd(t, { isDown: true })]
  const { server, stats } = await startInProcess(t, { ...SMALL, store, storeSize: '32MiB', to: `${sink.url}?slow-subscriber=wait` })
  // Something is in the way of the store's second file.
  const second = Math.ceil((2 ** 21 + 1) / 100) * 100
  for (let start = second - 200; start <= second; start += 100) mkdirSync(join(store, `${String(start).padStart(16, '0')}.log`))
  const lines = numberedLines(40_000)
  const publishing = server.publish(lines)
  await until(() => stats().drops['store-failed'].count > 0)
  await sink.up()
  t.ok((await new Reader(await sink.accept()).take(lines.length)).equals(lines))
  await publishing
})

t.test('a store that has failed is tried again, though no line comes', async (t) => {
  const { server, store, stats } = await startWithBrokenStore(t)
  await server.publish('lost')
  await until(() => stats().drops['store-failed'].count > 0)
  mkdirSync(store)
  await t.resolves(until(() => !stats().store.failure))
})

const MISHAPS = {
  'was not written': [[], (store) => rmSync(store, { recursive: true }), 1],
  'has been deleted for its age': [['--store-age', '100ms'], () => {}, 1],
  'has been deleted, and it is meant to skip': [['--store-age', '100ms', '--slow-subscriber', 'skip'], () => {}, 0]
}

for (const [what, [flags, cause, code]] of Object.entries(MISHAPS)) {
  t.test(`the exit code is ${code} if the backlog of a sink that is down ${what}`, async (t) => {
    const [store, sink] = [newStore(t), await startFarEnd(t, { isDown: true })]
    const { child, exited, publish, stderr, http } = await startCommand(t, ['--pub', '0', '--http', '0', '--to', sink.url, '--store', store, '--shutdown-timeout', '100ms', ...flags])
    cause(store)
    await publish('owed\n')
    if (flags.length > 0) await until(() => existsSync(join(store, '0000000000000005.log')) && catOf(store).length === 0)
    else await until(async () => !(await fetch(`${http}/healthz`)).ok)
    child.kill()
    t.equal(await exited, code)
    t.equal(/sink \S+ lost up to 5B/.test(stderr.text), code === 1)
  })
}

t.test('a lone sink that is down pauses nobody for lines that have expired', async (t) => {
  const [store, sink] = [newStore(t), await startFarEnd(t, { isDown: true })]
  const { server, stats } = await startInProcess(t, { ...SMALL, store, storeAge: 100, to: sink.url, sub: [] })
  await server.publish(LINES.subarray(0, 100_000))
  await until(() => existsSync(join(store, '0000000000100000.log')) && catOf(store).length === 0)
  await server.publish('more')
  server.publish(LINES.subarray(0, 1_000_000))
  await t.resolves(until(() => stats().bytesPublished === 1_100_005))
})

t.test('a lone sink that is down pauses nobody once a store that failed works again', async (t) => {
  const sink = await startFarEnd(t, { isDown: true })
  const { server, store, stats } = await startWithBrokenStore(t, { to: sink.url, sub: [] })
  await server.publish('lost')
  await until(() => stats().drops['store-failed'].count > 0)
  mkdirSync(store)
  await until(() => !stats().store.failure)
  server.publish(LINES.subarray(0, 1_000_000))
  await t.resolves(until(() => stats().bytesPublished === 1_000_005))
})
