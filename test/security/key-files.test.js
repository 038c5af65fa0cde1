import { execFileSync, spawn } from 'node:child_process'
import { rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { inspect } from 'node:util'
import { makeCertificates } from '../helpers/certificates.js'
import { makeFolder } from '../helpers/folder.js'
import { startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'
import { needs } from '../helpers/tools.js'
import { joinTls, makeFile, messagesOf, PUB_TOKEN } from './helpers.js'

const { ca, server, client, issue } = makeCertificates(t)
const secure = { sub: 'tls://:0', tlsCert: server.cert, tlsKey: server.key }

/** A FIFO that gives its text once, as a process substitution does. */
function makePipe (t, text) {
  const path = join(makeFolder(t), 'pipe')
  execFileSync('mkfifo', [path])
  const writer = spawn('cp', [makeFile(t, text), path])
  t.teardown(() => writer.kill())
  return path
}

t.test('PEM text serves as a file does, however a variable or YAML has left its lines', async (t) => {
  const spellings = ['\n', '\r\n', '\\n', '\\r\\n', ' ', '\n    ', ''].map((end) => (text) => ` ${text.replaceAll('\n', end)}`)
  for (const spell of [...spellings, Buffer.from]) {
    const running = await startServer(t, { ...secure, tlsCert: spell(server.cert + ca), tlsKey: spell(server.key), tlsCa: spell(ca) })
    await t.resolves(joinTls(t, running, { ca, cert: client.cert, key: client.key }))
  }
})

t.test('no error holds PEM text, or a token that was given in place of its file', async (t) => {
  const damaged = server.key.replace(/\n.{8}/, '\n')
  for (const [options, message] of [
    [{ ...secure, tlsKey: client.key }, /^the text of --tls-key does not match the text of --tls-cert/],
    [{ ...secure, tlsKey: damaged }, /^the text of --tls-key is not a PEM key/],
    [{ ...secure, tlsCert: server.key }, /^the text of --tls-cert is not a PEM certificate$/],
    [{ ...secure, tlsCa: server.key }, /^the text of --tls-ca is not a PEM certificate$/],
    [{ ...secure, tlsKey: server.key.slice(5) }, /^cannot read --tls-key /],
    [{ ...secure, tlsKey: Buffer.from(server.key).toString('base64') }, /^cannot read --tls-key /],
    [{ pubTokenFile: server.key }, /^cannot read --pub-token-file /],
    [{ pubTokenFile: 'hunter2' }, /^cannot read --pub-token-file \S+\.\.\. \(the rest is hidden.*\): no such file or directory$/],
    [{ subTokenFile: 'hunter2/roof' }, /^cannot read --sub-token-file /],
    [{ subTokenFile: 'hunter2\0' }, /^cannot read --sub-token-file /]
  ]) {
    const error = await startServer(t, options).catch((error) => error)
    t.match(error, { code: 'ERR_PUBSUB_START', message })
    const secrets = ['hunter2', 'PRIVATE', 'LS0tLS1', ...[server, client].map(({ key }) => key.split('\n')[2].slice(0, 12))]
    t.same(secrets.filter((secret) => inspect(error).includes(secret)), [])
  }
})

t.test('a pipe is read at the start, and a reload does not wait for it', needs('mkfifo'), async (t) => {
  const tlsCert = makeFile(t, server.cert)
  const running = await startServer(t, { ...secure, tlsCert, tlsKey: makePipe(t, server.key), pubTokenFile: makePipe(t, PUB_TOKEN) })
  writeFileSync(tlsCert, server.cert + ca)
  running.server.reload()
  t.match(running.logs.slice(-2), [{ msg: 'reloaded --tls-cert' }, { msg: /^--pub-token-file stays as it is: it was given through a pipe/ }])
  const socket = await joinTls(t, running, { ca })
  await running.publish(`${PUB_TOKEN}\nline\n`)
  t.equal(String((await socket.iterator().next()).value), 'line\n')
})

t.test('a file that has become a pipe is not read again, and the old one stays in force', needs('mkfifo'), async (t) => {
  const { certFile, keyFile } = issue('replaced')
  const pubTokenFile = makeFile(t, PUB_TOKEN)
  const running = await startServer(t, { ...secure, tlsCert: certFile, tlsKey: keyFile, pubTokenFile })
  for (const path of [keyFile, pubTokenFile]) {
    rmSync(path)
    execFileSync('mkfifo', [path])
  }
  running.server.reload()
  t.match(messagesOf(running), [/^--tls-key \S+ is no longer a regular file; the old/, /^--pub-token-file \S+ is no longer a regular file; the old/])
  await t.resolves(joinTls(t, running, { ca }))
})
