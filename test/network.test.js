import { broadcastOf, bytesOfIp, ipOfBytes, isLoopback, isMulticast } from '../lib/network.js'
import t from './helpers/tap.js'

t.test('an address is classed the same however it is spelled, and a name is no address', async (t) => {
  const loopback = ['127.0.0.1', '127.255.0.9', '::1', '0:0:0:0:0:0:0:1', '::ffff:127.0.0.1', '::FFFF:7f00:1']
  const multicast = ['224.0.0.1', '239.255.255.255', 'ff02::1', 'FF02::1%eth0']
  const others = ['128.0.0.1', '223.255.255.255', '240.0.0.1', '::', 'ff::1', 'fe80::1%eth0', '127.0.0.1.example', '127.0.0.999', '224.example', '']
  const all = [...loopback, ...multicast, ...others]
  t.strictSame([all.filter(isLoopback), all.filter(isMulticast)], [loopback, multicast])
})

t.test('an address becomes its bytes, and comes back', async (t) => {
  for (const [ip, hex] of [
    ['192.0.2.1', 'c0000201'],
    ['::', '0'.repeat(32)],
    ['2001:db8::7', '20010db8000000000000000000000007'],
    ['fe80::1%br-lan.2', 'fe800000000000000000000000000001'],
    ['::ffff:192.0.2.1', '00000000000000000000ffffc0000201']
  ]) {
    t.equal(bytesOfIp(ip).toString('hex'), hex)
    t.equal(bytesOfIp(ipOfBytes(Buffer.from(hex, 'hex'))).toString('hex'), hex)
  }
})

t.test("a network's broadcast address is its last", async (t) => {
  t.strictSame(['192.0.2.7/24', '10.1.2.3/12', '192.0.2.7/32'].map(broadcastOf), ['192.0.2.255', '10.15.255.255', '192.0.2.7'])
})
