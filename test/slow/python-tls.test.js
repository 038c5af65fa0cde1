import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import t from 'tap'
import { makeCertificates } from '../helpers/certificates.js'
import { until } from '../helpers/clients.js'
import { startServer } from '../helpers/server.js'
import { needs } from '../helpers/tools.js'
import { makeTokenFiles, PUB_TOKEN } from '../security/helpers.js'

const { caFile, client, options } = makeCertificates(t)

// It waits between connecting and sending, which is when tickets would arrive.
const SENDER = `
import socket, ssl, sys, time
port, ca, cert, key, version, count, first, ending = sys.argv[1:]
context = ssl.create_default_context(cafile=ca)
context.load_cert_chain(cert, key)
context.maximum_version = ssl.TLSVersion[version]
s = context.wrap_socket(socket.create_connection(('127.0.0.1', int(port))), server_hostname='localhost')
print(s.version())
time.sleep(0.1)
s.sendall(first.encode())
for number in range(int(count)): s.sendall(b'%099d\\n' % number)
if ending == 'unwrap': s.unwrap()
s.close()
`

for (const [name, settings, first = ''] of [
  ['an open port', {}],
  ['a port that wants a certificate', { tlsCa: caFile }],
  ['a port that wants a token', { pubTokenFile: makeTokenFiles(t).pubTokenFile }, `${PUB_TOKEN}\n`]
]) {
  t.test(`a Python sender that never reads loses nothing on ${name}`, needs('python3'), async (t) => {
    for (const [version, count, ending] of [['TLSv1_3', 10, 'close'], ['TLSv1_3', 20_000, 'close'], ['TLSv1_3', 10, 'unwrap'], ['TLSv1_2', 20_000, 'close']]) {
      const running = await startServer(t, { pub: 'tls://127.0.0.1:0', ...options, ...settings })
      const subscriber = await running.subscribe()
      const args = [new URL(running.pub[0]).port, caFile, client.certFile, client.keyFile, version, count, first, ending]
      t.equal((await promisify(execFile)('python3', ['-c', SENDER, ...args])).stdout, `${version.replace('_', '.')}\n`)
      await until(() => running.stats().opened.publisher === 1 && running.stats().publishers === 0)
      t.equal(running.stats().bytesIn, count * 100, `${count} lines and ${ending} over ${version}`)
      const expected = Array.from({ length: count }, (_, number) => `${String(number).padStart(99, '0')}\n`).join('')
      t.ok(String(await subscriber.take(running.stats().bytesPublished)) === expected)
      t.has(running.stats().closes, { ended: 1, reset: 0 })
    }
  })
}
