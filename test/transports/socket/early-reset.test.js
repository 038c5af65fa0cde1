import { readFileSync } from 'node:fs'
import tls from 'node:tls'
import { makeCertificates } from '../../helpers/certificates.js'
import { connect, until } from '../../helpers/clients.js'
import { startServer } from '../../helpers/server.js'
import t from '../../helpers/tap.js'

const { caFile, server: { cert, key } } = makeCertificates(t)

for (const [side, role] of [['pub', 'publisher'], ['sub', 'subscriber']]) {
  t.test(`a TLS ${role} that resets before it is sent its session tickets is released`, async (t) => {
    const server = await startServer(t, { [side]: 'tls://:0', tlsCert: String(cert), tlsKey: String(key) })
    const socket = await connect(t, server[side][0])
    const client = tls.connect({ socket, host: '127.0.0.1', ca: readFileSync(caFile) }).on('error', () => {})
    client.write('line\n')
    // Between the server's read of the handshake's end and its next write.
    const { emit } = tls.TLSSocket.prototype
    tls.TLSSocket.prototype.emit = function (event, ...values) {
      if (event === 'secure' && this !== client) process.nextTick(() => socket.resetAndDestroy())
      return emit.call(this, event, ...values)
    }
    t.teardown(() => { delete tls.TLSSocket.prototype.emit })
    await until(() => server.stats().opened[role] > 0)
    await t.resolves(until(() => server.stats()[`${role}s`] === 0))
  })
}
