// Finds out what a checkout offers, through its public ways in alone, as lists of facts.
import { once } from 'node:events'
import { readFileSync, writeFileSync } from 'node:fs'
import { request } from 'node:http'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { pino } from 'pino'
import { connect, send, until } from '../helpers/clients.js'
import { runCommand, WITHOUT_COVERAGE } from '../helpers/command.js'
import { makeFolder } from '../helpers/folder.js'

const NODE = WITHOUT_COVERAGE.slice(0, -1)
const UPGRADE = { Connection: 'Upgrade', Upgrade: 'websocket', 'Sec-WebSocket-Version': '13', 'Sec-WebSocket-Key': Buffer.alloc(16).toString('base64') }

// None of these is ever opened.
const PLACES = { tcp: 'tcp://127.0.0.1:7000', tls: 'tls://127.0.0.1:7000', udp: 'udp://127.0.0.1:7000', unix: 'unix:/feed', stdio: '-', http: 'http://127.0.0.1:7000', https: 'https://127.0.0.1:7000' }
const SETTINGS = ['slow-subscriber=skip', 'match=a', 'exclude=a', 'max-age=1s', 'heartbeat=1s', 'unfinished-line=drop', 'idle-timeout=1s', 'greeting=hello', 'ca=ca.pem']

const importLibrary = (root) => import(pathToFileURL(join(root, 'lib/index.js')))
const pubsub = (t, root, args, env) => runCommand(t, args, { command: [...NODE, join(root, 'bin/pubsub')], env, stdio: ['ignore', 'pipe', 'pipe'] })
const camelCase = (flag) => flag.replace(/-(.)/g, (_, letter) => letter.toUpperCase())

/** Each flag in a help text, with the text that describes it. */
function flagsIn (help) {
  return [...help.matchAll(/^ +(?:-\w, )?--([\w-]+)(.*(?:\n {10,}\S.*)*)/gm)].map(([, flag, text]) => [flag, text.replace(/\s+/g, ' ')])
}

/** The path and type of every value in an object, such as `drops.skipped.bytes: number`. */
function pathsIn (value, path = '') {
  if (Array.isArray(value)) return value.flatMap((item) => pathsIn(item, `${path}[${item.role ?? ''}]`))
  if (value === undefined) return []
  if (typeof value !== 'object') return [`${path}: ${typeof value}`]
  return Object.entries(value).flatMap(([key, inner]) => pathsIn(inner, path ? `${path}.${key}` : key))
}

/** Like `map`, with three calls under way at a time. */
async function mapFew (items, visit) {
  const results = []
  const queue = items.entries()
  await Promise.all([1, 2, 3].map(async () => {
    for (const [index, item] of queue) results[index] = await visit(item)
  }))
  return results
}

async function codeOf (action) {
  try {
    await action()
  } catch (error) {
    return error.code
  }
}

export async function readFlags (t, root) {
  const { stdout } = await pubsub(t, root, ['--help'])
  return flagsIn(stdout).flatMap(([flag, text]) => {
    const fallback = /default: ([^)]*)\)/.exec(text)?.[1]
    return [`--${flag}`, fallback && `--${flag} defaults to ${fallback}`, text.includes('repeatable') && `--${flag} is repeatable`].filter(Boolean)
  })
}

/** Those of the variables that are read: a value that is no good ends a run that would otherwise succeed. */
export async function readVariables (t, root, names) {
  const config = join(makeFolder(t), 'config.json')
  writeFileSync(config, JSON.stringify({ pub: '-', sub: '-' }))
  const run = (env) => pubsub(t, root, [], { PUBSUB_CONFIG: config, ...env })
  const { code, stderr } = await run({ PUBSUB_NO_SUCH_OPTION: '/ *' })
  if (code !== 0) throw new Error(`a run with nothing wrong failed: ${stderr}`)
  const codes = await mapFew(names, async (name) => (await run({ [name]: '/ *' })).code)
  return names.filter((_, index) => codes[index] !== 0)
}

/** Runs with a config file, its keys spelt as flags and then in camelCase. */
export function runWithConfig (t, root, values) {
  return mapFew([String, camelCase], (spell) => {
    const config = join(makeFolder(t), 'config.json')
    writeFileSync(config, JSON.stringify(Object.fromEntries(Object.entries(values).map(([key, value]) => [spell(key), value]))))
    return pubsub(t, root, ['--config', config])
  })
}

/** Which kinds of address each flag takes, and with which settings. */
export async function readAddresses (root) {
  const { createServer } = await importLibrary(root)
  const accepted = []
  for (const flag of ['pub', 'sub', 'from', 'to', 'http']) {
    for (const [scheme, place] of Object.entries(PLACES)) {
      const isSecure = ['tls', 'https'].includes(scheme) && !['from', 'to'].includes(flag)
      const others = { pub: 0, sub: 0, replay: 1, ...flag === 'http' && { httpSub: true, httpPub: true }, ...isSecure && { tlsCert: 'cert.pem', tlsKey: 'key.pem' } }
      for (const query of ['', ...SETTINGS.map((setting) => `?${setting}`)]) {
        const code = await codeOf(() => createServer({ ...others, [flag]: place + query }))
        if (!code) accepted.push(`--${flag} ${scheme}${query.split('=')[0]}`)
      }
    }
  }
  return accepted
}

export async function readLibrary (t, root) {
  const library = await importLibrary(root)
  const manifest = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'))
  const start = (options) => {
    const server = library.createServer({ pub: 0, sub: 0, shutdownTimeout: 0, ...options })
    t.teardown(() => server.close())
    return server
  }
  const closed = start()
  await closed.close()
  const failures = {
    'a wrong option': () => start({ maxLag: 'much' }),
    'a wrong argument': () => start().publish(1),
    'a missing file': () => start({ pubTokenFile: join(makeFolder(t), 'none') }).listen(),
    'listen after close': () => closed.listen(),
    'publish after close': () => closed.publish('a'),
    'subscribe after close': () => closed.subscribe(),
    'a splitter that throws': () => start({ splitter: () => () => { throw new Error('no') } }).publish('a'),
    async 'a subscription that is cut off' () {
      const server = start({ maxLine: 100, maxLag: 1000, stallTimeout: 1 })
      const lines = server.subscribe()
      while (server.stats().subscribers > 0) await server.publish('a'.repeat(99))
      while (!(await lines.next()).done);
    }
  }
  return {
    exports: [
      ...Object.keys(manifest.exports).map((path) => join(manifest.name, path)),
      ...Object.keys(manifest.bin).map((name) => `the command ${name}`),
      ...Object.keys(library),
      ...['listen', 'publish', 'subscribe', 'stats', 'reload', 'close'].filter((name) => typeof closed[name] === 'function').map((name) => `server.${name}`)
    ],
    errors: await mapFew(Object.entries(failures), async ([name, action]) => `${name}: ${await codeOf(action)}`)
  }
}

/** What a server reports once it has had some of everything: clients, links, drops and a refusal. */
export async function readReports (t, root) {
  const { createServer } = await importLibrary(root)
  const logs = []
  const logger = pino({ level: 'debug' }, { write: (entry) => logs.push(JSON.parse(entry)) })
  const folder = makeFolder(t)
  const links = { from: `unix:${folder}/source`, to: `unix:${folder}/sink` }
  const server = createServer({ pub: 0, sub: 0, http: 0, httpSub: true, httpPub: true, maxLine: 100, shutdownTimeout: 0, logger, ...links })
  t.teardown(() => server.close())
  const addresses = await server.listen()
  const { pub, sub, http } = addresses

  await connect(t, sub[0])
  await connect(t, pub[0])
  await send(t, pub[0], `${'a'.repeat(200)}\n`.repeat(2) + 'line\n')
  await send(t, pub[0], 'GET / HTTP/1.1\r\n\r\n')
  await until(() => server.stats().links.every(({ cause }) => cause))
  const stats = server.stats()
  const report = await (await fetch(`${http}/stats`)).json()
  const metrics = await (await fetch(`${http}/metrics`)).text()
  const routes = await readRoutes(http)
  await server.close()

  const kindOf = ({ msg, reason, repeats }) => `${reason ?? /(connected|listening|stopped)$/.exec(msg)?.[0] ?? 'other'}${repeats ? ', repeated' : ''}`
  const isReason = (path) => /^(drops|closes)\./.test(path)
  return {
    routes,
    dropReasons: Object.keys(stats.drops),
    closeReasons: Object.keys(stats.closes),
    listen: pathsIn(addresses),
    stats: pathsIn(stats),
    httpStats: pathsIn(report).filter((path) => !isReason(path) || path.includes('.skipped.') || path.includes('.ended:')),
    metrics: [
      ...[...metrics.matchAll(/^# TYPE (.*)/gm)].map(([, nameAndType]) => nameAndType),
      ...[...metrics.matchAll(/^(\w+)\{(.*)\}/gm)].map(([, name, labels]) => `${name}{${labels.replace(/address="[^"]*"/, 'address').replaceAll('"', '').split(',').sort()}}`)
    ],
    // How the clients of the routes are seen to leave is a matter of timing.
    logFields: logs.filter(({ reason }) => !['reset', 'undelivered'].includes(reason)).flatMap((entry) => Object.keys(entry).map((key) => `${kindOf(entry)}: ${key}`))
  }
}

async function readRoutes (http) {
  const asks = [
    ...['/', '/healthz', '/metrics', '/stats', '/stats?limit=1', '/sub', '/events', '/tail'].map((path) => ['GET', path]),
    ['HEAD', '/healthz'], ['POST', '/pub'], ['GET', '/sub', UPGRADE], ['GET', '/sub?binary', UPGRADE], ['GET', '/pub', UPGRADE]
  ]
  return mapFew(asks, async ([method, path, headers]) => {
    const asking = request(http + path, { method, headers, agent: false }).end()
    const [{ statusCode, headers: answer, socket }] = await Promise.race([once(asking, 'response'), once(asking, 'upgrade')])
    socket.destroy()
    return [method, path, statusCode, answer.upgrade ?? answer['content-type']?.split(';')[0]].filter(Boolean).join(' ')
  })
}

/** The flags of each command, from its own help. An unknown command would get the help of the default one. */
export async function readBench (t, root, commands) {
  return Object.fromEntries(await mapFew(commands, async (name) => {
    const { stdout } = await runCommand(t, [name, '--help'], { command: [...NODE, join(root, 'bench')] })
    const isKnown = new RegExp(`^ *node bench ${name}\\b`, 'm').test(stdout) || name === 'experiment'
    return [name, isKnown ? flagsIn(stdout).map(([flag]) => `--${flag}`) : []]
  }))
}
