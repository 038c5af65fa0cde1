import { once } from 'node:events'
import { join } from 'node:path'
import { WebSocket } from 'ws'
import { createServer } from '../../lib/index.js'
import { makeCertificates } from '../helpers/certificates.js'
import { until } from '../helpers/clients.js'
import { openUdp, splitLines, startFarEnd } from '../helpers/far-ends.js'
import { startServer } from '../helpers/server.js'
import { makeTokenFiles, PUB_TOKEN, SUB_TOKEN } from '../security/helpers.js'
import { WAYS_IN } from '../security/ways-in.js'
import { makeFolder } from '../helpers/folder.js'
import t from '../helpers/tap.js'

const certificates = makeCertificates(t)
const FEED_WAYS = WAYS_IN.filter(({ scheme, role, shows, name }) => role && !shows && scheme !== 'http' && !/tail|events/.test(name))

/** One server with every transport, and a client on each. Without `needsLines`, it leaves out what `raw` cannot do. */
async function startEverything (t, { query = '', needsLines = true, ...options }) {
  const folder = makeFolder(t)
  const isLocked = Boolean(options.pubTokenFile)
  const farEnds = () => Promise.all([{}, { tls: certificates.server }, { path: join(makeFolder(t), 'far') }].map((kind) => startFarEnd(t, kind)))
  const [sources, sinks, datagrams] = [await farEnds(), await farEnds(), await openUdp(t)]
  const dial = ({ url }, ...settings) => `${url}?${[url.startsWith('tls') && `ca=${certificates.caFile}`, ...settings].filter(Boolean).join('&')}`
  const running = await startServer(t, {
    pub: ['0', 'tls://:0', `unix:${folder}/pub`, ...isLocked ? [] : ['udp://:0']],
    sub: ['0', 'tls://:0', `unix:${folder}/sub`].map((address) => `${address}?${query}`),
    from: sources.map((source) => dial(source)),
    to: [...sinks, ...needsLines ? [datagrams] : []].map((sink) => dial(sink, query)),
    http: `https://:0?${query}`,
    httpPub: true,
    httpSub: needsLines,
    shutdownTimeout: 10_000,
    ...certificates.options,
    ...options
  })

  const urlsOf = { publisher: [...running.pub, running.http], subscriber: [...running.sub, ...needsLines ? [running.http] : []] }
  const visitAll = (role, keyOf) => FEED_WAYS.filter((way) => way.role === role).flatMap((way) => {
    const url = urlsOf[role].find((url) => url.startsWith(`${way.scheme}:`))
    if (!url) return []
    const visit = way.visit(url, { ca: certificates.ca, ...keyOf(way) })
    t.teardown(visit.leave)
    return [{ name: way.name, read: () => visit.received }]
  })
  const sinkReaders = await Promise.all(sinks.map((sink) => sink.read()))

  return {
    ...running,
    sinks: [
      ...sinkReaders.map((reader, index) => ({ name: `--to ${sinks[index].url.split(':')[0]}`, read: () => reader.text })),
      ...needsLines ? [{ name: '--to udp', read: () => datagrams.received.join('') }] : []
    ],
    async subscribeEverywhere () {
      const before = running.stats().subscribers
      const visits = visitAll('subscriber', () => ({ token: isLocked && SUB_TOKEN }))
      await until(() => running.stats().subscribers === before + visits.length)
      return visits
    },
    /** Sends two lines by each way, and gives the names of the ways. */
    async publishEverywhere () {
      const linesOf = (name) => `keep ${name}\r\nother ${name}\n`
      const visits = visitAll('publisher', ({ name }) => ({ token: isLocked && PUB_TOKEN, line: linesOf(name) }))
      for (const source of sources) (await source.accept()).write(linesOf(source.url))
      const names = [...visits.map(({ name }) => name), ...sources.map(({ url }) => url)]
      await until(() => running.stats().bytesPublished === names.map(linesOf).join('').length)
      return names
    }
  }
}

async function assertSameFeed (t, outlets, lines) {
  await until(() => outlets.every(({ read }) => read().length >= lines.join('').length))
  const first = outlets[0].read()
  t.same(splitLines(first).sort(), lines.sort())
  t.same(outlets.filter(({ read }) => read() !== first).map(({ name }) => name), [], 'all have the same order')
}

for (const flush of ['turn', 'each']) {
  for (const splitter of ['optimized', 'naive', 'split2', 'raw']) {
    t.test(`every way in reaches every way out, with ${splitter} and --flush ${flush}`, async (t) => {
      const server = await startEverything(t, { flush, splitter, needsLines: splitter !== 'raw' })
      const subscribers = await server.subscribeEverywhere()
      const names = await server.publishEverywhere()
      await server.server.close()
      await assertSameFeed(t, [...subscribers, ...server.sinks], names.flatMap((name) => [`keep ${name}\r\n`, `other ${name}\n`]))
      t.same(Object.entries(server.stats().drops).filter(([, { count }]) => count > 0), [])
    })
  }

  for (const slowSubscriber of ['disconnect', 'skip', 'wait']) {
    t.test(`tokens, a filter and a replay work on every way at once, with ${slowSubscriber} and --flush ${flush}`, async (t) => {
      const server = await startEverything(t, { flush, slowSubscriber, replay: 100, query: 'match=^keep&max-age=1h', ...makeTokenFiles(t) })
      const names = await server.publishEverywhere()
      const latecomers = await server.subscribeEverywhere()
      await assertSameFeed(t, [...latecomers, ...server.sinks], names.map((name) => `keep ${name}\r\n`))
    })
  }

  t.test(`a shutdown delivers what waited for --min-subscribers, with --flush ${flush}`, async (t) => {
    const { server, http, subscribe, publish, stats } = await startServer(t, { flush, minSubscribers: 3, http: 0, httpPub: true })
    const subscriber = await subscribe()
    const webSocket = new WebSocket(`${http}/pub`)
    await once(webSocket, 'open')
    const sent = publish('one\n')
    await until(() => stats().pausedPublishers === 1)
    webSocket.send('two')
    await until(() => stats().pausedPublishers === 2)
    await Promise.all([server.close(), sent])
    t.equal(String(await subscriber.closed), 'one\ntwo\n')
  })
}

t.test('raw is refused with each feature that needs whole lines', async (t) => {
  const features = [{ replay: 1 }, { http: 0, httpSub: true }, { cluster: 'nats://127.0.0.1:1' }, { to: 'udp://127.0.0.1:1' },
    { sub: ':0?match=a' }, { sub: ':0?exclude=a' }, { sub: ':0?heartbeat=1s' }]
  for (const feature of features) t.throws(() => createServer({ splitter: 'raw', ...feature }), /needs whole lines/)
})
