import { checkCombination } from '../../lib/options/checks.js'
import { resolveOptions } from '../../lib/options/resolve.js'
import { createDialler } from '../../lib/transports/udp/send.js'
import { LoopGuard } from '../../lib/transports/loop-guard.js'
import { openUdp } from '../helpers/far-ends.js'
import { startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'

t.test('?pack fills each datagram with whole lines, and a longer line goes alone', async (t) => {
  const receiver = await openUdp(t)
  const { server } = await startServer(t, { to: `${receiver.url}?pack=10` })
  await server.publish('aaaa\nbbbb\nc\nd\nlonger than ten\n\ne\n')
  t.strictSame(await receiver.take(4), ['aaaa\nbbbb\n', 'c\nd\n', 'longer than ten\n', '\ne\n'])
})

t.test('a ?pack that no datagram can hold is refused', async (t) => {
  t.throws(() => resolveOptions({ to: 'udp://127.0.0.1:9?pack=64KiB' }), /\?pack: .* over the limit/)
})

t.test('a syslog message goes without its delimiter, and is never packed', async (t) => {
  const receiver = await openUdp(t)
  const config = resolveOptions({ to: receiver.url })
  const endpoint = { ...config.endpoints[0], framing: 'syslog' }
  const outlet = await (await createDialler(endpoint, { loops: new LoopGuard(() => []) })).connect()
  t.teardown(() => outlet.close())
  outlet.write(Buffer.from('<13>one\n<13>two\n'), 0, { written () {} })
  t.strictSame(await receiver.take(2), ['<13>one', '<13>two'])
  t.throws(() => checkCombination({ ...config, endpoints: [{ ...endpoint, pack: 512 }] }, {}, true), /leave out \?pack/)
})
