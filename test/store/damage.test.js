// Folders and disks that are not as the store left them.
import { appendFileSync, cpSync, mkdirSync, readdirSync, readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs'
import { once } from 'node:events'
import { join } from 'node:path'
import { connect } from '../../lib/index.js'
import { numberedLines, until } from '../helpers/clients.js'
import { ROOT, startCommand, WITHOUT_COVERAGE } from '../helpers/command.js'
import { droppedBytes, startFarEnd } from '../helpers/far-ends.js'
import { startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'
import { needs } from '../helpers/tools.js'
import { ask } from '../resume/helpers.js'
import { catOf, logsOf, newStore } from './helpers.js'

t.jobs = 4

const LINES = numberedLines(3000)

/** A store of several files, and the position at its end. */
async function fill (t) {
  const store = newStore(t)
  const { server, sub, publish } = await startServer(t, { store, storeSize: 1_000_000, sub: '0?resume' })
  await publish(LINES)
  const connection = connect(sub[0])
  const end = await until(() => connection.position)
  await connection.return()
  await server.close()
  return { store, end }
}

async function readAll (t, store) {
  const running = await startServer(t, { store, sub: '0?resume' })
  const reader = await ask(t, running.sub[0], 'oldest\n')
  await running.publish('end\n')
  return { ...running, text: await reader.upTo('end\n') }
}

for (const damage of [undefined, '', '{"version":1,"ru', 'null', '[]', '{"runs":[null],"sinks":7,"upstreams":[3],"stamps":[[1]],"end":-1,"id":{}}']) {
  t.test(`all lines open when the small files ${damage === undefined ? 'are gone' : `hold ${JSON.stringify(damage)}`}`, async (t) => {
    const { store } = await fill(t)
    for (const name of readdirSync(store).filter((name) => name.endsWith('.json'))) {
      if (damage === undefined) rmSync(join(store, name))
      else writeFileSync(join(store, name), damage)
    }
    t.ok((await readAll(t, store)).text === `${LINES}end\n`)
  })
}

for (const [which, index] of [['first', 0], ['second', 1], ['last', -1]]) {
  t.test(`the other lines open when the ${which} file is deleted`, async (t) => {
    const { store } = await fill(t)
    rmSync(logsOf(store).at(index))
    const left = catOf(store)
    t.ok((await readAll(t, store)).text === `${left}end\n`)
  })
}

t.test('deleting the file that is being written is counted, and another is begun', async (t) => {
  const store = newStore(t)
  const { publish, stats } = await startServer(t, { store })
  await publish('a\n')
  await until(() => stats().store.bytes === 2)
  rmSync(logsOf(store)[0])
  await until(async () => {
    await publish('b\n')
    return logsOf(store).length > 0
  })
  await until(() => droppedBytes(stats())['store-failed'] + catOf(store).length === stats().bytesPublished)
  t.ok(await until(() => stats().store.bytes === catOf(store).length))
})

t.test('a torn last line is taken off, and logged', async (t) => {
  const { store } = await fill(t)
  appendFileSync(logsOf(store).at(-1), 'half a li')
  const { text, warnings } = await readAll(t, store)
  t.ok(text === `${LINES}end\n`)
  t.match(warnings(), [{ bytes: 9, msg: /torn/ }])
})

t.test('a position past what survived is a gap, and does not name newer lines', async (t) => {
  const { store, end } = await fill(t)
  truncateSync(logsOf(store).at(-1), 100)
  const { sub, publish } = await startServer(t, { store, sub: '0?resume' })
  await publish(numberedLines(3000, 100, 1e6))
  const connection = connect(sub[0], { from: end })
  t.teardown(() => connection.return())
  t.same(await once(connection, 'gap'), [{ bytes: null }])
  t.match(String((await connection.next()).value), /^1000000\./)
})

t.test('a sink with ?resume repeats nothing when its far end has more than survived', async (t) => {
  const [store, far] = [newStore(t), await startServer(t, { pub: '0?resume' })]
  const options = { store, to: `${far.pub[0]}?resume`, shutdownTimeout: '10s' }
  const reader = await far.subscribe()
  const first = await startServer(t, options)
  const early = readFileSync(join(store, 'positions.latest.json'))
  await first.publish('a\nb\n')
  await reader.upTo('b\n')
  await first.server.close()
  truncateSync(logsOf(store)[0], 2)
  writeFileSync(join(store, 'positions.latest.json'), early)
  await (await startServer(t, options)).publish('c\n')
  t.equal(await reader.upTo('c\n'), 'a\nb\nc\n')
})

t.test('a newer format, another delimiter and a file in its place are refused', async (t) => {
  const { store } = await fill(t)
  await t.rejects(startServer(t, { store, delimiter: 'nul' }), { message: /another --delimiter/ })
  await t.rejects(startServer(t, { store: logsOf(store)[0] }), { message: /^cannot use --store/ })
  writeFileSync(join(store, 'store.json'), '{"version":2}')
  await t.rejects(startServer(t, { store }), { message: /version 2.*upgrade/ })
  t.ok(catOf(store).equals(LINES))
})

t.test('a store of format 1 opens whole, with its positions', async (t) => {
  const [fixture, store, farEnd] = [join(ROOT, 'test/fixtures/store-1'), newStore(t), await startFarEnd(t)]
  cpSync(fixture, store, { recursive: true })
  const { sub } = await startServer(t, { store, sub: '0?resume', to: `${farEnd.url}?name=archive` })
  t.equal(await (await ask(t, sub[0], 'oldest\n')).upTo('four\n'), 'one\ntwo\nthree\nfour\n')
  t.equal(await (await farEnd.read()).upTo('four\n'), 'three\nfour\n')
  const [{ id }] = JSON.parse(readFileSync(join(fixture, 'store.json'), 'utf8')).runs
  const connection = connect(sub[0], { from: `${id}-4` }).on('gap', () => t.fail('a gap'))
  t.teardown(() => connection.return())
  t.equal(String((await connection.next()).value), 'two')
})

t.test('a disk that is full is counted and shown, costs nothing that is stored, and the live feed goes on', needs('sh'), async (t) => {
  const store = newStore(t)
  // No file can grow past 100 blocks of 512 bytes.
  const command = ['sh', '-c', 'trap "" XFSZ; ulimit -f 100; exec "$@"', 'sh', ...WITHOUT_COVERAGE]
  const { subscribe, publish, http, logged } = await startCommand(t, ['--pub', '0', '--sub', '0', '--http', '0', '--store', store], { command })
  const reader = await subscribe()
  await publish(LINES.subarray(0, 1000))
  await until(() => catOf(store).length === 1000)
  await publish(LINES.subarray(1000))
  t.ok((await reader.take(LINES.length)).equals(LINES))
  await logged(/store/)
  const stats = await until(async () => {
    const stats = await (await fetch(`${http}/stats`)).json()
    return stats.store.bytes + stats.drops['store-failed'].bytes === LINES.length && stats
  })
  t.equal((await fetch(`${http}/healthz`)).status, 503)
  t.ok(catOf(store).equals(LINES.subarray(0, stats.store.bytes)))
})

t.test('a store that has failed is written again once it can be', async (t) => {
  const store = newStore(t)
  const { publish, stats, http } = await startServer(t, { store, http: 0 })
  const blocker = join(store, `${'0'.repeat(16)}.log`)
  mkdirSync(blocker)
  await publish('lost\n')
  await until(() => stats().store.failure)
  rmSync(blocker, { recursive: true })
  await until(async () => {
    await publish('kept\n')
    return stats().store.bytes > 0
  })
  t.equal((await fetch(`${http}/healthz`)).status, 200)
  await until(() => droppedBytes(stats())['store-failed'] + catOf(store).length === stats().bytesPublished)
  t.match(String(catOf(store)), /^(kept\n)+$/)
})
