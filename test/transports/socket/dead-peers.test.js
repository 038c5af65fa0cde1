import fs from 'node:fs/promises'
import { syncBuiltinESMExports } from 'node:module'
import t from 'tap'
import { sweep } from '../../../lib/transports/socket/dead-peers.js'
import { placeOf, readTable, unacknowledgedIn } from '../../../lib/transports/socket/tcp-table.js'
import { connect, until } from '../../helpers/clients.js'
import { droppedBytes, startFarEnd } from '../../helpers/far-ends.js'
import { startServer } from '../../helpers/server.js'

if (process.platform !== 'linux') t.plan(0, 'only Linux has the table')

/** The server's side of a connection. */
function keyOf ({ localAddress, localPort, remoteAddress, remotePort }) {
  return placeOf({ localAddress: remoteAddress, localPort: remotePort, remoteAddress: localAddress, remotePort: localPort }).key
}

/** Sweeps once for each count, with a table in which a socket has had that many tries go unanswered. */
async function sweepWith (key, timer, counts) {
  const { readFile } = fs
  for (const count of counts) {
    const [retransmissions, probes] = timer === '01' ? [count, 0] : [0, count]
    fs.readFile = async () => `  7: ${key} 01 00000004:00000000 ${timer}:00000014 0000000${retransmissions}     0        ${probes} 146 1\n`
    syncBuiltinESMExports()
    await sweep()
    await new Promise(process.nextTick)
  }
  fs.readFile = readFile
  syncBuiltinESMExports()
}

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
  const reads = t.capture(fs, 'readFile', fs.readFile)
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
