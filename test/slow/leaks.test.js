import { existsSync, readdirSync } from 'node:fs'
import t from 'tap'
import { resolveOptions } from '../../lib/options/resolve.js'
import { Runtime } from '../../lib/runtime.js'
import { connect, until } from '../helpers/clients.js'
import { sealedLine, splitLines, startFarEnd } from '../helpers/far-ends.js'
import { seeded } from '../helpers/feeds.js'
import { keepPublishing } from '../helpers/load.js'
import { liveMemory } from '../helpers/memory.js'
import { freePlace, start } from '../reload/helpers.js'

t.test('opening and closing a filtered address 10,000 times leaves heap, timers and descriptors flat', async (t) => {
  const runtime = new Runtime(resolveOptions({ sub: ':0?match=a&heartbeat=1h&max-age=1h', replay: 1 }))
  t.teardown(() => runtime.close())
  const { endpoints, config } = runtime
  const publisher = (await runtime.openInput()).join('test', {})
  const timers = new Set()
  const { setInterval, clearInterval } = globalThis
  globalThis.setInterval = (...args) => [...timers.add(setInterval(...args))].at(-1)
  globalThis.clearInterval = (timer) => timers.delete(timer) && clearInterval(timer)
  t.teardown(() => Object.assign(globalThis, { setInterval, clearInterval }))

  async function cycle (times) {
    for (; times > 0; times--) {
      const open = await endpoints.open(await endpoints.plan(config.endpoints[0]))
      publisher.write(Buffer.from('a\nb\n'))
      await endpoints.close(open, 0).closed
      await new Promise(setImmediate)
    }
    return { memory: await liveMemory(), descriptors: existsSync('/dev/fd') && readdirSync('/dev/fd').length }
  }
  const [before, after] = [await cycle(500), await cycle(10_000)]
  t.ok(after.memory - before.memory < 2e6, `grew by ${after.memory - before.memory} bytes`)
  t.same([timers.size, after.descriptors], [0, before.descriptors])
})

t.test('1,000 seeded reloads under load, a tenth of them broken, cost unchanged addresses nothing', async (t) => {
  const [sink, other, taken, place] = [await startFarEnd(t), await startFarEnd(t), await startFarEnd(t), await freePlace(t)]
  const running = await start(t, { to: sink.url, logLevel: 'silent', shutdownTimeout: 0 })
  const random = seeded(16)
  const some = (...choices) => choices.filter(() => random(2))
  const checkers = [await running.join(), await sink.accept()].map((socket) => {
    const seen = { next: 0, rest: '', faults: 0 }
    socket.on('data', (bytes) => {
      const text = seen.rest + bytes
      for (const line of splitLines(text.slice(0, text.lastIndexOf('\n') + 1))) if (line !== sealedLine('a', seen.next++)) seen.faults++
      seen.rest = text.slice(text.lastIndexOf('\n') + 1)
    })
    return seen
  })
  const load = keepPublishing(await connect(t, running.pub[0]), 'a')

  const warnings = t.capture(process, 'emitWarning')
  let failures = 0
  async function reloadMany (times) {
    for (let count = 0; count < times; count++) {
      const changes = {
        sub: [0, ...some(`${place}?match=${random(3)}&heartbeat=1h`, '0?slow-subscriber=skip'), ...count % 10 === 0 ? [taken.url] : []],
        pub: [0, ...some('udp://:0', '0?name=extra')],
        to: [sink.url, ...some(`${other.url}?slow-subscriber=skip`)],
        http: some(0)[0]
      }
      await running.reload(changes).catch(() => failures++)
      for (const socket of other.sockets.splice(0)) socket.resume()
    }
    await running.reload()
    await until(() => other.sockets.splice(0).map((socket) => socket.destroy()).length === 0)
    return { memory: await liveMemory(), descriptors: () => existsSync('/dev/fd') ? readdirSync('/dev/fd').length : 0 }
  }
  const before = await reloadMany(200)
  const descriptors = before.descriptors()
  const after = await reloadMany(800)
  await t.resolves(until(() => after.descriptors() <= descriptors))
  await load.stop()
  await until(() => checkers.every(({ next }) => next >= load.next))
  t.same([checkers, failures], [Array(2).fill({ next: load.next, rest: '', faults: 0 }), 100])
  t.same(warnings().map(({ args }) => String(args[0])), [], 'no listeners pile up')
  t.ok(after.memory - before.memory < 4e6, `grew by ${after.memory - before.memory} bytes`)
})
