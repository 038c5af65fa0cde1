import t from 'tap'
import { connect, numberedLines, until } from '../helpers/clients.js'
import { spawnCommand, startCommand } from '../helpers/command.js'
import { droppedBytes, faultsIn, sealedLine } from '../helpers/far-ends.js'
import { keepPublishing } from '../helpers/load.js'
import { NEEDS_NATS, startMember, startNats, startNatsCluster } from '../helpers/nats.js'

t.setTimeout(300_000)

t.test('killing a node, all of NATS or a server under load tears and repeats nothing', { ...NEEDS_NATS, timeout: 200_000 }, async (t) => {
  const nodes = await startNatsCluster(t)
  const cluster = nodes.map(({ url }) => url).join(',')
  const everyone = []

  async function startLoaded (name) {
    const server = await startCommand(t, ['--pub', '0', '--sub', '0', '--cluster', cluster])
    const member = { name, server, subscriber: await server.subscribe(), load: keepPublishing(await connect(t, server.pub[0]), name) }
    everyone.push(member)
    return member
  }
  const members = [await startLoaded('a'), await startLoaded('b'), await startLoaded('c')]

  /** Waits until each subscriber gets a line from each server that had not yet been published. */
  async function recovery () {
    const marks = members.map(({ load }) => load.next)
    await Promise.all(members.map(({ subscriber }) => new Promise((resolve) => {
      const missing = new Set(members.keys())
      subscriber.socket.on('data', function look (chunk) {
        for (const index of missing) {
          if (Number(new RegExp(`\n${members[index].name} (\\d+) `).exec(chunk)?.[1]) >= marks[index]) missing.delete(index)
        }
        if (missing.size === 0) resolve(subscriber.socket.off('data', look))
      })
    })))
  }

  await recovery()
  for (const node of nodes) {
    await node.kill()
    await recovery()
    await node.start()
  }

  await Promise.all(nodes.map((node) => node.kill()))
  for (const { subscriber } of members) await subscriber.take(subscriber.length + 100_000)
  for (const node of nodes) await node.start()
  await recovery()

  members.pop().server.child.kill('SIGKILL')
  await recovery()
  members.push(await startLoaded('d'))
  await recovery()

  for (const { load } of members) await load.stop()
  for (const { server } of members) {
    server.child.kill()
    t.equal(await server.exited, 0)
  }
  for (const { subscriber } of everyone) t.strictSame(faultsIn(await subscriber.closed), [])
  for (const { name, server } of members.slice(0, 2)) {
    const { drops } = await server.logged(/^stopped/)
    t.ok(drops['cluster-down'].bytes > 0 && drops['cluster-gap'].bytes > 0, `${name} counted the outage`)
  }
})

t.test('a frozen NATS is given up, local lines flow again, and the link comes back', NEEDS_NATS, async (t) => {
  const nats = await startNats(t)
  const [here, there] = [await startMember(t, nats.url, { maxLag: '4MiB' }), await startMember(t, nats.url)]
  const [local, remote] = [await here.subscribe(), await there.subscribe()]
  const lines = numberedLines(200_000)
  await nats.freeze()
  await here.publish(lines)
  t.ok((await local.take(lines.length)).equals(lines))
  t.ok(here.warnings().some(({ msg }) => /lost: NATS has been silent for 5s/.test(msg)))
  const { 'cluster-down': down, undelivered } = droppedBytes(here.stats())
  t.equal(down + undelivered, lines.length)

  await until(() => !there.link().connected)
  nats.thaw()
  await until(() => here.link().connected && there.link().connected)
  await here.publish('after\n')
  await remote.upTo('after\n')
  t.equal((remote.length - 'after\n'.length) % 100, 0)
})

for (const state of ['up', 'down', 'frozen', 'frozen from the start']) {
  t.test(`with NATS ${state}, a closed server leaves nothing to keep its process alive`, NEEDS_NATS, async (t) => {
    const nats = await startNats(t)
    if (state === 'down') await nats.kill()
    if (state === 'frozen from the start') await nats.freeze()
    const script = `
      import { createServer } from '${import.meta.resolve('../../lib/index.js')}'
      const server = createServer({ pub: 0, sub: 0, cluster: '${nats.url}', shutdownTimeout: 100, handshakeTimeout: '1h' })
      await server.listen()
      console.log('listening')
      for await (const lines of process.stdin) await server.publish(lines)
      await server.close()`
    const { child, stdout, exited } = spawnCommand(t, ['--input-type=module', '-e', script], { command: [process.execPath] })
    await stdout.upTo('listening\n')
    if (state === 'frozen') await nats.freeze()
    child.stdin.end(sealedLine('a', 1))
    t.equal(await exited, 0)
  })
}
