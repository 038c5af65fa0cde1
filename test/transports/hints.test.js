import { connect, until } from '../helpers/clients.js'
import { startFarEnd } from '../helpers/far-ends.js'
import { startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'

const STARTS = [
  ['PROXY TCP4 192.0.2.1 192.0.2.2 5000 7000\r\n', 'proxy-header', /add \?proxy=CIDR/],
  ['\r\n\r\n\0\r\nQUIT\n\x20\0\0\0\n', 'proxy-header', /add \?proxy=CIDR/],
  ['6 <13>a\n', 'octet-count', /add \?framing=syslog/],
  ['\xff\xfea\0\n', 'utf-16', /send UTF-8/],
  ['\xfe\xff\0a\0\n', 'utf-16', /send UTF-8/]
]

for (const [start, reason, msg] of STARTS) {
  t.test(`${JSON.stringify(start)} gets one warning with the remedy, and its bytes are kept`, async (t) => {
    const { pub, feed, subscribe, warnings } = await startServer(t)
    const [subscriber, socket] = [await subscribe(), await connect(t, pub[0])]
    const bytes = Buffer.from(start, 'latin1')
    await feed(socket, bytes)
    await feed(socket, bytes)
    t.same(await subscriber.take(2 * bytes.length), Buffer.concat([bytes, bytes]))
    t.match(warnings(), [{ reason, msg }])
    t.equal(warnings().length, 1)
  })
}

t.test('a source with the setting gets none, nor does one that only looks alike', async (t) => {
  const { pub, publish, subscribe, warnings } = await startServer(t, { pub: ['0?framing=syslog', 0] })
  await subscribe()
  await publish('5 <13>a')
  for (const text of ['PROXY is down\n', '3 < 4\n', '<13>a\n5 <13>a\n', '\ufeffa\n']) await publish(text, pub[1])
  t.strictSame(warnings(), [])
})

t.test('an address that cannot take ?proxy is not told to add it', async (t) => {
  const farEnd = await startFarEnd(t)
  const { subscribe, warnings } = await startServer(t, { from: farEnd.url })
  const [subscriber, socket] = [await subscribe(), await farEnd.accept()]
  socket.write('PROXY UNKNOWN\r\n')
  await subscriber.upTo('\n')
  t.match(warnings(), [{ reason: 'proxy-header', msg: /turn that off in the proxy/ }])
})

t.test('a short input whose lines end in CR alone gets a warning with the remedy', async (t) => {
  const { publish, subscribe, warnings } = await startServer(t)
  const subscriber = await subscribe()
  await publish('one line with no end')
  await subscriber.upTo('\n')
  t.strictSame(warnings(), [])
  await publish('a\rb\rc\r')
  t.match(await until(() => warnings()[0]), { reason: 'no-delimiter', msg: /\?delimiter=cr/ })
})
