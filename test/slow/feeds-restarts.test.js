import { spawn } from 'node:child_process'
import { once } from 'node:events'
import t from 'tap'
import { connect, Reader, until } from '../helpers/clients.js'
import { droppedBytes, faultsIn, sealedLine, startFarEnd } from '../helpers/far-ends.js'
import { keepPublishing } from '../helpers/load.js'
import { startServer } from '../helpers/server.js'

const RESTARTS = 50

/** A process that joins its one client to its standard input and output, as `nc -l` does. */
async function spawnListener (t, { host, port }) {
  const script = `net.createServer((socket) => process.stdin.pipe(socket).pipe(process.stdout)).listen(${port}, '${host}')`
  const child = spawn(process.execPath, ['-e', script], { env: {}, stdio: ['pipe', 'pipe', 'inherit'] })
  t.teardown(() => child.kill('SIGKILL'))
  child.stdin.on('error', () => {})
  await once(child, 'spawn')
  return {
    input: child.stdin,
    output: new Reader(child.stdout),
    kill: () => child.kill('SIGKILL') && once(child, 'close')
  }
}

t.setTimeout(300_000)
t.jobs = 2

t.test(`a source that is killed ${RESTARTS} times tears and repeats nothing`, { timeout: 300_000 }, async (t) => {
  const place = await startFarEnd(t, { isDown: true })
  const relay = await startServer(t, { from: place.url, shutdownTimeout: '20s' })
  const subscriber = await relay.subscribe()

  for (let life = 0; life < RESTARTS; life++) {
    const source = await spawnListener(t, place)
    const enough = subscriber.length + 100_000
    keepPublishing(source.input, `life${life}`)
    await until(() => subscriber.length > enough)
    await source.kill()
    await until(() => !relay.stats().links[0].connected)
  }
  await relay.server.close()

  t.strictSame(faultsIn(await subscriber.closed), [])
  const { 'unfinished-line': fragments, ...others } = droppedBytes(relay.stats())
  t.strictSame(others, {})
  t.equal(subscriber.length + fragments, relay.stats().bytesIn)
  t.equal(relay.stats().links[0].connects, RESTARTS)
})

t.test(`a sink that is killed ${RESTARTS} times gets no torn or repeated line`, { timeout: 300_000 }, async (t) => {
  const place = await startFarEnd(t, { isDown: true })
  const tee = await startServer(t, { to: `${place.url}?slow-subscriber=skip`, maxLag: '512KiB', maxLine: '1KiB' })
  const load = keepPublishing(await connect(t, tee.pub[0]), 'a')
  const last = new Map()
  const faults = []
  let received = 0

  for (let life = 0; life < RESTARTS; life++) {
    const sink = await spawnListener(t, place)
    await sink.output.take(100_000)
    await sink.kill()
    faults.push(...faultsIn(sink.output.bytes, last))
    received += sink.output.length
  }
  await load.stop()
  await until(() => tee.stats().publishers === 0 && !tee.stats().links[0].connected)

  const { output } = await spawnListener(t, place)
  const accountedFor = () => Object.values(droppedBytes(tee.stats())).reduce((sum, bytes) => sum + bytes, tee.stats().bytesOut)
  await until(() => tee.stats().links[0].connected && accountedFor() >= tee.stats().bytesIn)
  await tee.publish(sealedLine('end', 0))
  await output.upTo(sealedLine('end', 0))
  t.strictSame([...faults, ...faultsIn(output.bytes, last)], [])

  await tee.server.close()
  const { skipped = 0, undelivered = 0, ...others } = droppedBytes(tee.stats())
  t.strictSame(others, {})
  // What was handed over and never acknowledged is in both `bytesOut` and `undelivered`.
  const unsent = tee.stats().bytesIn - tee.stats().bytesOut - skipped
  t.ok(unsent >= 0 && unsent <= undelivered)
  t.ok(received + output.length <= tee.stats().bytesOut + undelivered)
})
