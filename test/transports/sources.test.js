// What every source must do, on each kind of source.
import { once } from 'node:events'
import { join } from 'node:path'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { connect as connectTls } from 'node:tls'
import { parseAddress } from '../../lib/options/address.js'
import { cutEvery } from '../helpers/blocks.js'
import { makeCertificates } from '../helpers/certificates.js'
import { connect, numberedLines, until, write } from '../helpers/clients.js'
import { openUdp, splitLines, startFarEnd } from '../helpers/far-ends.js'
import { makeFolder } from '../helpers/folder.js'
import { plugIn } from '../helpers/pty.js'
import { startAsCommand, startInProcess, withSettings } from '../helpers/reloadable.js'
import t from '../helpers/tap.js'
import { needs } from '../helpers/tools.js'
import { clientsOf } from '../http/helpers.js'

const certificates = makeCertificates(t)
const writerTo = (stream) => (bytes) => write(stream, bytes)
const dial = async (t, { pub }) => writerTo((await connect(t, pub[0])).resume())

/**
 * `create` gives the address under its `flag`, any other `options`, and `open`, which gives a function that sends on
 * one connection. `hasMessages` is for those where the end of what is sent also ends a line.
 */
const SOURCES = {
  tcp: { create: () => ({ url: 'tcp://:0', open: dial }) },
  tls: {
    create: () => ({
      url: 'tls://:0',
      options: certificates.options,
      async open (t, { pub }) {
        const { host, port } = parseAddress(pub[0])
        const socket = connectTls({ host, port, ca: certificates.ca }).setNoDelay().on('error', () => {})
        t.teardown(() => socket.destroy())
        await once(socket, 'secureConnect')
        return writerTo(socket.resume())
      }
    })
  },
  unix: { create: (t) => ({ url: `unix:${join(makeFolder(t), 's')}`, open: dial }) },
  udp: {
    hasMessages: true,
    hasNoIdleTimeout: true,
    hasNoConnections: true,
    create: () => ({ url: 'udp://:0', open: (t, { pub }) => openUdp(t).then(({ send }) => (bytes) => send(pub[0], bytes)) })
  },
  '--from': {
    flag: 'from',
    async create (t) {
      const { url, accept } = await startFarEnd(t)
      return { url, open: async () => writerTo((await accept()).setNoDelay().resume()) }
    }
  },
  POST: {
    flag: 'http',
    create: () => ({ url: 'http://:0', options: { httpPub: true }, open: (t, server) => writerTo(clientsOf(t, server).begin('/pub', { method: 'POST' })) })
  },
  WebSocket: {
    flag: 'http',
    hasMessages: true,
    create: () => ({
      url: 'http://:0',
      options: { httpPub: true },
      async open (t, server) {
        const client = await clientsOf(t, server).webSocket('/pub')
        return (bytes) => new Promise((resolve, reject) => client.send(Buffer.from(bytes), (error) => error ? reject(error) : resolve()))
      }
    })
  },
  serial: {
    ...needs('socat'),
    flag: 'from',
    async create (t) {
      const path = join(makeFolder(t), 'tty')
      const { send } = await plugIn(t, path)
      return { url: `serial:${path}`, open: (t, { stats }) => until(() => stats().links[0].connected && send) }
    }
  },
  'standard input': { hasNoIdleTimeout: true, start: startAsCommand, create: () => ({ url: '-', open: (t, { child }) => writerTo(child.stdin) }) },
  'publish()': { hasNoAddress: true, hasMessages: true, create: () => ({ url: '0', open: (t, { server }) => (bytes) => server.publish(bytes) }) },
  'writable()': { hasNoAddress: true, create: () => ({ url: '0', open: (t, { server }) => writerTo(server.writable().on('error', () => {})) }) }
}

async function setUp (t, { create, flag = 'pub', start = startInProcess }) {
  const { url, options, open } = await create(t)
  const server = await start(t, { ...options, [flag]: url, shutdownTimeout: '100ms' })
  const subscriber = await server.subscribe()
  return { server, subscriber, send: await open(t, server), edit: (setting) => server.reload({ [flag]: withSettings(url, setting) }) }
}

// No setting below changes such a line, but for the template.
const sentence = (number) => `$GPTXT,${number},${'x'.repeat(number % 40)}\r\n`

/** Keeps sending sentences, never so far ahead that a kernel would drop a datagram. A stream is always in mid-line. */
function keepSending (send, subscriber, hasMessages) {
  let sent = ''
  let count = 0
  let rest = ''
  let aside = ''
  let isStopped = false
  const done = (async () => {
    for (let isLast = false; !isLast; await nextTurn()) {
      isLast = isStopped
      const lines = aside + sentence(count++) + sentence(count++)
      const text = rest + lines
      aside = ''
      sent += lines
      rest = hasMessages || isLast ? '' : text.slice(-1 - count / 2 % 9)
      await send(text.slice(0, text.length - rest.length))
      if (sent.length - subscriber.length > 3000) await until(() => sent.length - subscriber.length <= 3000)
    }
    return sent
  })()
  return {
    /** Sends a line among the sentences, and resolves once a later sentence has arrived. */
    pass (line = '') {
      aside = line
      const later = `$GPTXT,${count + 10},`
      return Promise.race([done, until(() => subscriber.text.includes(later))])
    },
    stop () {
      isStopped = true
      return done
    }
  }
}

/** `probe` is a line that the setting turns into `becomes`. */
const EDITS = {
  'exclude=^noise': { probe: 'noise\n', becomes: '' },
  'template=>{line}': { probe: 'probe\n', becomes: '>probe\n' },
  'framing=nmea': { probe: '$PROBE\n', becomes: '$PROBE\r\n' },
  'name=radio': { name: 'radio' },
  'idle-timeout=1h': {}
}

t.jobs = 3

for (const [name, source] of Object.entries(SOURCES)) {
  const { skip, hasMessages, hasNoAddress, hasNoIdleTimeout, hasNoConnections, flag } = source
  const test = (promise, body) => t.test(`${name}: ${promise}`, { skip }, body)

  test('bytes are kept, and lines stay whole beside those of another source', async (t) => {
    const { server, subscriber, send } = await setUp(t, source)
    const lines = Buffer.concat([Buffer.from([...Array(256).keys(), 0x0d, 0x0a]), numberedLines(100)])
    const pieces = hasMessages ? [lines.subarray(0, 258), ...cutEvery(lines.subarray(258), 1000)] : cutEvery(lines, 997)
    let total = 0
    for (const piece of pieces) {
      await send(piece)
      total += piece.length
      await until(async () => (await server.stats()).bytesIn >= total)
      await server.server?.publish('other\n')
      if (server.server) total += 'other\n'.length
    }
    const received = splitLines((await subscriber.take(total)).toString('latin1'))
    t.equal(received.filter((line) => line !== 'other\n').join(''), lines.toString('latin1'))
    t.strictSame(await server.stop(), {})
  })

  if (hasNoAddress) {
    test('a reload of the addresses under load loses nothing', async (t) => {
      const { server, subscriber, send, edit } = await setUp(t, source)
      const load = keepSending(send, subscriber, hasMessages)
      for (const setting of Object.keys(EDITS)) await load.pass().then(() => edit(setting))
      const sent = await load.stop()
      t.strictSame(await server.stop(), {})
      t.equal(String(await subscriber.closed), sent)
    })
    continue
  }

  for (const [setting, { probe = 'probe\n', becomes = probe, name: givenName }] of Object.entries(EDITS)) {
    if (hasNoIdleTimeout && setting.startsWith('idle')) continue
    // On --http, a filter is for subscribers.
    if (flag === 'http' && setting.startsWith('exclude')) continue
    test(`a reload that adds ?${setting} under load, or takes it away, applies to the same connection and loses nothing`, async (t) => {
      const { server, subscriber, send, edit } = await setUp(t, source)
      const load = keepSending(send, subscriber, hasMessages)
      await load.pass()
      const before = await server.stats()
      const ROUNDS = 2
      for (let round = 0; round < ROUNDS; round++) {
        await edit(setting)
        await load.pass(probe)
        if (givenName) t.ok((await server.stats()).endpoints.some(({ name }) => name === givenName))
        await edit('')
        await load.pass(probe)
      }
      const sent = splitLines(await load.stop())
      await subscriber.upTo(sent.at(-1))

      const after = await server.stats()
      t.strictSame(after.endpoints.map(({ address }) => address), before.endpoints.map(({ address }) => address))
      if (!hasNoConnections) t.strictSame([after.opened, after.closes, after.links], [before.opened, before.closes, before.links])
      const received = splitLines(subscriber.text)
      const isSentence = (line) => line.includes('$GPTXT')
      t.equal(received.filter(isSentence).join('').replace(/^>/gm, ''), sent.filter(isSentence).join(''))
      t.equal(received.filter((line) => !isSentence(line)).join(''), (becomes + probe).repeat(ROUNDS), 'it takes effect')
      t.strictSame(Object.keys(await server.stop()).filter((reason) => reason !== 'filtered'), [])
    })
  }

  if (hasNoIdleTimeout) continue
  test('an ?idle-timeout that a reload adds applies to a connection that is already silent', async (t) => {
    const { server, subscriber, send, edit } = await setUp(t, source)
    await send('line\n')
    await subscriber.upTo('line\n')
    await edit('idle-timeout=20ms')
    t.ok(await until(() => server.stats().closes['idle-timeout'] > 0))
  })
}

t.test('a reload that takes ?framing=nmea away between the CR and the LF of a sentence adds no empty line', async (t) => {
  const { subscriber, send, edit } = await setUp(t, SOURCES.tcp)
  await edit('framing=nmea')
  await send('$ONE\r')
  await subscriber.upTo('$ONE\r\n')
  await edit('')
  await send('\n$TWO\r\n')
  t.equal(await subscriber.upTo('$TWO\r\n'), '$ONE\r\n$TWO\r\n')
})
