import dns from 'node:dns/promises'
import { syncBuiltinESMExports } from 'node:module'
import { resolveEndpoint } from '../../lib/options/endpoint.js'
import { resolveOptions } from '../../lib/options/resolve.js'
import { refuseLoops } from '../../lib/transports/loop-guard.js'
import { until } from '../helpers/clients.js'
import { runCommand } from '../helpers/command.js'
import { openUdp, startFarEnd } from '../helpers/far-ends.js'
import { startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'

t.test('an address that cannot work is refused at start, with the cause', async (t) => {
  for (const [options, message] of [
    [{ sub: '0?mach=a' }, /unknown setting \?mach/],
    [{ pub: '0?heartbeat=1s' }, /\?heartbeat means nothing here/],
    [{ sub: '0?greeting=a' }, /\?greeting means nothing here/],
    [{ pub: 'udp://:0?idle-timeout=1s' }, /\?idle-timeout means nothing here/],
    [{ pub: '0?resume&framing=nmea' }, /leave out \?framing/],
    [{ to: 'localhost:1?resume&rate=5' }, /the far end sets the pace/],
    [{ to: 'udp://localhost:1?resume' }, /resume/],
    [{ storeAge: '1d' }, /needs --store/],
    [{ sub: 'udp://:0' }, /UDP has no subscribers/],
    [{ from: 'file:app.log' }, /only for --to; .*tail -F/],
    [{ to: 'feed.log' }, /not an address; .*file:/],
    [{ sub: '0?match=(' }, /\?match: .*missing closing \)/],
    [{ sub: '0?exclude=(?=a)' }, /\?exclude: .*no lookaround/],
    [{ sub: '0?match=' }, /\?match: needs a value/]
  ]) {
    await t.rejects(startServer(t, options), { code: 'ERR_PUBSUB_USAGE', message }, JSON.stringify(options))
  }
})

t.test('a loop is refused however it is spelled', async (t) => {
  const { port } = await startFarEnd(t, { host: '127.0.0.1' })
  for (const options of [
    { pub: port, to: port },
    { pub: port, to: `localhost:${port}` },
    { pub: port, to: `0.0.0.0:${port}` },
    { pub: port, to: `[::ffff:127.0.0.1]:${port}` },
    { pub: `0.0.0.0:${port}`, to: `127.0.0.2:${port}` },
    { pub: `[::]:${port}`, to: port },
    { pub: `udp://:${port}`, to: `udp://:${port}` },
    { pub: 'unix:loop', to: 'unix:./loop' },
    { sub: port, from: port }
  ]) {
    await t.rejects(startServer(t, options), { code: 'ERR_PUBSUB_USAGE', message: /this server's own --[ps]ub .* loop/ }, JSON.stringify(options))
  }
})

t.test('what only looks like a loop is let through', async (t) => {
  const at = (flag, scheme, host) => resolveEndpoint({ flag, scheme, host, port: 2003 }, resolveOptions({ slowSubscriber: 'wait' }))
  for (const endpoints of [
    [at('pub', 'tcp', '127.0.0.1'), at('to', 'tcp', '127.0.0.2')],
    [at('pub', 'udp', '127.0.0.1'), at('to', 'tcp', '127.0.0.1')],
    [at('pub', 'tcp', '0.0.0.0'), at('to', 'tcp', '::1')],
    [at('pub', 'udp', '0.0.0.0'), at('to', 'udp', '127.255.255.255')]
  ]) {
    await t.resolves(refuseLoops(endpoints))
  }
})

t.test('a loop behind a name that did not resolve at start is refused when it is dialled', async (t) => {
  const { port } = await startFarEnd(t, { host: '127.0.0.1', isDown: true })
  const { lookup } = dns
  dns.lookup = async () => { throw new Error('not yet') }
  syncBuiltinESMExports()
  const server = await startServer(t, { pub: port, to: `localhost:${port}` }).finally(() => {
    dns.lookup = lookup
    syncBuiltinESMExports()
  })
  await until(() => server.warnings()[0])
  t.match(server.stats().links[0], { connects: 0, cause: /would loop for ever/ })
})

t.test('a UDP port in use stops the start', async (t) => {
  const { url } = await openUdp(t)
  await t.rejects(startServer(t, { pub: url }), { code: 'ERR_PUBSUB_START', message: /cannot listen on --pub udp:.* in use/ })
})

t.test('the command says so in one line, and exits 2', async (t) => {
  t.match(await runCommand(t, ['--pub', '0', '--sub', '0?match=[']), { code: 2, stderr: /^pubsub: --sub .*\?match: [^\n]+\n$/ })
})
