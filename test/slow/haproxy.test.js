import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { makeCertificates } from '../helpers/certificates.js'
import { closed, connect, numberedLines, Reader, until } from '../helpers/clients.js'
import { privateHost } from '../helpers/far-ends.js'
import { makeFolder } from '../helpers/folder.js'
import { startServer } from '../helpers/server.js'
import { needs } from '../helpers/tools.js'
import { connectTls } from '../security/helpers.js'

const certificates = makeCertificates(t)
const [ALLOWED, OTHER] = ['127.0.0.2', '127.0.0.3']

/** HAProxy in front of each address, on the same port of another host. Resolves with those addresses. */
async function startHaproxy (t, keyword, urls) {
  const host = privateHost()
  const file = join(makeFolder(t), 'haproxy.cfg')
  const sections = urls.map((url) => new URL(url)).map(({ protocol, port }) => `
listen port-${port}
  bind ${host}:${port}
  ${protocol === 'http:' ? 'option httpchk GET /healthz' : ''}
  server pubsub 127.0.0.1:${port} ${keyword} check inter 1h ${protocol === 'tls:' ? 'check-ssl verify none' : ''}
`)
  writeFileSync(file, `global
  maxconn 100
  max-spread-checks 1ms
defaults
  mode tcp
  timeout connect 5s
  timeout client 24d
  timeout server 24d
  option clitcpka
${sections.join('')}`)
  const child = spawn('haproxy', ['-db', '-f', file], { stdio: 'ignore' })
  t.teardown(() => child.kill('SIGKILL') && once(child, 'exit'))
  return urls.map((url) => url.replace('127.0.0.1', host))
}

for (const keyword of ['send-proxy', 'send-proxy-v2']) {
  t.test(`behind HAProxy with ${keyword}`, needs('haproxy'), async (t) => {
    const running = await startServer(t, {
      pub: ['0?proxy=127.0.0.1&template={peer} {line}', 'tls://:0?proxy=127.0.0.1'],
      sub: '0?proxy=127.0.0.1',
      http: '0?proxy=127.0.0.1',
      pubAllow: ALLOWED,
      subAllow: ALLOWED,
      ...certificates.options
    })
    const { stats, warnings } = running
    const [pub, securePub, sub, http] = await startHaproxy(t, keyword, [...running.pub, ...running.sub, running.http])
    await until(() => stats().closes.ended + stats().closes.reset >= 3, 'health checks')
    t.same([stats().opened, warnings()], [{ publisher: 0, subscriber: 0 }, []], 'health checks are no clients')

    const reader = await running.subscribe(sub, { localAddress: ALLOWED })
    const publish = async (socket, bytes) => closed((await socket).resume().end(bytes))
    const lines = numberedLines(5000)
    await publish(connect(t, pub, { localAddress: OTHER }), 'refused\n')
    await publish(connect(t, pub, { localAddress: ALLOWED }), 'hello\n')
    await publish(connectTls(t, securePub, { localAddress: ALLOWED, ca: certificates.ca, servername: 'localhost' }), lines)
    t.ok(await reader.upTo(lines.subarray(-100)) === `${ALLOWED} hello\n${lines}`, 'the lines of the allowed client, under its address')

    for (const [localAddress, status] of [[ALLOWED, 200], [OTHER, 403]]) {
      const socket = await connect(t, http, { localAddress })
      socket.write('GET /stats HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n')
      t.match(String(await new Reader(socket).closed), `HTTP/1.1 ${status}`)
    }
    await running.server.close()
    t.same(warnings().map(({ reason, peer }) => [reason, peer.split(':')[0]]), Array(2).fill(['not-allowed', OTHER]))
  })
}
