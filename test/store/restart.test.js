// What outlasts a restart, on real processes.
import { once } from 'node:events'
import { startCable } from '../helpers/cable.js'
import { connect, numberedLines, Reader, until } from '../helpers/clients.js'
import { runCommand, spawnCommand, startCommand, WITHOUT_COVERAGE } from '../helpers/command.js'
import { privateHost, splitLines, startFarEnd } from '../helpers/far-ends.js'
import { startServer } from '../helpers/server.js'
import { ask, RELAYS } from '../resume/helpers.js'
import { catOf, newStore, savedEnd, sizeOf } from './helpers.js'
import t from '../helpers/tap.js'

t.jobs = 3

function start (t, options) {
  const args = Object.entries({ pub: 0, sub: 0, ...options }).flatMap(([name, value]) => [`--${name}`, String(value)])
  return startCommand(t, args, { command: WITHOUT_COVERAGE })
}

function stop ({ child, exited }, signal = 'SIGTERM') {
  child.kill(signal)
  return exited
}

for (const signal of ['SIGTERM', 'SIGKILL']) {
  t.test(`the lines, their ages, the replay and a sink's place outlast ${signal}`, async (t) => {
    const [store, farEnd] = [newStore(t), await startFarEnd(t)]
    const options = { store, to: farEnd.url, replay: 2 }
    const first = await start(t, options)
    await first.publish('a\nb\n')
    await (await farEnd.read()).upTo('b\n')
    farEnd.down()
    await first.logged(/redialling/)
    await first.publish('c\nd\ne\n')
    await until(() => savedEnd(store) === 10)
    t.equal(await stop(first, signal), signal === 'SIGTERM' ? 0 : signal)

    await farEnd.up()
    const second = await start(t, { ...options, sub: '0?resume', http: 0, 'http-sub': true })
    const replay = (await fetch(`${second.http}/sub`)).body.getReader()
    t.equal(Buffer.from((await replay.read()).value).toString(), 'd\ne\n')
    await replay.cancel()
    await second.publish('f\n')
    t.equal(await (await farEnd.read()).upTo('f\n'), 'c\nd\ne\nf\n')
    t.equal(await (await ask(t, second.sub[0], '1h\n')).upTo('f\n'), 'a\nb\nc\nd\ne\nf\n')
  })
}

t.test('a sink that is slow at SIGTERM gets each line once over the two runs', async (t) => {
  const [store, farEnd] = [newStore(t), await startFarEnd(t)]
  const first = await start(t, { store, to: `${farEnd.url}?rate=2000` })
  const lines = numberedLines(50_000)
  const early = await farEnd.read()
  await first.publish(lines)
  t.equal(await stop(first), 0)
  const before = await early.closed
  await start(t, { store, to: farEnd.url })
  t.ok(before.length < lines.length)
  t.ok(Buffer.concat([before, await (await farEnd.read()).take(lines.length - before.length)]).equals(lines))
})

t.test('standard input goes into a store though nobody is reading', async (t) => {
  const store = newStore(t)
  const { child, exited } = spawnCommand(t, ['--pub', '-', '--sub', '0', '--store', store], { command: WITHOUT_COVERAGE })
  child.stdin.end('a\nb\n')
  t.equal(await exited, 0)
  t.equal(String(catOf(store)), 'a\nb\n')
})

t.test('a sink that is stalled at SIGTERM misses nothing, and repeats no more than the log says', async (t) => {
  for (const isPipe of [true, false]) {
    const [store, farEnd] = [newStore(t), await startFarEnd(t)]
    const options = { store, to: isPipe ? '-' : farEnd.url }
    const first = await start(t, options)
    const stalled = isPipe ? first.child.stdout.pause() : await farEnd.accept()
    const lines = numberedLines(16_000, 1000)
    await first.publish(lines)
    first.child.kill()
    t.same(await once(first.child, 'exit'), [0, null])
    const { bytes } = await first.logged(/the next run sends that again/)
    const early = isPipe ? first.stdout : new Reader(stalled)
    stalled.resume()
    const before = await early.closed

    const second = await start(t, options)
    const reader = isPipe ? second.stdout : await farEnd.read()
    await reader.upTo(lines.subarray(-1000))
    t.ok(reader.bytes.equals(lines.subarray(-reader.length)))
    const repeated = before.length + reader.length - lines.length
    t.ok(repeated >= 0 && repeated <= bytes, `${repeated} of ${bytes}`)
  }
})

t.test('a sink with ?resume repeats nothing when its name comes and goes', async (t) => {
  const [store, far] = [newStore(t), await startServer(t, { pub: '0?resume' })]
  const reader = await far.subscribe()
  for (const [index, name] of ['', '&name=relay', ''].entries()) {
    const { server, publish } = await startServer(t, { store, to: `${far.pub[0]}?resume${name}`, shutdownTimeout: '10s' })
    await publish(`${index}\n`)
    await reader.upTo(`${index}\n`)
    await server.close()
  }
  t.equal(reader.text, '0\n1\n2\n')
})

t.test('a new sink starts at now', async (t) => {
  const [store, farEnd] = [newStore(t), await startFarEnd(t)]
  const first = await startServer(t, { store })
  await first.publish('old\n')
  await first.server.close()
  const second = await startServer(t, { store, to: farEnd.url, replay: 5 })
  await second.publish('new\n')
  t.equal(await (await farEnd.read()).upTo('new\n'), 'new\n')
})

t.test('kill -9 under load tears no line', async (t) => {
  const store = newStore(t)
  const first = await start(t, { store })
  const lines = numberedLines(40_000, 997)
  ;(await connect(t, first.pub[0])).write(lines)
  await until(() => sizeOf(store) > 1e6)
  await stop(first, 'SIGKILL')
  await stop(await start(t, { store }))
  const kept = catOf(store)
  t.equal(kept.length % 997, 0)
  t.ok(kept.equals(lines.subarray(0, kept.length)))
})

for (const [flag, relay] of Object.entries(RELAYS)) {
  for (const end of ['upstream', 'downstream']) {
    for (const signal of ['SIGTERM', 'SIGKILL']) {
      t.test(`a relay by ${flag} misses nothing when its ${end} end gets ${signal}`, async (t) => {
        const stores = { upstream: newStore(t), downstream: newStore(t) }
        // The cable goes on dialling a listener that has stopped, so its port must not become another test's.
        const address = `${privateHost()}:0`
        const ends = {}
        let cable
        async function bringUp (name) {
          // Only the end that gets the signal needs a process of its own.
          ends[name] = await (name === end ? start : startServer)(t, { store: stores[name], ...name === relay.listener ? relay.listen(address) : relay.dial(cable.url) })
          if (name === relay.listener) (cable ??= await startCable(t, relay.urlOf(ends[name]))).target = relay.urlOf(ends[name])
        }
        await bringUp(relay.listener)
        const dialler = relay.listener === 'upstream' ? 'downstream' : 'upstream'
        await bringUp(dialler)
        await (dialler === end ? ends[dialler].logged(/^--\w+ \S+ connected/) : until(() => ends[dialler].stats().links[0].connected))
        const lines = numberedLines(6000, 1000)
        await ends.upstream.publish(lines.subarray(0, 1e6))
        await until(() => savedEnd(stores.downstream) === 1e6)

        await ends.upstream.publish(lines.subarray(1e6, 5e6))
        if (signal === 'SIGKILL' && end === 'upstream') await until(() => sizeOf(stores.upstream) === 5e6)
        t.equal(await stop(ends[end], signal), signal === 'SIGTERM' ? 0 : signal)
        await bringUp(end)
        await ends.upstream.publish(lines.subarray(5e6))
        await until(() => sizeOf(stores.downstream) >= lines.length && catOf(stores.downstream).subarray(-1000).equals(lines.subarray(-1000)))

        const got = catOf(stores.downstream)
        const mayRepeat = signal === 'SIGKILL' && end === 'downstream'
        t.ok((mayRepeat ? Buffer.from([...new Set(splitLines(got))].join('')) : got).equals(lines), `${got.length} bytes`)
      })
    }
  }
}

t.test('a second server is refused, by a lock that --check does not take and kill -9 does not leave', async (t) => {
  const store = newStore(t)
  const args = ['--pub', '0', '--sub', '0', '--store', store]
  const first = await start(t, { store })
  t.match(await runCommand(t, args), { code: 1, stderr: /another server is using it/ })
  t.match(await runCommand(t, [...args, '--check']), { code: 0 })
  await stop(first, 'SIGKILL')
  t.equal(await stop(await start(t, { store })), 0)
})
