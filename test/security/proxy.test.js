import { once } from 'node:events'
import tls from 'node:tls'
import { makeCertificates } from '../helpers/certificates.js'
import { closed, connect, numberedLines, Reader, until, write } from '../helpers/clients.js'
import { startServer } from '../helpers/server.js'
import { closesOf, makeTokenFiles, messagesOf, PUB_TOKEN } from './helpers.js'
import { binaryHeader, framedHeader, LOCAL_HEADER, textHeader } from './proxy-headers.js'
import t from '../helpers/tap.js'

const certificates = makeCertificates(t)
const PROXIED = '0?proxy=127.0.0.1'
const CLIENT = textHeader('192.0.2.7')
const join = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part)))
const peersOf = ({ logs }, role) => logs.filter((entry) => entry.role === role && entry.msg.endsWith(' connected')).map(({ peer }) => peer)

async function secure (t, url, header) {
  const plain = await connect(t, url)
  plain.write(header)
  const socket = tls.connect({ socket: plain, servername: 'localhost', ca: certificates.ca })
  await once(socket, 'secureConnect')
  return socket.on('error', () => {})
}

t.test('the header is not published, and the log and authorize see the client that it names', async (t) => {
  const asked = []
  const running = await startServer(t, { pub: PROXIED, authorize: ({ address }) => asked.push(address) > 0 })
  const reader = await running.subscribe()
  const ipv6 = Buffer.from('20010db8000000000000000000000007', 'hex')
  const lines = numberedLines(1000)
  for (const header of [CLIENT, textHeader('2001:DB8:0::7'), binaryHeader([192, 0, 2, 8], 65535, [4, 0, 1, 10]), binaryHeader(ipv6)]) {
    await running.publish(join(header, lines))
  }
  t.ok((await reader.take(4 * lines.length)).equals(join(lines, lines, lines, lines)))
  t.same(peersOf(running, 'publisher'), ['192.0.2.7:4000', '[2001:db8::7]:4000', '192.0.2.8:65535', '[2001:db8::7]:4000'])
  t.same(asked.slice(1), ['192.0.2.7', '2001:db8::7', '192.0.2.8', '2001:db8::7'])
})

t.test('the header comes before TLS and the token, and the allow list judges the client', async (t) => {
  const { pubTokenFile } = makeTokenFiles(t)
  const running = await startServer(t, { pub: `tls://:${PROXIED}`, pubAllow: '192.0.2.7', pubTokenFile, ...certificates.options })
  const reader = await running.subscribe()
  await t.rejects(secure(t, running.pub[0], textHeader('192.0.2.8')))
  await closed((await secure(t, running.pub[0], CLIENT)).resume().end(`${PUB_TOKEN}\nline\n`))
  t.equal(await reader.upTo('\n'), 'line\n')
  t.same(messagesOf(running), ['publisher 192.0.2.8:4000 refused: not in --pub-allow'])
})

for (const scheme of ['http', 'https']) {
  t.test(`each ${scheme} request is judged by the client that the header names`, async (t) => {
    const running = await startServer(t, { http: `${scheme}://:${PROXIED}`, subAllow: '192.0.2.7', ...scheme === 'https' && certificates.options })
    async function statusOf (header, path) {
      const request = `GET ${path} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nX-Padding: ${'x'.repeat(3000)}\r\n\r\n`
      const socket = scheme === 'https' ? await secure(t, running.http, header) : await connect(t, running.http)
      socket.write(scheme === 'https' ? request : join(header, request))
      return String(await new Reader(socket).closed).split(' ')[1]
    }
    t.equal(await statusOf(CLIENT, '/stats'), '200')
    t.equal(await statusOf(textHeader('192.0.2.8'), '/stats'), '403')
    t.equal(await statusOf(LOCAL_HEADER, '/stats'), '403')
    t.equal(await statusOf(LOCAL_HEADER, '/healthz'), '200')
    t.match(messagesOf(running), [/^subscriber 192\.0\.2\.8:4000 refused/])
  })
}

t.test('only a listed proxy may connect', async (t) => {
  const running = await startServer(t, { pub: '0?proxy=192.0.2.0/24&proxy=::1' })
  await running.publish(join(CLIENT, 'line\n')).catch(() => {})
  await until(() => running.warnings()[0])
  t.match(running.warnings(), [{ reason: 'bad-proxy', msg: /^publisher 127\.0\.0\.1:\d+ refused: its address is not that of a proxy/ }])
  t.equal(running.stats().bytesIn, 0)
})

t.test('a bad header costs that connection, and the log says what is wrong', async (t) => {
  for (const [bytes, cause] of [
    ['a line\n', /sent no PROXY header/],
    ['PROXY TCP4 192.0.2.7', /closed in the middle/],
    [CLIENT.toString().replace('\r', ''), /version 1, is malformed/],
    [CLIENT.toString().replace('TCP4', 'TCP6'), /version 1, is malformed/],
    [textHeader('192.0.2.7', 65536), /version 1, is malformed/],
    [`PROXY UNKNOWN ${'x'.repeat(100)}\r\n`, /version 1, is malformed/],
    [framedHeader(0x22, 0x11, Buffer.alloc(12)), /version 2, is malformed/],
    [framedHeader(0x21, 0x41, Buffer.alloc(12)), /version 2, is malformed/],
    [framedHeader(0x21, 0x21, Buffer.alloc(12)), /version 2, is malformed/],
    [framedHeader(0x21, 0x11, [], 65535), /over the limit of 16384 bytes/]
  ]) {
    const running = await startServer(t, { pub: PROXIED })
    await running.publish(bytes)
    t.match(running.warnings(), [{ reason: 'bad-proxy', msg: cause }], String(cause))
    t.equal(running.stats().bytesIn, 0)
  }
})

t.test('a header that does not come is named as what was awaited', async (t) => {
  const running = await startServer(t, { sub: PROXIED, handshakeTimeout: 20 })
  await closed((await connect(t, running.sub[0])).resume())
  t.match(messagesOf(running), [/no PROXY header within --handshake-timeout/])
})

t.test('a health check is no client, meets no lock and is not warned of', async (t) => {
  const options = { sub: [PROXIED, `tls://:${PROXIED}`], subAllow: '192.0.2.7', authorize: () => t.fail('asked'), ...certificates.options }
  const running = await startServer(t, options)
  const headers = [() => '', () => LOCAL_HEADER, () => 'PROXY UNKNOWN\r\n', ({ localPort }) => textHeader('127.0.0.1', localPort)]
  for (const url of running.sub) {
    for (const header of headers) {
      for (const leave of ['end', 'resetAndDestroy']) {
        const socket = await connect(t, url)
        await write(socket, header(socket))
        await closed(socket.resume()[leave]())
      }
    }
  }
  await closed((await secure(t, running.sub[1], LOCAL_HEADER)).resume().end())
  await until(() => (closesOf(running).ended ?? 0) + (closesOf(running).reset ?? 0) === 17)
  t.same(running.warnings(), [])
  t.equal(running.stats().opened.subscriber, 0)
})

t.test('a client with no address that sends or stays is judged by the address of the proxy', async (t) => {
  const running = await startServer(t, { pub: PROXIED, sub: PROXIED, handshakeTimeout: '2s' })
  const socket = await connect(t, running.sub[0])
  socket.write(LOCAL_HEADER)
  await until(() => running.stats().opened.subscriber === 1)
  await running.publish('PROXY UNKNOWN\r\nline\n')
  t.equal(await new Reader(socket).upTo('\n'), 'line\n')

  const locked = await startServer(t, { pub: PROXIED, pubAllow: '192.0.2.7' })
  await locked.publish(join(LOCAL_HEADER, 'line\n'))
  t.same(closesOf(locked), { 'not-allowed': 1 })
})

t.test('a reload disconnects the clients of a proxy that it takes off the list, and no others', async (t) => {
  const { server, sub, stats } = await startServer(t, { sub: PROXIED })
  const client = await connect(t, sub[0])
  await write(client, CLIENT)
  await until(() => stats().subscribers === 1)
  const reload = (proxies) => server.reload({ pub: 0, sub: `0?proxy=${proxies}`, shutdownTimeout: 100, io: process.env.PUBSUB_IO })
  await reload('127.0.0.0/8')
  t.equal(stats().subscribers, 1)
  await reload('192.0.2.0/24')
  await closed(client.resume())
  t.equal(stats().closes.revoked, 1)
})
