// Runs the programs in the library's manual. Only their ports are changed, to free ones.
import { once } from 'node:events'
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { WebSocket } from 'ws'
import { parseAddress } from '../../lib/options/address.js'
import { connect, Reader, send, until } from '../helpers/clients.js'
import { ROOT, runCommand, spawnCommand, startCommand } from '../helpers/command.js'
import { FEEDS } from '../helpers/feeds.js'
import { makeFolder } from '../helpers/folder.js'
import { blocksOf } from '../helpers/manual.js'
import { startServer } from '../helpers/server.js'

const NODE = [process.execPath]

/** A folder where the package is installed, with the example that has this text as `example.mjs`. */
function install (t, text, ports = {}, page = 'docs/library.md') {
  const cwd = makeFolder(t)
  writeFileSync(join(cwd, 'package.json'), '{}')
  mkdirSync(join(cwd, 'node_modules'))
  symlinkSync(ROOT, join(cwd, 'node_modules/line-pubsub'))
  for (const name of ['express', 'fastify', 'pino']) symlinkSync(join(ROOT, 'node_modules', name), join(cwd, 'node_modules', name))
  const example = blocksOf(page, 'js').find((block) => block.includes(text))
  writeFileSync(join(cwd, 'example.mjs'), example.replace(/\b(3000|700[01])\b/g, (port) => parseAddress(ports[port]).port))
  return cwd
}

const start = (t, text, ports) => spawnCommand(t, ['example.mjs'], { command: NODE, cwd: install(t, text, ports) })
const dial = (t, url) => until(() => connect(t, url).catch(() => {}))

async function freePorts (t) {
  const { server, pub, sub } = await startServer(t)
  await server.close()
  return [...pub, ...sub]
}

t.jobs = 2

t.test('the short examples print what they should', async (t) => {
  const outputs = { 'new AbortController': /^ERROR: disk full\n$/, "on('drop'": /^line-too-long from in-process\n$/, 'lines.position': /^published before it connects\n?, and then \w+-29\n$/ }
  for (const [text, stdout] of Object.entries(outputs)) {
    t.match(await runCommand(t, ['example.mjs'], { command: NODE, cwd: install(t, text) }), { code: 0, stdout })
  }
})

t.test('the streams copy a file', async (t) => {
  const cwd = install(t, 'copy.log')
  writeFileSync(join(cwd, 'feed.log'), FEEDS.ndjson)
  t.match(await runCommand(t, ['example.mjs'], { command: NODE, cwd }), { code: 0 })
  t.ok(readFileSync(join(cwd, 'copy.log')).equals(FEEDS.ndjson))
})

for (const framework of ['express', 'fastify']) {
  t.test(`${framework} serves the page, a WebSocket and uploads`, async (t) => {
    const [place] = await freePorts(t)
    start(t, `from '${framework}'`, { 3000: place })
    await dial(t, place)
    const url = `${place.replace('tcp', 'http')}/feed`
    t.match(await (await fetch(url)).text(), /<title>/)
    const socket = new WebSocket(`${url}/sub`).on('error', () => {})
    await once(socket, 'open')
    const message = once(socket, 'message')
    await fetch(`${url}/pub`, { method: 'POST', body: '{"a":1}\n', headers: { 'content-type': 'application/json' } })
    t.match(String(await message), '{"a":1}')
    socket.terminate()
  })
}

t.test('authorize lets in only the subscriber with a session', async (t) => {
  const [pub, sub] = await freePorts(t)
  start(t, 'sessions', { 7000: pub, 7001: sub })
  await dial(t, pub)
  const [known, stranger] = [new Reader(await connect(t, sub)), new Reader(await connect(t, sub))]
  known.socket.write('an-example-token\n')
  stranger.socket.write('another\n')
  await until(() => send(t, pub, 'hello\n').then(() => known.length > 0))
  t.match(known.text, /^hello\n/)
  t.notMatch(String(await stranger.closed), /hello/)
})

t.test('a reader gets what pino logged before it came', async (t) => {
  const [sub] = await freePorts(t)
  start(t, "from 'pino'", { 7001: sub })
  t.match(JSON.parse(await new Reader(await dial(t, sub)).upTo('\n')), { msg: 'started' })
})

t.test('the subscriber waits for a server that is down, and follows it through a restart', async (t) => {
  const [sub] = await freePorts(t)
  const { stdout, stderr } = start(t, 'client.subscribe', { 7001: sub })
  await until(() => stderr.text.startsWith('disconnected'))
  for (const line of ['one\n', 'two\n']) {
    const { server, stats } = await startServer(t, { sub })
    await until(() => stats().subscribers === 1)
    await server.publish(line)
    await server.close()
  }
  t.equal(await stdout.upTo('two\n'), 'one\ntwo\n')
})

t.test('the splitter for stack traces passes the check, and loses no record', async (t) => {
  const cwd = install(t, 'traces.js', {}, 'docs/splitters.md')
  const check = await runCommand(t, [join(ROOT, 'bench'), 'check', './example.mjs', '--runs', '100'], { command: NODE, cwd })
  t.match(check, { code: 0, stdout: /ok +keeps no block/ })
  const { subscribe, publish } = await startCommand(t, ['--pub', '0', '--sub', '0', '--splitter', './example.mjs?prefix=web'], { cwd })
  const subscriber = await subscribe()
  await publish('one\n at x\ntwo\n at y')
  t.equal(await subscriber.upTo('y\n'), 'web one at x\nweb two at y\n')
})
