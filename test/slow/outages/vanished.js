// Peers that vanish with no FIN or reset, and some that are only slow.
import { spawn } from 'node:child_process'
import { setTimeout as delay } from 'node:timers/promises'
import t from 'tap'
import { addHost, withinAMinute } from './hosts.js'
import { numberedLines, Reader } from '../../helpers/clients.js'
import { startCommand, WITHOUT_COVERAGE } from '../../helpers/command.js'
import { startFarEnd } from '../../helpers/far-ends.js'

t.jobs = 8
t.setTimeout(270_000)
const test = (name, body) => t.test(name, { timeout: 200_000 }, body)
const start = (t, args) => startCommand(t, ['--pub', '0', ...args], { command: WITHOUT_COVERAGE })
const unreachable = ({ logs }) => logs().filter(({ reason }) => reason === 'unreachable')

async function stop ({ child, logged }) {
  child.kill()
  return logged(/^stopped/)
}

for (const isIpv6 of [false, true]) {
  test(`a busy sink on IPv${isIpv6 ? 6 : 4} is noticed, what it had not acknowledged is counted, and it is redialled`, async (t) => {
    const host = await addHost(t, { isIpv6 })
    const receiver = await host.start(['--pub', `${host.far}:4000`, '--sub', '-'])
    const sender = await start(t, ['--to', `${host.far}:4000`])
    await receiver.logged(/^publisher \S+ connected/)
    host.cutOff()
    await sender.publish(numberedLines(50))
    await withinAMinute(() => unreachable(sender).length > 0)
    await sender.publish('after\n')
    host.restore()
    t.equal(await receiver.stdout.upTo('\n'), 'after\n')
    t.match(await stop(sender), { drops: { undelivered: { bytes: 5000 } } })
  })
}

test('a quiet sink is noticed, and has lost nothing', async (t) => {
  const host = await addHost(t)
  const receiver = await host.start(['--pub', `${host.far}:4000`, '--sub', '-'])
  const sender = await start(t, ['--to', `${host.far}:4000`])
  await receiver.logged(/^publisher \S+ connected/)
  host.cutOff()
  t.match(await withinAMinute(() => unreachable(sender)[0]), { msg: /stopped answering/ })
  t.notOk((await stop(sender)).drops?.undelivered?.bytes)
})

test('subscribers of every kind are released, with a heartbeat or without', async (t) => {
  const host = await addHost(t)
  const server = await start(t, ['--sub', '[::]:4001?heartbeat=5s', '--sub', '0.0.0.0:4002', '--http', '0.0.0.0:4003?heartbeat=5s', '--http-sub'])
  const request = `GET /sub HTTP/1.1\r\nHost: ${host.near}:4003\r\n`
  const upgrade = 'Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n'
  const clients = [[4001, ''], [4002, ''], [4003, `${request}\r\n`], [4003, `${request}${upgrade}\r\n`]]
  const script = `for (const [port, text] of ${JSON.stringify(clients)}) net.connect(port, '${host.near}').resume().write(text)`
  const client = spawn(host.enter[0], [...host.enter.slice(1), ...WITHOUT_COVERAGE.slice(0, -1), '-e', script])
  t.teardown(() => client.kill())
  await server.logged(/^subscriber \S+ connected/, clients.length)
  host.cutOff()
  const stats = async () => (await fetch('http://127.0.0.1:4003/stats')).json()
  await withinAMinute(async () => (await stats()).subscribers === 0)
  t.equal((await stats()).closes.unreachable, clients.length)
})

test('a sink and a subscriber that read nothing for longer than that are left alone', async (t) => {
  const sink = await startFarEnd(t)
  const server = await start(t, ['--to', sink.url, '--sub', '0', '--max-lag', '1GiB'])
  const frozen = [await sink.accept(), await server.join()]
  const lines = numberedLines(100_000)
  await server.publish(lines)
  await delay(30_000)
  for (const socket of frozen) t.ok((await new Reader(socket).take(lines.length)).equals(lines))
  t.same(unreachable(server), [])
})
