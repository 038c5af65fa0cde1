import { existsSync, readdirSync } from 'node:fs'
import t from 'tap'
import { Log } from '../../lib/log/log.js'
import { resolveConfig } from '../../lib/options/resolve.js'
import { Gate } from '../../lib/security/gate.js'
import createSplitter from '../../lib/splitters/optimized.js'
import { Transports } from '../../lib/transports/index.js'
import { closed, connect, numberedLines, Reader, send, until } from '../helpers/clients.js'
import { addPublisher, createHub } from '../helpers/hub.js'
import { liveMemory } from '../helpers/memory.js'

function createTransports (t, values) {
  const config = resolveConfig([{ values, label: String, isCode: true }])
  const hub = createHub(config)
  const { counters } = hub
  const transports = new Transports(hub, undefined, { counters, gate: new Gate(config, counters), log: new Log(undefined, counters, config) }, () => {})
  t.teardown(() => transports.closeAll(() => hub.close(0)))
  return { hub, transports, endpoints: config.endpoints }
}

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

t.test('opening and closing a filtered address 10,000 times leaves heap, timers and descriptors flat', async (t) => {
  const { hub, transports, endpoints: [endpoint] } = createTransports(t, { sub: ':0?match=a&heartbeat=1h&max-age=1h', replay: 1 })
  const publisher = addPublisher(hub)
  const timers = new Set()
  const { setInterval, clearInterval } = globalThis
  globalThis.setInterval = (...args) => [...timers.add(setInterval(...args))].at(-1)
  globalThis.clearInterval = (timer) => timers.delete(timer) && clearInterval(timer)
  t.teardown(() => Object.assign(globalThis, { setInterval, clearInterval }))

  async function cycle (times) {
    for (; times > 0; times--) {
      await transports.open(endpoint, createSplitter)
      publisher.write(Buffer.from('a\nb\n'))
      await transports.close(endpoint, 0)
      await new Promise(setImmediate)
    }
    return { memory: await liveMemory(), descriptors: existsSync('/dev/fd') && readdirSync('/dev/fd').length }
  }
  const [before, after] = [await cycle(500), await cycle(10_000)]
  t.ok(after.memory - before.memory < 1e6, `grew by ${after.memory - before.memory} bytes`)
  t.same([timers.size, after.descriptors], [0, before.descriptors])
})
