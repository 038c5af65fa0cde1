// Run by ../multicast.test.js, in a new network namespace.
import { execFileSync, spawn } from 'node:child_process'
import { networkInterfaces } from 'node:os'
import t from 'tap'
import { connect, Reader, until } from '../../helpers/clients.js'
import { openUdp } from '../../helpers/far-ends.js'
import { startServer } from '../../helpers/server.js'

if (Object.keys(networkInterfaces()).length > 0) throw new Error('this changes the network, so it runs only in a new namespace')

const ip = (commands) => execFileSync('ip', ['-batch', '-'], { input: commands.join('\n') })

// Two networks, with no route for IPv4 groups.
ip(['link set lo up', ...['red', 'blue'].flatMap((name, index) => [
  `link add name ${name} type veth peer name ${name}-far`,
  `link set ${name} addrgenmode none`,
  `link set ${name}-far addrgenmode none`,
  `address add 10.0.${index}.1/24 dev ${name}`,
  `address add fd00:${index + 1}::1/64 dev ${name} nodad`,
  `address add fe80::${index + 1}/64 dev ${name} nodad`,
  `link set ${name} up`,
  `link set ${name}-far up`
])])
await until(() => networkInterfaces().red && networkInterfaces().blue)

const connected = (server) => until(() => server.stats().links[0].connected)

// Node cannot read the TTL of a datagram.
const PRINT_TTL = `
import socket, sys
host = sys.argv[1]
six = ':' in host
s = socket.socket(socket.AF_INET6 if six else socket.AF_INET, socket.SOCK_DGRAM)
s.setsockopt(*((socket.IPPROTO_IPV6, socket.IPV6_RECVHOPLIMIT) if six else (socket.IPPROTO_IP, 12)), 1)
s.bind((host, 5000))
print('ready', flush=True)
print(int.from_bytes(s.recvmsg(100, 100)[1][0][2], sys.byteorder), 'hops')
`

for (const [host, red, blue] of [
  ['239.192.0.1', 'red', 'blue'],
  ['239.192.0.1', '10.0.0.1', '10.0.1.1'],
  ['[ff15::1234]', 'red', 'blue'],
  ['[FF15::1234]', 'FD00:1::1', 'fd00:2::1'],
  ['[ff02::1234]', 'red', 'blue']
]) {
  const group = `udp://${host}:5000`

  t.test(`all members of ${host} on ${red} hear a sender, which does not hear itself`, async (t) => {
    const member = await startServer(t, { pub: `${group}?interface=${red}&reuse` })
    const both = await startServer(t, { pub: [0, `${group}?interface=${red}&reuse`], to: `${group}?interface=${red}&match=own` })
    const other = await startServer(t, { to: `${group}?interface=${red}` })
    const [ofMember, ofBoth] = [await member.subscribe(), await both.subscribe()]
    await both.publish('own\n')
    await until(() => ofMember.length > 0)
    await other.publish('other\n')
    t.equal(await ofMember.upTo('other\n'), 'own\nother\n')
    t.equal(await ofBoth.upTo('other\n'), 'own\nother\n')
  })

  t.test(`a member of ${host} on ${blue} hears no other network or group, and no unicast`, async (t) => {
    const otherGroup = group.replace(/\d(\]?:5000)/, '9$1')
    const member = await startServer(t, { pub: `${group}?interface=${blue}` })
    await startServer(t, { pub: `${otherGroup}?interface=${blue}` })
    const subscriber = await member.subscribe()
    await (await openUdp(t, host.includes(':') ? '::1' : '127.0.0.1')).send(`udp://${host.includes(':') ? '[::1]' : '127.0.0.1'}:5000`, 'unicast')
    for (const to of [`${group}?interface=${red}`, `${otherGroup}?interface=${blue}`, `${group}?interface=${blue}`]) {
      const sender = await startServer(t, { to })
      await sender.publish(`${to}\n`)
      await until(() => sender.stats().bytesOut > 0)
    }
    t.equal(await subscriber.upTo('\n'), `${group}?interface=${blue}\n`)
  })
}

t.test('a zone names the interface too, and --pub-allow knows a link-local sender', async (t) => {
  const member = await startServer(t, { pub: 'udp://[ff02::1234%blue]:5000', pubAllow: 'fe80::/64' })
  const subscriber = await member.subscribe()
  await (await startServer(t, { to: 'udp://[ff02::1234%blue]:5000' })).publish('zoned\n')
  t.equal(await subscriber.upTo('\n'), 'zoned\n')
})

t.test('?ttl sets the hops of multicast and unicast', async (t) => {
  for (const [host, query, hops] of [
    ['224.0.0.1', 'interface=red', 1], ['224.0.0.1', 'interface=red&ttl=7', 7], ['127.0.0.1', 'ttl=8', 8],
    ['ff15::1', 'interface=red&ttl=9', 9], ['::1', 'ttl=10', 10]
  ]) {
    const address = `udp://${host.includes(':') ? `[${host}]` : host}`
    // The machine must be a member, on whichever port.
    if (query.includes('interface')) await startServer(t, { pub: `${address}:0?interface=red` })
    const receiver = spawn('python3', ['-c', PRINT_TTL, host], { stdio: ['ignore', 'pipe', 'inherit'] })
    t.teardown(() => receiver.kill())
    const output = new Reader(receiver.stdout)
    await output.upTo('ready\n')
    await (await startServer(t, { to: `${address}:5000?${query}` })).publish('line\n')
    t.match(await output.upTo('hops\n'), new RegExp(`\\b${hops} hops`), `${host}?${query}`)
  }
})

t.test('without ?interface the routing table decides, and a sink keeps its lines until there is a route', async (t) => {
  const group = 'udp://239.192.0.1:5000'
  const waiting = await startServer(t, { pub: `${group}?reuse` })
  t.match(await until(() => waiting.stats().links[0].cause), /cannot join the group: .* \?interface/)
  const sender = await startServer(t, { to: group })
  await sender.publish('waited\n')
  t.match(await until(() => sender.stats().links[0].cause), /ENETUNREACH/)
  const early = await (await startServer(t, { pub: `${group}?interface=blue&reuse` })).subscribe()

  ip(['route add 224.0.0.0/4 dev blue'])
  await connected(sender)
  t.equal(await early.upTo('\n'), 'waited\n')
  await connected(waiting)
  const late = await waiting.subscribe()
  await sender.publish('routed\n')
  t.equal(await late.upTo('\n'), 'routed\n')
})

for (const [wildcards, host, reuse = ''] of [
  [['0.0.0.0'], '239.192.0.1'], [['0.0.0.0'], '239.192.0.1', 'reuse'], [['[::]'], '239.192.0.1'], [['[::]'], '[ff15::1234]'],
  [['0.0.0.0', '[::]'], '[ff02::1234]'], [['0.0.0.0', '[::]'], '239.192.0.1']
]) {
  t.test(`${host} beside ${wildcards} on one port is published once, in either order ${reuse}`, async (t) => {
    const group = `udp://${host}:5001?interface=red`
    const pub = [`${group}&template=group {line}&${reuse}`, ...wildcards.map((any) => `udp://${any}:5001?${reuse}`)].map((url) => url.replace(/[?&]$/, ''))
    for (const order of [pub, pub.toReversed()]) {
      const member = await startServer(t, { pub: order })
      const subscriber = await member.subscribe()
      await (await startServer(t, { to: group })).publish('many\n')
      await subscriber.take(1)
      await (await openUdp(t)).send('udp://127.0.0.1:5001', 'one')
      t.equal(await subscriber.upTo('one\n'), 'group many\none\n')
      t.notMatch(JSON.stringify(member.warnings()), /may repeat/)
      await member.server.close()
    }
  })
}

t.test('0.0.0.0 and [::] share a port, also when a reload adds one', async (t) => {
  const server = await startServer(t, { pub: ['udp://[::]:5002', '[::]:5002'] })
  const subscriber = await server.subscribe()
  await server.server.reload({ pub: ['udp://[::]:5002', 'udp://0.0.0.0:5002', '0.0.0.0:5002', '[::]:5002'], sub: 0, shutdownTimeout: 100, io: process.env.PUBSUB_IO })
  let expected = ''
  for (const [ip, host] of [['127.0.0.1', '127.0.0.1'], ['::1', '[::1]']]) {
    await (await openUdp(t, ip)).send(`udp://${host}:5002`, 'udp')
    await subscriber.upTo(expected += 'udp\n')
    ;(await connect(t, `tcp://${host}:5002`)).end('tcp\n')
    t.equal(await subscriber.upTo(expected += 'tcp\n'), expected)
  }
})

for (const host of ['239.192.0.7', '[ff02::7]']) {
  t.test(`${host} is joined when its interface comes, and again when that is replaced`, async (t) => {
    const group = `udp://${host}:5003?interface=green`
    const member = await startServer(t, { pub: group })
    const subscriber = await member.subscribe()
    for (const round of ['first', 'second']) {
      await until(() => /green is not up/.test(member.stats().links[0].cause))
      ip(['link add name green type veth peer name green-far', 'link set green addrgenmode none', 'address add 10.0.7.1/24 dev green',
        'address add fe80::7/64 dev green nodad', 'link set green up', 'link set green-far up'])
      await connected(member)
      await (await startServer(t, { to: group })).publish(`${round}\n`)
      await subscriber.upTo(`${round}\n`)
      ip(['link delete green'])
    }
    t.equal(subscriber.text, 'first\nsecond\n')
  })
}
