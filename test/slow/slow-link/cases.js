// Run by ../slow-link.test.js, in new network and mount namespaces.
import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { networkInterfaces } from 'node:os'
import { join } from 'node:path'
import t from 'tap'
import { until } from '../../helpers/clients.js'
import { startFarEnd } from '../../helpers/far-ends.js'
import { makeFolder } from '../../helpers/folder.js'
import { NEEDS_NATS, startMember, startNats } from '../../helpers/nats.js'
import { startServer } from '../../helpers/server.js'

if (Object.keys(networkInterfaces()).length > 0) throw new Error('this changes the network, so it runs only in a new namespace')

// Not every kernel has netem. This returns each packet for 10.0.0.2 or .10 after 350 ms, with its addresses swapped, so
// that they are this machine by a long way round. Packets for any other address vanish.
const MIRROR = `
import fcntl, os, struct, threading
tun = os.open('/dev/net/tun', os.O_RDWR)
fcntl.ioctl(tun, 0x400454ca, struct.pack('16sH22x', b'slow', 0x1001))
print(flush=True)
while True:
    p = os.read(tun, 65536)
    if p[0] >> 4 == 4 and p[19] in (2, 10): threading.Timer(0.35, os.write, (tun, p[:12] + p[16:20] + p[12:16] + p[20:])).start()
`
const mirror = spawn('python3', ['-c', MIRROR], { stdio: ['ignore', 'pipe', 'inherit'] })
t.teardown(() => mirror.kill())
await once(mirror.stdout, 'data')
execFileSync('ip', ['-batch', '-'], { input: 'link set lo up\naddress add 10.0.0.1/24 dev slow\nlink set slow up' })

// The resolver prefers the address that is most like our own, so these are in the order in which it gives them.
const hosts = join(makeFolder(t), 'hosts')
writeFileSync(hosts, '10.0.0.2 first.test\n10.0.0.9 first.test\n10.0.0.4 second.test\n10.0.0.10 second.test\n')
execFileSync('mount', ['--bind', hosts, '/etc/hosts'])

for (const name of ['first', 'second']) {
  t.test(`a name whose ${name} address answers after 700 ms is dialled`, async (t) => {
    const [sink, source] = [await startFarEnd(t, { host: '10.0.0.1' }), await startFarEnd(t, { host: '10.0.0.1' })]
    const { stats } = await startServer(t, { to: `${name}.test:${sink.port}`, from: `${name}.test:${source.port}` })
    ;(await source.accept()).write('far\n')
    t.equal(await (await sink.read()).upTo('\n'), 'far\n')
    t.match(stats().links, [{ connects: 1 }, { connects: 1 }])
  })
}

t.test('so is NATS', NEEDS_NATS, async (t) => {
  const { url } = await startNats(t, { host: '10.0.0.1' })
  t.equal((await startMember(t, url.replace('10.0.0.1', 'first.test'))).link().connects, 1)
})

t.test('a name whose addresses are all silent is given up at --handshake-timeout', async (t) => {
  const { stats } = await startServer(t, { to: 'first.test:9', handshakeTimeout: 400 })
  t.match(await until(() => stats().links[0].cause), /no answer within --handshake-timeout/)
})
