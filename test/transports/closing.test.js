import t from 'tap'
import createSplitter from '../../lib/splitters/optimized.js'
import { closed, connect, numberedLines, Reader, send, until } from '../helpers/clients.js'
import { createTransports } from '../helpers/transports.js'

for (const query of ['', 'match=^.']) {
  t.test(`the address :0?${query} closes in good order while the rest runs`, async (t) => {
    const { hub, transports, endpoints } = createTransports(t, { sub: [`:0?${query}`, 0], pub: [0, 0] })
    for (const endpoint of endpoints) await transports.open(endpoint, createSplitter)
    const { pub, sub } = transports.addresses()
    const [leaving, staying, idle] = [await connect(t, sub[0]), new Reader(await connect(t, sub[1])), await connect(t, pub[0])]
    await until(() => hub.stats().subscribers === 2)
    const before = numberedLines(100_000)
    await send(t, pub[1], before)

    const closings = [endpoints[0], endpoints[2]].map((endpoint) => transports.close(endpoint, 20_000))
    await closed(idle.resume())
    await send(t, pub[1], 'after\n')
    t.ok((await new Reader(leaving).closed).equals(before), 'its subscriber gets what was published before')
    await Promise.all(closings)
    t.equal(await staying.upTo('after\n'), `${before}after\n`)
    t.same(transports.addresses(), { pub: [pub[1]], sub: [sub[1]] })
    await t.rejects(connect(t, sub[0]), { code: 'ECONNREFUSED' })
  })
}
