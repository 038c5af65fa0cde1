import { connect, until } from '../helpers/clients.js'
import { droppedBytes, sealedLine, splitLines } from '../helpers/far-ends.js'
import { keepPublishing } from '../helpers/load.js'
import { NEEDS_NATS, startMember, startNats } from '../helpers/nats.js'
import t from '../helpers/tap.js'

const hasLogged = (pattern) => ({ logs }) => logs.some(({ msg }) => pattern.test(msg))

/** Resolves once a line of each member has reached each, so that the routes between their nodes are up. */
async function untilJoined (members) {
  const readers = await Promise.all(members.map((member) => member.subscribe()))
  await until(async () => {
    for (const [index, { server }] of members.entries()) await server.publish(`hello ${index}`)
    return readers.every(({ text }) => members.every((_member, index) => text.includes(`hello ${index}\n`)))
  })
  return readers
}

t.test('links move off a node in lame duck mode, and no line is lost or repeated either way', NEEDS_NATS, async (t) => {
  const old = await startNats(t, { routes: [] })
  const other = await startNats(t, { routes: [old.route] })
  // With the other node down, both movers are sure to start on the old one.
  await other.kill()
  const movers = [await startMember(t, [old.url, other.url]), await startMember(t, [old.url, other.url])]
  await other.start()
  const members = [...movers, await startMember(t, other.url)]
  const readers = await untilJoined(members)
  const before = members.map(({ stats }) => droppedBytes(stats()))

  const loads = await Promise.all(members.map(async ({ pub }, index) => keepPublishing(await connect(t, pub[0]), `s${index}`)))
  old.enterLameDuckMode()
  await until(() => movers.every(hasLogged(/has moved off/)))
  await old.kill()
  await Promise.all(loads.map((load) => load.stop()))

  const sent = loads.map(({ next }, index) => Array.from({ length: next }, (_line, number) => sealedLine(`s${index}`, number)))
  for (const reader of readers) {
    await until(() => sent.every((lines) => reader.bytes.lastIndexOf(lines.at(-1)) !== -1))
    const received = splitLines(reader.bytes)
    t.ok(sent.every((lines, index) => received.filter((line) => line.startsWith(`s${index} `)).join('') === lines.join('')))
  }
  t.same(members.map(({ stats }) => droppedBytes(stats())), before)
  t.same(movers.map(({ link }) => [link().connected, link().connects]), [[true, 1], [true, 1]])
})

t.test('with no node that will do, the link stays, says so once, and keeps carrying lines', NEEDS_NATS, async (t) => {
  const old = await startNats(t)
  const mute = await startNats(t, { config: 'no_auth_user: mute, authorization { users: [{ user: mute, password: x, permissions: { publish: { deny: ">" } } }] }' })
  await mute.kill()
  const [here, there] = [await startMember(t, [old.url, mute.url]), await startMember(t, old.url)]
  await mute.start()
  const [, reader] = await untilJoined([here, there])
  old.enterLameDuckMode()
  let sent = 0
  await until(async () => {
    await here.server.publish(`line ${sent++}`)
    return [here, there].every(hasLogged(/cannot yet move/))
  })
  await until(() => reader.text.includes(`line ${sent - 1}\n`))
  t.same(reader.text.match(/(?<=line )\d+/g).map(Number), [...Array(sent).keys()])
  t.match(here.warnings().filter(({ role }) => role === 'cluster'), { length: 1, 0: { msg: /lame duck mode: .*must publish and subscribe/ } })
  t.match(there.warnings().filter(({ role }) => role === 'cluster'), { length: 1, 0: { msg: /refused; list another node/ } })
})
