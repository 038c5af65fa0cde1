import dns from 'node:dns/promises'
import { syncBuiltinESMExports } from 'node:module'
import { connect } from '../helpers/clients.js'
import { privateHost, startFarEnd } from '../helpers/far-ends.js'
import { startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'

/** Gives every name these addresses. What /etc/hosts has for localhost differs between machines. */
function resolveTo (t, ...addresses) {
  const { lookup } = dns
  dns.lookup = async () => addresses.map((address) => ({ address }))
  syncBuiltinESMExports()
  t.teardown(() => {
    dns.lookup = lookup
    syncBuiltinESMExports()
  })
}

t.test('a listener on a name takes clients at each of its addresses, on one port, and frees them all', async (t) => {
  resolveTo(t, '::1', '127.0.0.1', '127.0.0.1')
  const running = await startServer(t, { host: 'localhost' })
  const urls = ['[::1]', '127.0.0.1'].map((host) => `tcp://${host}:${new URL(running.sub[0]).port}`)
  const readers = [await running.subscribe(urls[0]), await running.subscribe(urls[1])]
  await running.publish('both\n')
  for (const reader of readers) t.equal(await reader.upTo('\n'), 'both\n')
  await running.server.close()
  for (const url of urls) await t.rejects(connect(t, url), { code: 'ECONNREFUSED' })
})

t.test('an address that this machine lacks is passed over, unless it is the only one', async (t) => {
  resolveTo(t, '192.0.2.1', '127.0.0.1')
  t.match((await startServer(t, { host: 'both.test' })).sub, [/127\.0\.0\.1/])
  await t.rejects(startServer(t, { host: '192.0.2.1' }), { message: /this machine has no such address/ })
})

t.test('a port that is in use at one address stops the start, and is not kept at another', async (t) => {
  const [free, taken] = [privateHost(), await startFarEnd(t)]
  resolveTo(t, free, taken.host)
  await t.rejects(startServer(t, { sub: `both.test:${taken.port}` }), { message: /the address is in use/ })
  await t.rejects(connect(t, `tcp://${free}:${taken.port}`), { code: 'ECONNREFUSED' })
})

t.test('a name is open to the network if any of its addresses is', async (t) => {
  resolveTo(t, '::1', '0.0.0.0')
  t.match((await startServer(t, { sub: 'both.test:0' })).warnings(), [{ msg: /^anyone on the network can use --sub/ }])
})
