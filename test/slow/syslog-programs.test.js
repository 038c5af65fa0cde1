// The syslog recipe, between real senders and a real collector.
import { execFile } from 'node:child_process'
import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import t from 'tap'
import { parseAddress } from '../../lib/options/address.js'
import { until } from '../helpers/clients.js'
import { spawnCommand } from '../helpers/command.js'
import { splitLines } from '../helpers/far-ends.js'
import { makeFolder } from '../helpers/folder.js'
import { startServer } from '../helpers/server.js'
import { needs } from '../helpers/tools.js'

const PROGRAMS = needs('rsyslogd', 'logger')
const AWKWARD = 'it failed\n300 retries are left'

const readIfThere = (path) => existsSync(path) ? readFileSync(path, 'utf8') : ''

/** An rsyslogd that takes TCP on a free port, and has one rule. It knows nothing of the system's own. */
async function startRsyslog (t, rule, globals = '') {
  const folder = makeFolder(t)
  const [config, portFile] = [join(folder, 'rsyslog.conf'), join(folder, 'port')]
  writeFileSync(config, `
    global(workDirectory="${folder}" net.enableDNS="off" ${globals})
    module(load="imtcp")
    input(type="imtcp" address="127.0.0.1" port="0" listenPortFileName="${portFile}" ruleset="only")
    template(name="bare" type="string" string="%app-name%:%msg%\\n")
    ruleset(name="only") { ${rule} }
    action(type="omfile" file="${join(folder, 'own.log')}")
  `)
  spawnCommand(t, ['-n', '-f', config, '-i', join(folder, 'pid')], { command: ['rsyslogd'] })
  return `tcp://127.0.0.1:${await until(() => Number(readIfThere(portFile)))}`
}

async function startRelay (t) {
  const log = join(makeFolder(t), 'collected.log')
  const collector = await startRsyslog(t, `action(type="omfile" file="${log}" template="bare")`)
  const running = await startServer(t, { pub: ['tcp://:0?framing=syslog', 'udp://:0?framing=syslog'], to: collector, slowSubscriber: 'skip' })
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
