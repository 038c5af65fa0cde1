// Who gives way when there is no room for another connection.
import fc from 'fast-check'
import { networkOf } from '../../lib/network.js'
import { ClientsByIp } from '../../lib/security/clients-by-ip.js'
import { closed, connect, Reader, until, write } from '../helpers/clients.js'
import { startCommand, WITHOUT_COVERAGE } from '../helpers/command.js'
import { startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'
import { NEEDS_LOOPBACKS } from '../helpers/tools.js'
import { clientsOf, startHttp } from '../http/helpers.js'
import { closesOf, makeFile, SUB_TOKEN } from './helpers.js'

t.jobs = 4

const from = (host) => ({ localAddress: `127.0.0.${host}` })

async function joinMany ({ join }, count, ...args) {
  const readers = []
  while (readers.length < count) readers.push(new Reader(await join(...args)))
  return readers
}

const openOf = (readers) => readers.map(({ socket }) => Number(!socket.destroyed)).join('')

for (const options of [{ maxConnections: 4 }, { sub: '0?max-connections=4' }]) {
  t.test(`under ${JSON.stringify(options)}, the address with the most gives up its half-closed connections, and then its newest`, NEEDS_LOOPBACKS, async (t) => {
    const running = await startServer(t, options)
    const { server, sub } = running
    const greedy = await joinMany(running, 4, sub[0], { ...from(2), allowHalfOpen: true })
    greedy[1].socket.end()
    // This is refused until the server has seen the half-close, and then takes that one's place.
    while (!closesOf(running).evicted) greedy[4] = new Reader(await connect(t, sub[0], from(2)).catch(() => greedy[0].socket))
    await until(() => running.stats().opened.subscriber === 5)

    const others = await joinMany(running, 2, sub[0], from(3))
    await greedy[3].closed
    await closed((await connect(t, sub[0], from(3)).catch(() => greedy[3].socket)).resume())
    await server.publish('a')
    for (const reader of [greedy[0], greedy[2], ...others]) t.equal(await reader.upTo('a\n'), 'a\n')
    t.match(closesOf(running), { evicted: 3, 'max-connections': Number })
    t.equal(running.stats().subscribers, 4)
  })
}

t.test('publishers and monitoring have room, though each subscriber has an address of its own', NEEDS_LOOPBACKS, async (t) => {
  const running = await startServer(t, { maxConnections: 4, http: 0, httpSub: true })
  const { sub, http, publish, subscribe } = running
  const readers = []
  for (const host of [2, 3, 4, 5]) readers.push(await subscribe(sub[0], from(host)))
  for (const path of ['healthz', 'metrics', 'stats']) t.equal((await fetch(`${http}/${path}`)).status, 200, path)
  t.equal((await fetch(`${http}/sub`)).status, 503)
  t.equal(openOf(readers), '1111')
  await publish('a\n')
  await until(() => readers.filter(({ text }) => text === 'a\n').length === 3)
  t.equal(closesOf(running).evicted, 1)
})

t.test('readers do not keep publishers from an --http address with a limit of its own', NEEDS_LOOPBACKS, async (t) => {
  const { read, ask } = await startHttp(t, { http: '0?max-connections=2' })
  for (const host of [2, 3]) await read('/sub', from(host))
  t.equal((await ask('/pub', { method: 'POST', body: 'a\n' })).status, 204)
})

t.test('behind a proxy, one client\'s flood does not cut another\'s handshake short', async (t) => {
  const { http, stats } = await startServer(t, { http: '0?proxy=127.0.0.1', maxConnections: 1 })
  async function arrive (ip) {
    const socket = await connect(t, http)
    await write(socket, `PROXY TCP4 ${ip} 127.0.0.1 1000 7002\r\n`)
    return socket
  }
  await arrive('192.0.2.1')
  const monitor = await arrive('192.0.2.2')
  while (stats().closes['max-connections'] < 20) await arrive('192.0.2.1')
  monitor.write('GET /healthz HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n')
  t.match(String(await new Reader(monitor).closed), '200 OK')
})

t.test('idle HTTP connections keep nobody out', NEEDS_LOOPBACKS, async (t) => {
  const { http, subscribe, publish } = await startServer(t, { maxConnections: 4, http: 0 })
  for (let count = 0; count < 40; count++) await connect(t, http, from(2))
  t.equal((await fetch(`${http}/healthz`)).status, 200)
  const reader = await subscribe()
  await publish('a\n')
  t.equal(await reader.upTo('a\n'), 'a\n')
})

t.test('a client that has not passed the locks takes room from nobody', NEEDS_LOOPBACKS, async (t) => {
  const running = await startServer(t, { maxConnections: 3, subTokenFile: makeFile(t, SUB_TOKEN) })
  const { sub, stats } = running
  for (let count = 0; count < 3; count++) (await connect(t, sub[0], from(2))).write(`${SUB_TOKEN}\n`)
  await until(() => stats().subscribers === 3)
  await closed((await connect(t, sub[0], from(3))).resume().end('wrong\n'))
  t.same(closesOf(running), { 'bad-token': 1 })
})

t.test('?max-per-ip goes by the real client behind a proxy, and leaves other ports alone', async (t) => {
  const running = await startServer(t, { sub: ['0?max-per-ip=2&proxy=127.0.0.1', 0] })
  const { sub, stats } = running
  for (const [index, ip] of ['192.0.2.1', '192.0.2.1', '192.0.2.1', '192.0.2.2'].entries()) {
    (await connect(t, sub[0])).write(`PROXY TCP4 ${ip} 127.0.0.1 ${1000 + index} 7001\r\n`)
  }
  await joinMany(running, 3, sub[1])
  await until(() => stats().subscribers === 6 && stats().closes['max-connections'] === 1)
  t.match(running.warnings(), [{ msg: /192\.0\.2\.1:\d+ refused: \?max-per-ip=2 is reached/ }])
})

t.test('an address that connects and closes, more often than there are descriptors, locks nobody out', NEEDS_LOOPBACKS, async (t) => {
  const command = ['sh', '-c', 'ulimit -n 128 && exec "$@"', 'sh', ...WITHOUT_COVERAGE]
  const { sub, http, subscribe, publish } = await startCommand(t, ['--pub', '0', '--sub', '0', '--http', '0'], { command })
  const early = await subscribe()
  for (let count = 0; count < 300; count++) await connect(t, sub[0]).then((socket) => socket.destroy(), () => {})
  // Silent HTTP connections, in turns with those, leave holes among the descriptors.
  for (let count = 0; count < 400; count++) await connect(t, count % 100 < 50 ? http : sub[0]).then((socket) => count % 100 < 50 || socket.destroy(), () => {})
  for (const path of ['healthz', 'metrics']) t.equal((await clientsOf(t, { http }).ask(`/${path}`, from(3))).status, 200)
  const late = new Reader(await connect(t, sub[0], from(2)))
  await until(async () => (await clientsOf(t, { http }).ask('/stats', from(3))).text.includes('127.0.0.2'))
  await publish('a\n')
  for (const reader of [early, late]) t.equal(await reader.upTo('a\n'), 'a\n')
})

t.test('a /64 counts as one address, and a mapped address as its own', async (t) => {
  t.equal(networkOf('2001:db8:0:1::1'), networkOf('2001:db8:0:1:ffff::2'))
  t.not(networkOf('2001:db8:0:1::1'), networkOf('2001:db8:0:2::1'))
  t.equal(networkOf('::ffff:192.0.2.1'), networkOf('192.0.2.1'))
})

t.test('a crowd always knows its largest group', async (t) => {
  fc.assert(fc.property(fc.array(fc.nat(11), { maxLength: 200 }), (steps) => {
    const [crowd, present] = [new ClientsByIp(), new Set()]
    return steps.every((client) => {
      if (present.delete(client)) crowd.delete(client)
      else crowd.add(client, String(present.add(client) && client % 3))
      const sizes = [0, 1, 2].map((key) => [...present].filter((one) => one % 3 === key).length)
      return crowd.most === Math.max(...sizes) && (present.size === 0 || sizes[crowd.victim(-1) % 3] === crowd.most)
    })
  }), { seed: 1 })
  t.pass()
})
