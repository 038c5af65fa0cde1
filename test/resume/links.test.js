// Two servers with ?resume between them.
import { join } from 'node:path'
import { startCable } from '../helpers/cable.js'
import { makeCertificates } from '../helpers/certificates.js'
import { numberedLines, until } from '../helpers/clients.js'
import { droppedBytes, privateHost, splitLines, startFarEnd } from '../helpers/far-ends.js'
import { seeded } from '../helpers/feeds.js'
import { makeFolder } from '../helpers/folder.js'
import { startServer } from '../helpers/server.js'
import { ask, linked, RELAYS } from './helpers.js'
import t from '../helpers/tap.js'

t.jobs = 6

const certificates = makeCertificates(t)
const SMALL = { maxLag: 40_000, maxLine: 1000 }

async function startRelay (t, { listener, listen, urlOf, dial }, { scheme = 'tcp', filter, ...options } = {}) {
  const address = { tcp: `${privateHost()}:0`, tls: 'tls://127.0.0.1:0', unix: `unix:${join(makeFolder(t), 'socket')}` }[scheme]
  const startListener = () => startServer(t, { ...listen(address, filter), ...scheme === 'tls' && certificates.options, ...options[listener] })
  const listening = await startListener()
  const cable = await startCable(t, urlOf(listening))
  const dialling = await startServer(t, { ...dial(cable.url, scheme === 'tls' && `ca=${certificates.caFile}`, filter), ...options[listener === 'upstream' ? 'downstream' : 'upstream'] })
  const [upstream, downstream] = listener === 'upstream' ? [listening, dialling] : [dialling, listening]
  const reader = await downstream.subscribe()
  await linked(upstream, downstream)
  // Once this is through, the far end has a position.
  await upstream.publish('1\n')
  await reader.upTo('1\n')
  return { upstream, downstream, cable, reader, startListener }
}

for (const [flag, relay] of Object.entries(RELAYS)) {
  for (const [scheme, filter] of [['tcp'], ['tls'], ['unix'], ['tcp', 'match=^\\d*[13]\\b']]) {
    t.test(`${flag} over ${scheme}${filter ? ', through a filter,' : ''} gives each line once, wherever the link breaks`, async (t) => {
      const { upstream, downstream, cable, reader } = await startRelay(t, relay, { scheme, filter })
      const random = seeded(flag.length + scheme.length)
      cable.budget = () => cable.breaks < 3 ? 1 + random(filter ? 100_000 : 300_000) : Infinity
      cable.unplug()
      const lines = numberedLines(20_000)
      await upstream.publish(lines)
      cable.plug()

      const expected = `1\n${splitLines(lines).filter((line) => !filter || /^\d*[13]\b/.test(line)).join('')}`
      t.ok(String(await reader.take(expected.length)) === expected)
      t.equal(cable.breaks, 3)
      t.same(droppedBytes(downstream.stats()), {})
    })
  }

  t.test(`${flag}: what can no longer be had is a gap, which is counted and logged`, async (t) => {
    const { upstream, downstream, cable, reader } = await startRelay(t, relay, { upstream: { ...SMALL, slowSubscriber: 'skip', sub: 0, ...relay.listener === 'upstream' && relay.listen('0') } })
    cable.unplug()
    await until(() => upstream.stats().closes.reset + upstream.stats().closes.ended > 0)
    const lines = numberedLines(2000)
    const fast = upstream.server.readable().resume()
    await upstream.publish(lines)
    fast.destroy()
    cable.plug()
    await reader.upTo(lines.subarray(-100))

    const got = reader.bytes.subarray(2)
    t.ok(got.equals(lines.subarray(-got.length)))
    t.same(droppedBytes(downstream.stats()), { gap: lines.length - got.length })
    t.ok(downstream.warnings().some(({ reason }) => reason === 'gap'))
  })

  t.test(`${flag}: a line that is too long for the far end costs no other`, async (t) => {
    const { upstream, downstream, reader } = await startRelay(t, relay, { downstream: { maxLine: 1000 } })
    await upstream.publish(`a\n${'x'.repeat(2000)}\nb\n${'y'.repeat(200_000)}\nc\n`)
    t.equal(await reader.upTo('c\n'), '1\na\nb\nc\n')
    t.hasStrict(Object.keys(droppedBytes(downstream.stats())), ['line-too-long'])
  })

  t.test(`${flag}: the keep-alive never enters the feed`, async (t) => {
    const { upstream, cable, reader } = await startRelay(t, relay)
    await new Promise((resolve) => { cable.onChunk = (chunk) => chunk.includes('at ') && resolve() })
    await upstream.publish('2\n')
    t.equal(await reader.upTo('2\n'), '1\n2\n')
  })

  for (const end of ['dialling', 'listening']) {
    t.test(`${flag}: ?resume at the ${end} end only is named, and publishes nothing`, async (t) => {
      const without = (options) => Object.fromEntries(Object.entries(options).map(([key, value]) => [key, value.replace('?resume', '')]))
      const [ofListener, ofDialler] = end === 'dialling' ? [without, Object] : [Object, without]
      const listening = await startServer(t, { handshakeTimeout: 300, ...ofListener(relay.listen('0')) })
      const dialling = await startServer(t, { handshakeTimeout: 300, ...ofDialler(relay.dial(relay.urlOf(listening))) })
      const [upstream, downstream] = relay.listener === 'upstream' ? [listening, dialling] : [dialling, listening]
      await upstream.publish('a\n')
      await until(() => (end === 'dialling' ? dialling : listening).warnings().some(({ msg }) => msg.includes('?resume')), 'a warning')
      t.equal(downstream.stats().bytesPublished, 0)
    })
  }

  t.test(`${flag}: another --delimiter is refused`, async (t) => {
    const listening = await startServer(t, { ...relay.listen('0'), delimiter: 'nul' })
    const dialling = await startServer(t, relay.dial(relay.urlOf(listening)))
    t.ok(await until(() => [...listening.warnings(), ...dialling.warnings()].some(({ msg }) => msg.includes('--delimiter'))))
  })
}

t.test('a position of another server is a gap of unknown size, and never a wrong place', async (t) => {
  const { downstream, cable, reader, startListener } = await startRelay(t, RELAYS['--from'])
  const other = await startListener()
  await other.publish('first of the other\n')
  cable.unplug()
  cable.target = other.sub[0]
  cable.plug()
  t.equal(await reader.upTo('other\n'), '1\nfirst of the other\n')
  t.same(downstream.stats().drops.gap, { count: 1, bytes: 0 })
})

t.test('a first --from starts at now', async (t) => {
  const upstream = await startServer(t, { sub: '0?resume', replay: 10 })
  await upstream.publish('old\n')
  const downstream = await startServer(t, { from: `${upstream.sub[0]}?resume`, replay: 10 })
  await linked(upstream, downstream)
  await upstream.publish('new\n')
  t.equal(await (await downstream.subscribe()).upTo('new\n'), 'new\n')
})

t.test('the wire format is as the manual gives it', async (t) => {
  const { sub, publish } = await startServer(t, { sub: '0?resume' })
  await publish('a\nb\n')
  const reader = await ask(t, sub[0], 'pubsub-resume/1 from oldest\n')
  t.match(await reader.upTo('b\n'), /^pubsub-resume\/1 feed 10\nat (\w+)-0\nlines \1-4 4\na\nb\n$/)
  t.equal(String(await (await ask(t, sub[0], 'pubsub-resume/2 from now\n')).closed), 'pubsub-resume/1 refused\n')
})

for (const nonsense of ['lines 0123456789ab-4 x\n', 'lines nowhere 2\na\n', 'hello\n', 'x'.repeat(5000), 'lines 0123456789ab-9 9\na\n']) {
  t.test(`an upstream that sends ${JSON.stringify(nonsense.slice(0, 24))} has none of it published`, async (t) => {
    const farEnd = await startFarEnd(t)
    const { stats } = await startServer(t, { from: `${farEnd.url}?resume` })
    const socket = await farEnd.accept()
    socket.resume().end(`pubsub-resume/1 feed 10\n${nonsense}`)
    await farEnd.accept()
    t.equal(stats().bytesPublished, 0)
  })
}
