import dns from 'node:dns/promises'
import { syncBuiltinESMExports } from 'node:module'
import { isIP } from 'node:net'
import { createServer } from '../../lib/index.js'
import { parseAddress } from '../../lib/options/address.js'
import { LOOKUP_INTERVAL } from '../../lib/transports/udp/send.js'
import { until } from '../helpers/clients.js'
import { droppedBytes, openUdp, privateHost } from '../helpers/far-ends.js'
import { startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'

const LINUX_ONLY = { skip: process.platform !== 'linux' && 'needs Linux' }

/** Gives `feed.test` the addresses that the result holds at the time, and hurries the look-ups that repeat. */
function giveName (t, ...addresses) {
  const name = { addresses, lookups: 0 }
  const { lookup } = dns
  const { setTimeout } = globalThis
  dns.lookup = async (host, options) => {
    if (host !== 'feed.test') return lookup(host, options)
    name.lookups++
    if (name.addresses.length === 0) throw Object.assign(new Error('ENOTFOUND'), { code: 'ENOTFOUND' })
    return name.addresses.map((address) => ({ address, family: isIP(address) }))
  }
  globalThis.setTimeout = (callback, delay, ...args) => setTimeout(callback, delay === LOOKUP_INTERVAL ? 5 : delay, ...args)
  syncBuiltinESMExports()
  t.teardown(() => {
    dns.lookup = lookup
    globalThis.setTimeout = setTimeout
    syncBuiltinESMExports()
  })
  return name
}

t.test('a sink follows its name to another address, and only when the old one is gone', LINUX_ONLY, async (t) => {
  const [oldHost, newHost] = [privateHost(), privateHost()]
  const old = await openUdp(t, oldHost)
  const { port } = parseAddress(old.url)
  const moved = await openUdp(t, newHost, port)
  const name = giveName(t, oldHost)
  const server = await startServer(t, { to: `udp://feed.test:${port}` })
  await until(() => server.stats().links[0].connected)

  for (const [index, addresses] of [[newHost, oldHost], [], [newHost]].entries()) {
    Object.assign(name, { addresses, lookups: 0 })
    await until(() => name.lookups > 1)
    await server.publish(`${index}\n`)
    await until(() => old.received.length + moved.received.length > index)
  }
  t.strictSame([old.received, moved.received], [['0\n', '1\n'], ['2\n']])
  t.strictSame(droppedBytes(server.stats()), {})
  t.equal(server.stats().links[0].connects, 1)
})

t.test('a sink whose name moves to our own listener goes down', LINUX_ONLY, async (t) => {
  const [otherHost, ownHost] = [privateHost(), privateHost()]
  const { port } = parseAddress((await openUdp(t, otherHost)).url)
  const name = giveName(t, otherHost)
  const server = await startServer(t, { pub: `udp://${ownHost}:${port}`, to: `udp://feed.test:${port}` })
  await until(() => server.stats().links[0].connected)
  name.addresses = [ownHost]
  t.match(await until(() => server.stats().links[0].cause), /would loop for ever/)
})

t.test('a name with both families hears senders of both, and frees both ports', async (t) => {
  const six = await openUdp(t, '::1').catch(() => null)
  if (!six) return t.pass('no IPv6', { skip: true })
  const host = privateHost()
  giveName(t, '::1', host)
  // The port must be free in both families.
  const taken = await openUdp(t, '::1')
  await t.rejects(createServer({ pub: `udp://feed.test:${parseAddress(taken.url).port}`, sub: 0 }).listen(), /the address is in use/)
  await t.resolves(openUdp(t, host, parseAddress(taken.url).port))

  const server = await startServer(t, { pub: 'udp://feed.test:0' })
  const { port } = parseAddress(server.pub[0])
  const subscriber = await server.subscribe()
  await (await openUdp(t)).send(`udp://${host}:${port}`, 'four')
  t.equal(await subscriber.upTo('\n'), 'four\n')
  await six.send(`udp://[::1]:${port}`, 'six')
  t.match(await subscriber.upTo('six\n'), /six\n$/)
  await server.server.close()
  await t.resolves(Promise.all([openUdp(t, host, port), openUdp(t, '::1', port)]))
})

t.test('a name that is not known is refused', async (t) => {
  giveName(t)
  await t.rejects(startServer(t, { pub: 'udp://feed.test:0' }), /the host is not known/)
})

t.test('an address of the name that this machine lacks is passed over', async (t) => {
  giveName(t, '2001:db8::1', '127.0.0.1')
  t.match((await startServer(t, { pub: 'udp://feed.test:0' })).pub[0], /^udp:\/\/127\.0\.0\.1:/)
})

t.test('a port is shared only with ?reuse', async (t) => {
  const { pub: [address] } = await startServer(t, { pub: `udp://${privateHost()}:0?reuse` })
  await t.rejects(startServer(t, { pub: address }), /the address is in use/)
  t.strictSame((await startServer(t, { pub: `${address}?reuse` })).pub, [address])
})

t.test('a group on an interface that is not there is waited for, and the log names those that are', async (t) => {
  const { warnings } = await startServer(t, { pub: 'udp://239.192.0.1:0?interface=nowhere' })
  t.match((await until(() => warnings().find(({ role, cause }) => role === 'pub' && cause))).msg, /\?interface=nowhere is not up with an IPv4 address; those that are: lo/)
  await t.rejects(startServer(t, { pub: 'udp://[ff02::1234]:0' }), /link-local group .* \?interface/)
})
