// The syslog recipe, between real senders and a real collector.
import { execFile } from 'node:child_process'
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import t from 'tap'
import { parseAddress } from '../../lib/options/address.js'
import { send, until } from '../helpers/clients.js'
import { spawnCommand, startCommand } from '../helpers/command.js'
import { privateHost, splitLines, startFarEnd } from '../helpers/far-ends.js'
import { makeFolder } from '../helpers/folder.js'
import { blocksOf, commandsOf } from '../helpers/manual.js'
import { startServer } from '../helpers/server.js'
import { needs } from '../helpers/tools.js'

const PROGRAMS = needs('rsyslogd', 'logger')
const AWKWARD = 'it failed\n300 retries are left'

const readIfThere = (path) => existsSync(path) ? readFileSync(path, 'utf8') : ''

/** An rsyslogd that takes TCP on a free port or a given one, and has one rule. It knows nothing of the system's own. */
async function spawnRsyslog (t, rule, { globals = '', host = '127.0.0.1', port = 0 } = {}) {
  const folder = makeFolder(t)
  const [config, portFile] = [join(folder, 'rsyslog.conf'), join(folder, 'port')]
  writeFileSync(config, `
    global(workDirectory="${folder}" net.enableDNS="off" ${globals})
    module(load="imtcp")
    input(type="imtcp" address="${host}" port="${port}" listenPortFileName="${portFile}" ruleset="only")
    template(name="bare" type="string" string="%app-name%:%msg%\\n")
    ruleset(name="only") { ${rule} }
    action(type="omfile" file="${join(folder, 'own.log')}")
  `)
  const running = spawnCommand(t, ['-n', '-f', config, '-i', join(folder, 'pid')], { command: ['rsyslogd'] })
  return { ...running, url: `tcp://${host}:${port || await until(() => Number(readIfThere(portFile)))}` }
}

const startRsyslog = async (t, rule, globals) => (await spawnRsyslog(t, rule, { globals })).url

async function startRelay (t, query = '') {
  const log = join(makeFolder(t), 'collected.log')
  const collector = await startRsyslog(t, `action(type="omfile" file="${log}" template="bare")`)
  const running = await startServer(t, { pub: ['tcp://:0?framing=syslog', 'udp://:0?framing=syslog'], to: collector + query, slowSubscriber: 'skip' })
  const lines = () => splitLines(readIfThere(log)).map((line) => line.trimEnd().replace(': ', ':'))
  return { ...running, collected: (count) => until(() => lines().length >= count && lines()) }
}

function runLogger (url, tag, message, ...flags) {
  const { scheme, host, port } = parseAddress(url)
  return promisify(execFile)('logger', [`--${scheme}`, '--server', host, '--port', String(port), '--tag', tag, ...flags, message])
}

t.jobs = 3

t.test("each of logger's messages is one message at the collector", PROGRAMS, async (t) => {
  const { pub: [tcp, udp], collected, warnings } = await startRelay(t)
  const sendings = [
    [tcp, 'counted', AWKWARD, '--octet-count'],
    [tcp, 'plain', 'one line'],
    [udp, 'datagram', AWKWARD],
    [udp, 'counted-datagram', AWKWARD, '--octet-count'],
    [tcp, 'old', 'the last', '--rfc3164']
  ]
  for (const [index, [url, tag, message, ...flags]] of sendings.entries()) {
    await runLogger(url, tag, message, ...flags)
    t.equal((await collected(index + 1))[index], `${tag}:${message.replace('\n', '#012')}`)
  }
  t.strictSame(warnings(), [])
})

for (const [framing, message] of [['octet-counted', AWKWARD], ['traditional', 'one line']]) {
  t.test(`rsyslog's ${framing} messages all reach the collector`, PROGRAMS, async (t) => {
    const { pub, publish, collected } = await startRelay(t)
    const forward = `action(type="omfwd" target="127.0.0.1" port="${parseAddress(pub[0]).port}" protocol="tcp" TCP_Framing="${framing}")`
    const sender = await startRsyslog(t, forward, 'parser.escapeControlCharactersOnReceive="off"')
    const messages = Array.from({ length: 500 }, (_, index) => `${index} ${message}`)
    await publish(messages.map((text) => `<13>May  1 10:00:00 web-1 shop: ${text}`).map((text) => `${text.length} ${text}`).join(''), sender)
    t.strictSame((await collected(500)).sort(), messages.map((text) => `shop:${text.replace('\n', '#012')}`).sort())
  })
}

t.test("each message of Python's SysLogHandler is one message at a collector that is sent octet counts", needs('rsyslogd', 'python3'), async (t) => {
  const { pub, collected, warnings } = await startRelay(t, '?framing=syslog')
  await promisify(execFile)('python3', ['-c', `
import logging, logging.handlers, socket, sys
logging.root.addHandler(logging.handlers.SysLogHandler(('127.0.0.1', ${parseAddress(pub[0]).port}), socktype=socket.SOCK_STREAM))
for text in sys.argv[1:]: logging.error('shop: %s', text)`, AWKWARD, 'one line', AWKWARD])
  t.strictSame(await collected(3), [AWKWARD, 'one line', AWKWARD].map((text) => `shop:${text.replace('\n', '#012')}`))
  t.strictSame(warnings(), [])
})

t.test("the manual's rsyslog rule keeps what is logged while the server is down", PROGRAMS, async (t) => {
  const host = privateHost()
  const first = await startServer(t, { pub: `tcp://${host}:0?framing=syslog` })
  const rule = blocksOf('docs/recipes.md', 'text').find((block) => block.includes('omfwd'))
  const log = join(makeFolder(t), 'taken.log')
  const sender = await startRsyslog(t, `${rule.replace('127.0.0.1', host).replace('5514', parseAddress(first.pub[0]).port)} action(type="omfile" file="${log}")`)
  const before = await first.subscribe()
  await runLogger(sender, 'shop', 'before')
  await before.upTo('before\n')
  await first.server.close()

  const messages = ['down 1', 'down 2', 'down 3']
  for (const message of messages) {
    await runLogger(sender, 'shop', message)
    await until(() => readIfThere(log).includes(message))
  }
  const second = await startServer(t, { pub: `${first.pub[0]}?framing=syslog`, minSubscribers: 1 })
  const after = await second.subscribe()
  await runLogger(sender, 'shop', 'after')
  t.strictSame((await after.upTo('after\n')).match(/down \d/g), messages)
})

t.test("the manual's recipe misses no message across an outage of the collector and a restart", PROGRAMS, async (t) => {
  const [cwd, host] = [makeFolder(t), privateHost()]
  const log = join(cwd, 'collected.log')
  const collect = `action(type="omfile" file="${log}" template="bare")`
  const collector = await spawnRsyslog(t, collect, { host: privateHost() })

  const recipe = commandsOf('docs/recipes.md').find((command) => command.includes('--store syslog'))
  const startRecipe = (port) => startCommand(t, recipe.replaceAll("'", '').replaceAll('//:5514', `//${host}:${port}`).replace(':7001', ':0')
    .replace('collector.example:514', collector.url).split(/ +/).slice(1), { cwd })
  const first = await startRecipe(0)
  const { port } = parseAddress(first.pub.find((url) => url.startsWith('tcp')))

  const rule = blocksOf('docs/recipes.md', 'text').find((block) => block.includes('omfwd'))
  const taken = join(cwd, 'taken.log')
  const sender = await startRsyslog(t, `${rule.replace('127.0.0.1', host).replace('5514', port)} action(type="omfile" file="${taken}")`)

  const numbersIn = (text) => new Set(text.match(/(?<=message )\d+(?= ends\n)/g))
  const stored = () => readdirSync(join(cwd, 'syslog')).filter((name) => name.endsWith('.log')).map((name) => readIfThere(join(cwd, 'syslog', name))).join('')
  const messages = []
  /** Logs more messages, and waits until all so far are in some text. */
  async function logUntilIn (read, where) {
    const batch = Array.from({ length: 500 }, (_, index) => `message ${messages.length + index} ends`)
    messages.push(...batch)
    await send(t, sender, batch.map((text) => `<13>May  1 10:00:00 web-1 shop: ${text}\n`).join(''))
    await until(() => numbersIn(read()).size === messages.length, `${messages.length} messages in ${where}`)
  }

  await logUntilIn(() => readIfThere(log), 'the collector')
  collector.child.kill()
  await collector.exited
  await logUntilIn(stored, 'the store')
  first.child.kill()
  t.equal(await first.exited, 0, 'it stops cleanly while the collector is down')
  await logUntilIn(() => readIfThere(taken), "the sender's own log")
  const second = await startRecipe(port)
  await logUntilIn(stored, 'the store')
  await second.logged(/^--to .* cannot connect/)
  await spawnRsyslog(t, collect, parseAddress(collector.url))
  await logUntilIn(() => readIfThere(log), 'the collector')

  // The recipe's ?resend may repeat messages.
  t.strictSame([...new Set(splitLines(readIfThere(log)))].map((line) => line.trimEnd()).sort(), messages.map((text) => `shop: ${text}`).sort())
})

t.test("syslog-ng's syslog() source stores each line of a sink", needs('syslog-ng'), async (t) => {
  const [folder, { host, port, url }] = [makeFolder(t), await startFarEnd(t, { isDown: true })]
  const [config, log] = [join(folder, 'conf'), join(folder, 'log')]
  writeFileSync(config, `@version: current
    log { source { syslog(ip("${host}") port(${port}) transport("tcp") use-dns(no)); }; destination { file("${log}" template("$MSG\\n")); }; };`)
  const files = ['persist-file', 'pidfile', 'control'].map((name) => `--${name}=${join(folder, name)}`)
  spawnCommand(t, ['--foreground', '--no-caps', `--cfgfile=${config}`, ...files], { command: ['syslog-ng'] })
  const { publish } = await startServer(t, { to: `${url}?framing=syslog` })
  await publish(['one', 'twö', '3 three'].map((text) => `<13>1 - web-1 shop - - - ${text}\n\n`).join(''))
  t.equal(await until(() => readIfThere(log).includes('three') && readIfThere(log)), 'one\ntwö\n3 three\n')
})
