import { createServer } from '../../../lib/index.js'
import { OctetCounter } from '../../../lib/transports/socket/octet-counts.js'
import { numberedLines } from '../../helpers/clients.js'
import { startFarEnd } from '../../helpers/far-ends.js'
import { startServer } from '../../helpers/server.js'
import t from '../../helpers/tap.js'

t.test('a sink counts bytes, without line ends or empty lines', async (t) => {
  const farEnd = await startFarEnd(t)
  const { publish } = await startServer(t, { to: `${farEnd.url}?framing=syslog` })
  await publish('<13>é\r\n\n\r\n<13>end\n')
  t.equal(await (await farEnd.read()).upTo('end'), '6 <13>é7 <13>end')
})

t.test('one server can relay any lines to another', async (t) => {
  const far = await startServer(t, { pub: '0?framing=syslog' })
  const subscriber = await far.subscribe()
  const lines = `${numberedLines(20_000)}<13>a\n503 b\nend\n`
  await (await startServer(t, { to: `${far.pub[0]}?framing=syslog&resend=1s` })).publish(lines)
  t.ok(await subscriber.upTo('end\n') === lines)
})

t.test('a reload that adds the framing starts a new connection', async (t) => {
  const farEnd = await startFarEnd(t)
  const { server, publish } = await startServer(t, { to: farEnd.url })
  const first = await farEnd.accept()
  await server.reload({ pub: 0, sub: 0, shutdownTimeout: 100, io: process.env.PUBSUB_IO, to: `${farEnd.url}?framing=syslog` })
  first.resume()
  const second = await farEnd.read()
  await publish('<13>a\n')
  t.equal(await second.upTo('a'), '5 <13>a')
})

t.test('empty lines that were not written are not taken for acknowledged', async (t) => {
  const counter = new OctetCounter(0x0a)
  counter.encode(Buffer.from('a long line\n\n\n\n'))
  t.equal(counter.shortfall, 3)
  counter.encode(Buffer.from('a long line\n'))
  t.equal(counter.shortfall, 1)
})

t.test('it is refused where it cannot work', async (t) => {
  for (const [to, message] of [
    ['-?framing=syslog', /is for a collector/],
    ['file:out.log?framing=syslog', /is for a collector/],
    ['localhost:514?framing=nmea', /can only be syslog/],
    ['localhost:514?framing=syslog&heartbeat=1s', /no empty message/]
  ]) t.throws(() => createServer({ to }), { code: 'ERR_PUBSUB_USAGE', message })
})
