import { once } from 'node:events'
import { mkdirSync, rmSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { connect, numberedLines, Reader, until } from '../helpers/clients.js'
import { runCommand, startCommand } from '../helpers/command.js'
import { droppedBytes, startFarEnd } from '../helpers/far-ends.js'
import { makeFolder } from '../helpers/folder.js'
import { freePlace, start } from './helpers.js'
import t from '../helpers/tap.js'

t.test('a sink is added, and the clients of other addresses notice nothing', async (t) => {
  const [{ pub, sub, subscribe, reload, logs, stats }, sink] = [await start(t), await startFarEnd(t)]
  const [subscriber, publisher] = [await subscribe(), await connect(t, pub[0])]
  publisher.write('one\ntw')
  await subscriber.upTo('one\n')
  t.same(await reload({ to: `${sink.url}?greeting=hunter2` }), { pub, sub })
  publisher.write('o\n')
  t.equal(await (await sink.read()).upTo('two\n'), 'hunter2\ntwo\n')
  t.equal(await subscriber.upTo('two\n'), 'one\ntwo\n')
  t.match(logs.find(({ added }) => added), { msg: `reloaded: added --to ${sink.url}` })
  t.equal(stats().links.length, 1)
})

t.test('a sink that stays keeps its backlog, and the backlog of one that goes is counted', async (t) => {
  const [staying, going] = [await startFarEnd(t, { isDown: true }), await startFarEnd(t, { isDown: true })]
  const { publish, reload, stats } = await start(t, { to: [going.url, staying.url] })
  await publish('owed\n')
  await reload({ to: staying.url })
  t.same([droppedBytes(stats()), stats().links.map(({ address }) => address)], [{ undelivered: 5 }, [staying.url]])
  await staying.up()
  t.equal(await (await staying.read()).upTo('\n'), 'owed\n')
})

t.test('a removed address ends its clients cleanly, with the lines from before, while the rest runs', async (t) => {
  const [plain, filtered] = [await freePlace(t), await freePlace(t)]
  const { sub, join, subscribe, publish, reload, stats } = await start(t, { sub: [0, plain, `${filtered}?match=.`], shutdownTimeout: '20s' })
  const [staying, ...leaving] = [await subscribe(), await join(plain), await join(filtered)]
  const before = numberedLines(100_000)
  await publish(before)
  const reloading = reload({ sub: 0 })
  await until(() => stats().endpoints.length === 2 && connect(t, plain).then(() => false, () => true))
  await until(() => connect(t, filtered).then(() => false, () => true))
  await publish('after\n')
  for (const socket of leaving) t.ok((await new Reader(socket).closed).equals(before))
  t.same((await reloading).sub, [sub[0]])
  t.equal(await staying.upTo('after\n'), `${before}after\n`)
})

t.test('a listener that cannot be bound again is opened by the next reload', async (t) => {
  const folder = join(makeFolder(t), 'run')
  mkdirSync(folder)
  const sub = `unix:${folder}/s`
  const { reload, logs } = await start(t, { sub })
  rmSync(folder, { recursive: true })
  await t.rejects(reload({ pub: sub, sub: 0 }), { message: /cannot listen/ })
  t.ok(logs.some(({ msg }) => /stays closed until the next reload/.test(msg)))
  mkdirSync(folder)
  t.same((await reload()).sub, [sub])
})

t.test('two listeners can swap their ports', async (t) => {
  const [first, second] = [await freePlace(t), `unix:${makeFolder(t)}/s`]
  const { subscribe, publish, reload } = await start(t, { pub: first, sub: second })
  await reload({ pub: second, sub: first })
  const subscriber = await subscribe(first)
  await publish('swapped\n', second)
  t.equal(await subscriber.upTo('\n'), 'swapped\n')
})

t.test('a reload that fails changes nothing, and the log names the cause', async (t) => {
  const [place, added, taken] = [await freePlace(t), await freePlace(t), await startFarEnd(t)]
  const { subscribe, publish, reload, logs } = await start(t, { sub: place })
  const subscriber = await subscribe()
  for (const [changes, cause] of [
    [{ sub: [`${place}?match=a`, added, taken.url] }, /the address is in use/],
    [{ sub: [`${place}?match=(`, added] }, /missing closing/],
    [{ sub: added, maxLine: '1KiB', replay: 1 }, /--max-line, --replay needs a restart/],
    [{ sub: [added, '-'] }, /--sub - needs a restart/],
    [{ sub: added, maxLagg: 1 }, /maxLagg is not an option/],
    [{ sub: added, from: added }, /would loop/]
  ]) {
    await t.rejects(reload({ subAllow: '192.0.2.1', ...changes }), { message: cause })
    t.match(logs.findLast(({ level }) => level === 50).msg, cause)
    await t.rejects(connect(t, added), { code: 'ECONNREFUSED' })
  }
  const newcomer = await subscribe()
  await publish('still\n')
  for (const reader of [subscriber, newcomer]) t.equal(await reader.upTo('\n'), 'still\n')
})

t.test('a listener that was closed for its port is bound again if the new one fails', async (t) => {
  const { sub, subscribe, publish, reload } = await start(t)
  await t.rejects(reload({ sub: sub[0].replace('127.0.0.1', '192.0.2.1') }), /no such address/)
  const subscriber = await subscribe()
  await publish('back\n')
  t.equal(await subscriber.upTo('\n'), 'back\n')
  t.same((await reload()).sub, sub)
})

t.test('allow lists and the log level change', async (t) => {
  const { sub, subscribe, publish, reload, logs, stats } = await start(t)
  const member = await subscribe()
  await reload({ subAllow: '192.0.2.1', logLevel: 'error' })
  const logged = logs.length
  // A refusal is a reset, which can overtake the connect.
  await connect(t, sub[0]).catch(() => {})
  await until(() => stats().closes['not-allowed'] === 1)
  await publish('line\n')
  t.same([String(await member.closed), logs.length], ['', logged])
})

t.test('twins keep their names apart, and a name is the only change that renames', async (t) => {
  const sink = await startFarEnd(t)
  const [a, b] = ['a', 'b'].map((letter) => `${sink.url}?match=${letter}`)
  const { reload, stats } = await start(t, { to: [a, b], pub: '0?name=Harbour radio' })
  const names = () => stats().endpoints.filter(({ flag }) => flag !== 'sub').map(({ name }) => name).sort()
  t.same(names(), ['Harbour radio', sink.url, `${sink.url}#2`])
  await until(() => sink.sockets.length === 2)
  await reload({ to: b })
  t.same(names(), ['Harbour radio', `${sink.url}#2`])
  await reload({ to: [b, a] })
  t.same(names(), ['Harbour radio', sink.url, `${sink.url}#2`])
  t.ok(await until(() => sink.sockets.length === 3))
})

t.test('routes in someone else\'s server follow a reload', async (t) => {
  const { server, reload } = await start(t, { httpSub: true })
  const host = createServer((request, response) => server.handleRequest(request, response))
  t.teardown(() => host.close().closeAllConnections())
  await once(host.listen(0, '127.0.0.1'), 'listening')
  const status = async () => (await fetch(`http://127.0.0.1:${host.address().port}/sub`, { method: 'HEAD' })).status
  t.equal(await status(), 200)
  await reload({ httpSub: false })
  t.equal(await status(), 404)
})

t.test('with no options it reloads only files, and after close it is refused', async (t) => {
  const { server, reload, logs } = await start(t)
  t.throws(() => server.reload('SIGHUP'), { code: 'ERR_PUBSUB_USAGE' })
  t.equal(server.reload(), undefined)
  t.match(logs.at(-1).msg, /no certificates or tokens/)
  await Promise.allSettled([reload({ sub: [0, 0] }), server.close()])
  await t.rejects(reload(), { code: 'ERR_PUBSUB_CLOSED' })
})

t.test('SIGHUP reads --config again, and tokens reload even when it is broken', async (t) => {
  const cwd = makeFolder(t)
  const save = (name, text) => writeFileSync(join(cwd, name), text)
  const options = { pub: 0, sub: 0, pubTokenFile: 'tokens' }
  save('tokens', 'old')
  save('config.json', JSON.stringify(options))
  const { child, logged, subscribe, publish } = await startCommand(t, ['--config', 'config.json'], { cwd })
  const first = await subscribe()

  save('tokens', 'new')
  save('config.json', '{')
  child.kill('SIGHUP')
  await logged(/^cannot reload: .*not valid JSON.*the old set-up keeps running/)
  save('config.json', `\uFEFF${JSON.stringify({ ...options, sub: [0, '0?match=b'] })}\r\n`)
  child.kill('SIGHUP')
  const second = await subscribe((await logged(/^reloaded: added --sub/)).sub[1])
  await publish('new\na\nb\n')
  t.same([await first.upTo('b\n'), await second.upTo('\n')], ['a\nb\n', 'b\n'])
})

t.test('--check prints what would run, binds and dials nothing, and exits as a start would', async (t) => {
  const farEnd = await startFarEnd(t)
  const args = ['--check', '--pub', farEnd.url, '--to', `tcp://${farEnd.host}:1?name=store&greeting=hunter2`, '--from', farEnd.url]
  const [sound, ...broken] = await Promise.all([[], ['--sub', '0?match=('], ['--to', 'tls://:1?ca=absent']].map((more) => runCommand(t, [...args, ...more])))
  t.match(sound, { code: 0, stderr: /^$/, stdout: /^--to tcp:\S+, named store, with greeting\n--pub tcp:/ })
  t.same([sound.stdout.includes('hunter2'), farEnd.sockets], [false, []])
  t.match(broken, [{ code: 2, stderr: /missing closing/ }, { code: 1, stderr: /cannot read \?ca/ }])
})
