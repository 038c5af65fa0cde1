import { connect } from 'node:net'
import tls from 'node:tls'
import { parseAddress } from '../../lib/options/address.js'
import { makeCertificates } from '../helpers/certificates.js'
import { Reader, until } from '../helpers/clients.js'
import { startServer } from '../helpers/server.js'
import { closesOf, makeTokenFiles } from './helpers.js'
import t from '../helpers/tap.js'

const certificates = makeCertificates(t)
const { pubTokenFile } = makeTokenFiles(t)

// The server reads all that these clients send, so a plain close would reach them as a clean end.
const REFUSALS = [
  { reason: 'not-allowed', options: { pubAllow: '192.0.2.1' } },
  { reason: 'bad-token', options: { pubTokenFile }, sends: 'wrong\n' },
  { reason: 'handshake-timeout', options: { pubTokenFile, handshakeTimeout: 50 }, schemes: ['tcp'] },
  { reason: 'not-authorized', options: { authorize: () => false } },
  { reason: 'tls-failed', options: { tlsCa: certificates.caFile }, schemes: ['tls'] }
]

for (const { reason, options, sends, schemes = ['tcp', 'tls'] } of REFUSALS) {
  for (const scheme of schemes) {
    t.test(`a ${scheme} client that is refused for ${reason} gets a reset`, async (t) => {
      const running = await startServer(t, { pub: `${scheme}://:0`, ...scheme === 'tls' && certificates.options, ...options })
      const { host, port } = parseAddress(running.pub[0])
      const socket = (scheme === 'tls' ? tls.connect : connect)({ host, port, ca: certificates.ca, allowHalfOpen: true })
      t.teardown(() => socket.destroy())
      const reader = new Reader(socket)
      if (sends) socket.write(sends)
      // Node reports a reset that closely follows data as an end. After a real end, one write would succeed.
      socket.on('end', () => socket.write('x', (error) => socket.destroy(error)))
      await reader.closed
      t.match(reader.error?.code, /^(ECONNRESET|EPIPE)$/)
      await until(() => closesOf(running)[reason])
      t.same(closesOf(running), { [reason]: 1 })
    })
  }
}

t.test('a crowd of TLS clients, refused just as their handshakes end, leaves the server running', async (t) => {
  for (const options of [{ authorize: () => false }, { tlsCa: certificates.caFile }]) {
    const running = await startServer(t, { pub: 'tls://:0', ...certificates.options, ...options })
    const { host, port } = parseAddress(running.pub[0])
    await Promise.all(Array.from({ length: 30 }, (_, index) => {
      const socket = tls.connect({ host, port, ca: certificates.ca, maxVersion: index % 3 ? 'TLSv1.3' : 'TLSv1.2' })
      return new Reader(index % 2 ? socket.end('line\n') : socket).closed
    }))
    t.same(Object.values(closesOf(running)), [30])
  }
})

t.test('a TLS sender that has already closed its side gets the reset too', async (t) => {
  const running = await startServer(t, { pub: 'tls://:0', pubTokenFile, ...certificates.options })
  const { host, port } = parseAddress(running.pub[0])
  const reader = new Reader(tls.connect({ host, port, ca: certificates.ca }).end('wrong\nline\n'))
  await reader.closed
  t.equal(reader.error?.code, 'ECONNRESET')
})
