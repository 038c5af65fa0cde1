import { spawnSync } from 'node:child_process'
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { parseAddress } from '../../lib/options/address.js'
import { makeCertificates } from '../helpers/certificates.js'
import { closed, connect, Reader, until } from '../helpers/clients.js'
import { BIN, ROOT, spawnCommand, startCommand } from '../helpers/command.js'
import { startServer } from '../helpers/server.js'
import { connectTls, makeFile, makeTokenFiles, PUB_TOKEN, SUB_TOKEN } from './helpers.js'
import { makeFolder } from '../helpers/folder.js'
import t from '../helpers/tap.js'

const certificates = makeCertificates(t)
const { ca, caFile, client, server } = certificates
const needs = (tool) => ({ skip: Boolean(spawnSync(tool, ['-h']).error) && `needs ${tool}` })

t.test('SIGHUP takes new files, keeps the old ones when they are broken, and drops nobody who is still allowed', async (t) => {
  const [cert, key, tokens] = [server.cert, server.key, 'old\nveteran\n'].map((content) => makeFile(t, content))
  const { child, pub, sub, logged, publish } = await startCommand(t, [
    '--pub', '0', '--sub', 'tls://:0', '--tls-cert', cert, '--tls-key', key, '--pub-token-file', tokens
  ])
  const nameShown = async () => (await connectTls(t, sub[0], { ca })).resume().getPeerCertificate().subject.CN
  const reader = new Reader(await connectTls(t, sub[0], { ca }))
  await logged(/^subscriber \S+ connected$/)
  const veteran = await connect(t, pub[0])
  veteran.write('veteran\nbefore\n')
  await reader.upTo('before\n')

  const renewed = certificates.issue('renewed')
  copyFileSync(renewed.certFile, cert)
  writeFileSync(tokens, 'not one token\n')
  child.kill('SIGHUP')
  await logged(/does not match --tls-cert .*; the old --tls-cert stays in force$/)
  await logged(/line 1: .*; the old --pub-token-file stays in force$/)
  t.equal(await nameShown(), 'server')
  await publish('old\nbetween\n')

  copyFileSync(renewed.keyFile, key)
  writeFileSync(tokens, 'new\nveteran\n')
  child.kill('SIGHUP')
  await logged(/^reloaded --pub-token-file$/)
  t.equal(await nameShown(), 'renewed')
  await publish('old\nrefused\n')
  await publish('new\nafter\n')
  await closed(veteran.resume().end('veteran\n'))
  t.equal(await reader.upTo('veteran\n'), 'before\nbetween\nafter\nveteran\n')
})

/** Subscribes and publishes with a real tool, as docs/security.md does. */
async function relayWith (t, running, commandFor) {
  const run = (url, input) => {
    const tool = spawnCommand(t, [], { command: commandFor(parseAddress(url), url === running.pub[0]) })
    tool.child.stdin.end(input)
    return tool
  }
  const subscriber = run(running.sub[0], `${SUB_TOKEN}\n`)
  await until(() => running.stats().subscribers === 1)
  // Without -nocommands, openssl would take these first letters as orders.
  const lines = 'Quit\nRenegotiate\r\n'
  t.equal(await run(running.pub[0], `${PUB_TOKEN}\n${lines}`).exited, 0)
  t.equal(await subscriber.stdout.upTo('\r\n'), lines)
}

t.test('nc is a complete client', needs('nc'), async (t) => {
  const running = await startServer(t, makeTokenFiles(t))
  await relayWith(t, running, ({ host, port }, isPublisher) => ['nc', ...isPublisher ? ['-N'] : [], host, port])
})

t.test('openssl s_client is a complete client', async (t) => {
  const running = await startServer(t, { pub: 'tls://:0', sub: 'tls://:0', ...certificates.options, tlsCa: caFile, ...makeTokenFiles(t) })
  await relayWith(t, running, ({ host, port }, isPublisher) => [
    'openssl', 's_client', '-quiet', '-verify_return_error', '-verify_hostname', 'localhost', '-CAfile', caFile,
    '-cert', client.certFile, '-key', client.keyFile, '-connect', `${host}:${port}`, ...isPublisher ? ['-no_ign_eof', '-nocommands'] : []
  ])
})

t.test('systemd accepts the unit in the docs', needs('systemd-analyze'), async (t) => {
  // It checks that the command exists, and the package is not installed here.
  const unit = join(makeFolder(t), 'pubsub.service')
  writeFileSync(unit, readFileSync(join(ROOT, 'docs/pubsub.service'), 'utf8').replaceAll('/usr/local/bin/pubsub', BIN))
  const { status, stderr } = spawnSync('systemd-analyze', ['verify', unit], { encoding: 'utf8' })
  t.equal(status, 0, stderr)
  t.notMatch(stderr, 'pubsub.service')
})
