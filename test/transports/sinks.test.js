// What every sink must do, on each kind of sink.
import { execFileSync } from 'node:child_process'
import { constants, existsSync, openSync, readFileSync, rmSync, symlinkSync } from 'node:fs'
import { Socket } from 'node:net'
import { join } from 'node:path'
import { makeCertificates } from '../helpers/certificates.js'
import { numberedLines, Reader, until } from '../helpers/clients.js'
import { spawnCommand, startCommand, WITHOUT_COVERAGE } from '../helpers/command.js'
import { openUdp, privateHost, splitLines, startFarEnd } from '../helpers/far-ends.js'
import { makeFolder } from '../helpers/folder.js'
import { plugIn } from '../helpers/pty.js'
import { startAsCommand, startInProcess, withSettings } from '../helpers/reloadable.js'
import t from '../helpers/tap.js'
import { needs } from '../helpers/tools.js'

const certificates = makeCertificates(t)
const tlsHosts = Array.from({ length: 40 }, privateHost)
const tls = certificates.issue('sink', { names: tlsHosts.map((host) => `IP:${host}`).join() })
const NOTHING = Buffer.alloc(0)

/** It reads all its connections at once, and keeps their bytes in the order of their arrival. */
async function socketEnd (t, options, setting) {
  const farEnd = await startFarEnd(t, { ...options, isDown: true })
  const chunks = []
  const { sockets } = farEnd
  sockets.push = (socket) => Array.prototype.push.call(sockets, socket.on('data', (chunk) => chunks.push(chunk)))
  return { url: farEnd.url, setting, up: farEnd.up, down: farEnd.down, received: () => Buffer.concat(chunks) }
}

/** @param {(path: string) => Promise<{ reader: Reader, leave: () => unknown }>} arrive */
function deviceEnd (scheme, path, arrive, setting) {
  const visits = []
  return {
    url: `${scheme}:${path}`,
    setting,
    up: async () => visits.push(await arrive(path)),
    down: () => visits.at(-1).leave(),
    received: () => Buffer.concat(visits.map(({ reader }) => reader.bytes))
  }
}

/**
 * `create` makes a far end, which is down until `up` if it can be. `received` gives all that it has had, and is passed
 * the server. `down` is there if the server can tell, without a write, that it has gone.
 */
const SINKS = {
  tcp: { canBeDown: true, isGreeted: true, create: (t) => socketEnd(t) },
  tls: { canBeDown: true, isGreeted: true, create: (t) => socketEnd(t, { tls, host: tlsHosts.pop() }, `ca=${certificates.caFile}`) },
  unix: { canBeDown: true, isGreeted: true, create: (t) => socketEnd(t, { path: join(makeFolder(t), 's') }) },
  udp: {
    // No more than the smallest receive buffer holds.
    lines: 150,
    async create (t) {
      const { socket, url } = await openUdp(t)
      const datagrams = []
      socket.on('message', (datagram) => datagrams.push(datagram))
      return { url, up () {}, received: () => Buffer.concat(datagrams) }
    }
  },
  file: {
    canBeDown: existsSync('/dev/full'),
    cause: /ENOSPC/,
    create (t) {
      const path = join(makeFolder(t), 'out')
      if (this.canBeDown) symlinkSync('/dev/full', path)
      return { url: `file:${path}`, up: () => rmSync(path, { force: true }), received: () => existsSync(path) ? readFileSync(path) : NOTHING }
    }
  },
  FIFO: {
    ...needs('mkfifo'),
    canBeDown: true,
    create (t) {
      const path = join(makeFolder(t), 'fifo')
      execFileSync('mkfifo', [path])
      return deviceEnd('file', path, () => {
        // Opened for writing too, so that it sees no end between two writers.
        const socket = new Socket({ fd: openSync(path, constants.O_RDWR), writable: false })
        t.teardown(() => socket.destroy())
        return { reader: new Reader(socket), leave: () => socket.destroy() }
      })
    }
  },
  serial: {
    ...needs('socat'),
    canBeDown: true,
    isGreeted: true,
    lines: 1000,
    create: (t) => deviceEnd('serial', join(makeFolder(t), 'tty'), async (path) => {
      const { received, unplug } = await plugIn(t, path)
      return { reader: received, leave: unplug }
    }, 'max-age=0')
  },
  'standard output': { isFixed: true, start: startAsCommand, create: () => ({ url: '-', up () {}, received: ({ stdout }) => stdout.bytes }) }
}

const addressOf = ({ url, setting }, ...settings) => withSettings(url, setting, ...settings)
const textOf = (end, server) => String(end.received(server))
const arrival = (end, server, ending) => until(() => textOf(end, server).endsWith(ending), `the ending ${ending}`)
const linesOf = (word, count) => Array.from({ length: count }, (_, number) => `${word} ${number}\n`).join('')

const EVERY_BYTE = Buffer.from([...Array(256).keys(), 0x0d, 0x0a])
const BACKLOG = linesOf('both', 120)
const LATER = 'old 0\nnew 0\nboth last\n'
// The backlog would take half a minute.
const SLOW = 'rate=4'

/** Each goes from one setting to another, after which the sink gets `later` of `LATER`. */
const EDITS = {
  'gives it a ?name': { to: 'name=store' },
  'edits its filter': { from: 'exclude=^new', to: 'exclude=^old', later: 'new 0\nboth last\n' },
  'gives it a filter': { to: 'exclude=^old', later: 'new 0\nboth last\n' },
  'takes its filter away': { from: 'exclude=^new' },
  'changes its ?rate': { to: 'rate=1000' },
  'changes its ?greeting': { from: 'greeting=hello', to: 'greeting=howdy', appliesTo: ({ isGreeted }) => isGreeted },
  'moves it, under one ?name': { from: 'name=store', to: 'name=store', moves: true, appliesTo: ({ isFixed }) => !isFixed }
}

// Most of the time goes in waiting for redials.
t.jobs = 6

for (const [name, kind] of Object.entries(SINKS)) {
  const { skip, canBeDown, isGreeted, cause = /./, lines = 20_000, start = startInProcess } = kind
  const test = (promise, body) => t.test(`${name}: ${promise}`, { skip }, body)

  test('bytes arrive exactly and in order', async (t) => {
    const end = await kind.create(t)
    await end.up()
    const server = await start(t, { to: addressOf(end) })
    const sent = Buffer.concat([EVERY_BYTE, numberedLines(lines)])
    await server.publish(sent)
    t.strictSame(await server.stop(), {})
    await until(() => end.received(server).length >= sent.length)
    t.ok(end.received(server).equals(sent))
  })

  if (canBeDown) {
    test('it keeps its place while it is down', async (t) => {
      const end = await kind.create(t)
      const server = await start(t, { to: addressOf(end, isGreeted && 'greeting=hello') })
      let expected = ''
      for (const outage of end.down ? ['first', 'second'] : ['first']) {
        // A write can arrive before it is confirmed, and a break would then count it as lost.
        await until(() => server.stats().bytesOut === server.stats().bytesPublished)
        if (expected) await end.down()
        if (expected) await until(() => !server.stats().links[0].connected)
        const owed = linesOf(outage, 10_000)
        await server.publish(owed)
        await until(() => cause.test(server.stats().links[0].cause ?? ''))
        await end.up()
        expected += (isGreeted ? 'hello\n' : '') + owed
        await arrival(end, server, `${outage} 9999\n`)
      }
      t.strictSame(await server.stop(), {})
      t.ok(textOf(end, server) === expected)
    })
  }

  test('a run from standard input delivers everything at its ?rate, and exits 0', async (t) => {
    const end = await kind.create(t)
    await end.up()
    const run = spawnCommand(t, ['--pub', '-', '--to', addressOf(end, 'rate=400'), '--shutdown-timeout', '50ms'], { command: WITHOUT_COVERAGE })
    run.child.stdin.end(BACKLOG)
    t.equal(await run.exited, 0)
    await until(() => end.received(run).length >= BACKLOG.length)
    t.equal(textOf(end, run), BACKLOG)
  })

  test('SIGTERM with a backlog exits 1, with one line that says what was lost', async (t) => {
    const end = await kind.create(t)
    const args = ['--pub', '0', '--to', addressOf(end, !canBeDown && SLOW), '--shutdown-timeout', '50ms']
    const server = await startCommand(t, args, { command: WITHOUT_COVERAGE })
    const sent = numberedLines(10_000)
    await server.publish(sent)
    server.child.kill('SIGTERM')
    t.equal(await server.exited, 1)
    t.match(splitLines(server.stderr.text).filter((line) => !line.startsWith('{')).join(''), /^pubsub: sink \S+ lost up to 97\d(\.\d+)?KiB: .*--shutdown-timeout 50ms\n$/)
    const { drops } = await server.logged(/^stopped/)
    const delivered = sent.subarray(0, sent.length - drops.undelivered.bytes)
    if (canBeDown) return t.equal(delivered.length, 0)
    await until(() => end.received(server).length >= delivered.length)
    t.equal(textOf(end, server), String(delivered), 'the rest arrived')
  })

  for (const state of canBeDown ? ['down', 'behind'] : ['behind']) {
    for (const [edit, { from, to, later = LATER, moves, appliesTo = () => true }] of Object.entries(EDITS)) {
      if (!appliesTo(kind)) continue
      test(`a reload that ${edit} while it is ${state} keeps its backlog, and each line arrives once and in order`, async (t) => {
        const first = await kind.create(t)
        const last = moves ? await kind.create(t) : first
        const isBehind = state === 'behind'
        if (isBehind) for (const end of new Set([first, last])) await end.up()
        const server = await start(t, { to: addressOf(first, from, (isBehind || to?.startsWith('rate')) && SLOW) })
        await server.publish(BACKLOG)
        await until(() => isBehind ? textOf(first, server).includes('both 0\n') : server.stats().links[0].cause)

        const staysSlow = isBehind && !to?.startsWith('rate')
        await server.reload({ to: addressOf(last, to, staysSlow && SLOW) })
        await server.publish(LATER)
        if (staysSlow) await server.reload({ to: addressOf(last, to) })
        if (!isBehind) await last.up()
        await arrival(last, server, 'both last\n')
        t.strictSame(await server.stop(), {})

        const ends = moves && isBehind ? [first, last] : [last]
        const text = ends.map((end) => textOf(end, server)).join('')
        if (!to?.startsWith('greeting')) return t.equal(text, BACKLOG + later)
        t.match(text, isBehind ? /^hello\n(both.*\n)+howdy\nboth/ : /^howdy\nboth/)
        t.equal(text.replace('hello\n', '').replace('howdy\n', ''), BACKLOG + later)
      })
    }
  }

  test('a reload that edits its filter under --replay repeats nothing', async (t) => {
    const end = await kind.create(t)
    await end.up()
    const server = await start(t, { to: addressOf(end, 'match=^a'), replay: 100 })
    await server.publish('a1\nb1\na2\na3\n')
    await arrival(end, server, 'a3\n')
    await server.reload({ to: addressOf(end, 'match=^[ab]') })
    await server.publish('a4\nc1\nb2\n')
    await arrival(end, server, 'b2\n')
    await server.stop()
    t.equal(textOf(end, server), 'a1\na2\na3\na4\nb2\n')
  })
}
