import fs from 'node:fs/promises'
import { syncBuiltinESMExports } from 'node:module'
import { join as joinPath } from 'node:path'
import t from 'tap'
import { sweep } from '../../../lib/transports/socket/dead-peers.js'
import { placeOf, readTable, unacknowledgedIn } from '../../../lib/transports/socket/tcp-table.js'
import { connect, until, write } from '../../helpers/clients.js'
import { stopClock } from '../../helpers/clock.js'
import { droppedBytes, startFarEnd } from '../../helpers/far-ends.js'
import { makeFolder } from '../../helpers/folder.js'
import { startInProcess } from '../../helpers/reloadable.js'
import { startServer } from '../../helpers/server.js'

if (process.platform !== 'linux') t.plan(0, 'only Linux has the table')

/** The server's side of a connection. */
function keyOf ({ localAddress, localPort, remoteAddress, remotePort }) {
  return placeOf({ localAddress: remoteAddress, localPort: remotePort, remoteAddress: localAddress, remotePort: localPort }).key
}

/** Until the function that it gives is called, every file is opened by `open`, which gets the real function. */
function replaceOpen (open) {
  const real = fs.open
  fs.open = (file) => open(real, file)
  syncBuiltinESMExports()
  return () => {
    fs.open = real
    syncBuiltinESMExports()
  }
}

const tableFile = joinPath(makeFolder(t), 'table')

/** Sweeps once for each count, with a table in which a socket has had that many tries go unanswered. */
async function sweepWith (key, timer, counts) {
  const restore = replaceOpen((open) => open(tableFile))
  for (const count of counts) {
    const [retransmissions, probes] = timer === '01' ? [count, 0] : [0, count]
    await fs.writeFile(tableFile, `  7: ${key} 01 00000004:00000000 ${timer}:00000014 0000000${retransmissions}     0        ${probes} 146 1\n`)
    await sweep()
    await new Promise(process.nextTick)
  }
  restore()
}

/** Reads a table of several pages, where each turn takes 50 ms. Gives how many turns it waited for. */
async function readInLongTurns (t, pageTime) {
  const farEnd = await startFarEnd(t)
  const sockets = await Promise.all(Array.from({ length: 100 }, () => connect(t, farEnd.url)))
  const clock = stopClock(t)
  let waits = 0
  t.teardown(replaceOpen(async (open, file) => {
    const handle = await open(file)
    return {
      // It is asked for by each synchronous read.
      get fd () {
        clock.jump(pageTime)
        return handle.fd
      },
      read (buffer) {
        waits++
        clock.jump(50)
        return handle.read(buffer)
      },
      close: () => handle.close()
    }
  }))
  const table = await readTable(placeOf(sockets[0]).file)
  t.ok(table.length > 4 * 4096, 'it has several pages')
  t.strictSame(table.trimEnd().split('\n').slice(1).filter((row) => !/^ *\d+: \w{8}:\w{4} \w{8}:\w{4} /.test(row)), [], 'its rows are whole')
  return waits
}

t.test('where turns are long, a table of many pages is read in one of them', async (t) => {
  t.equal(await readInLongTurns(t, 0), 1)
})

t.test('a table that is slow to read does not block the event loop throughout', async (t) => {
  t.ok(await readInLongTurns(t, 10) > 1)
})

t.test('a sink whose time to leave runs out while the table is being read has lost nothing', async (t) => {
  const farEnd = await startFarEnd(t)
  const { server, reload, stats } = await startInProcess(t, { to: farEnd.url, shutdownTimeout: 100 })
  const reader = await farEnd.read()
  let finishReading
  const reading = new Promise((resolve) => { finishReading = resolve })
  t.teardown(replaceOpen((open, file) => reading.then(() => open(file))))
  const clock = stopClock(t)
  await server.publish('line\n')
  await reader.upTo('line\n')
  // TCP may delay an acknowledgement, but any data carries one.
  await write(reader.socket, '\n')

  await reload({ to: `${farEnd.url}?greeting=again` })
  await clock.pass(100)
  finishReading()
  clock.resume()
  await until(() => stats().links[0].connects === 2)
  t.strictSame(droppedBytes(stats()), {})
})

for (const [listener, host] of [['127.0.0.1', '127.0.0.1'], ['[::1]', '[::1]'], ['[::]', '127.0.0.1']]) {
  t.test(`a socket from ${host} to ${listener} is found in the kernel's table`, async (t) => {
    const farEnd = await startFarEnd(t, { host: listener.replace(/[[\]]/g, '') }).catch(() => null)
    if (!farEnd) return t.pass('no IPv6', { skip: true })
    await connect(t, `tcp://${host}:${farEnd.port}`)
    const socket = await farEnd.accept()
    socket.write(Buffer.alloc(2 ** 24))
    const { file, key } = placeOf(socket)
    t.ok(await until(async () => unacknowledgedIn(await readTable(file), key) > 0))
  })
}

for (const [timer, tries] of [['01', 'retransmissions'], ['04', 'probes']]) {
  t.test(`a subscriber is unreachable only once ${tries} have stayed unanswered`, async (t) => {
    const { join, publish, stats, warnings } = await startServer(t)
    const [socket] = [await join(), await join()]
    await publish('one\ntwo\n')
    await sweepWith(keyOf(socket), timer, [0, 0, 0, 0, 0, 0, 2, 3, 4, 5, 1, 1, 1, 1, 1, 0])
    t.equal(stats().subscribers, 2)
    await sweepWith(keyOf(socket), timer, [3, 5, 6, 6, 6])
    t.strictSame([stats().subscribers, stats().closes.unreachable, droppedBytes(stats())], [1, 1, { undelivered: 4 }])
    t.match(warnings().at(-1).msg, /acknowledged nothing for 20 s/)
  })
}

t.test('the table is not read while everything is known to have been acknowledged', async (t) => {
  const { subscribe, publish } = await startServer(t)
  const reader = await subscribe()
  const reads = t.capture(fs, 'open', fs.open)
  syncBuiltinESMExports()
  t.teardown(() => setImmediate(syncBuiltinESMExports))
  const isRead = () => sweep().then(() => reads().length > 0)
  t.ok(await until(async () => !await isRead()))
  await publish('line\n')
  await reader.upTo('\n')
  t.ok(await isRead())
  t.ok(await until(async () => !await isRead()))
})

t.test('a sink that is unreachable is redialled', async (t) => {
  const sink = await startFarEnd(t)
  const { stats } = await startServer(t, { to: sink.url })
  const socket = await sink.accept()
  await until(() => stats().links[0].connected)
  await sweepWith(keyOf(socket), '01', [3, 5, 6, 6, 6])
  await sink.accept()
  t.equal(stats().closes.unreachable, 1)
})
