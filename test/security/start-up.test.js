import { createPrivateKey } from 'node:crypto'
import { join } from 'node:path'
import { createServer } from '../../lib/index.js'
import { makeCertificates } from '../helpers/certificates.js'
import { startServer } from '../helpers/server.js'
import { makeFile, makeTokenFiles, messagesOf } from './helpers.js'
import t from '../helpers/tap.js'

const { options: identity, server, client, caFile, folder } = makeCertificates(t)
const tokens = makeTokenFiles(t)
const secure = { sub: 'tls://:0', ...identity }
const lockedKey = createPrivateKey(server.key).export({ type: 'pkcs8', format: 'pem', cipher: 'aes-128-cbc', passphrase: 'hunter2' })
const brokenChain = `${server.cert}-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n`

t.test('each mistake with a lock stops the start, in one line', async (t) => {
  for (const [options, kind, message] of [
    [{ sub: 'tls://:0' }, 'USAGE', /needs --tls-cert and --tls-key$/],
    [{ ...secure, tlsKey: undefined }, 'USAGE', /^--tls-cert needs --tls-key$/],
    [identity, 'USAGE', /nothing would be encrypted/],
    [{ tlsCa: caFile }, 'USAGE', /nothing listens on tls/],
    [{ ...tokens, pub: 'udp://:0' }, 'USAGE', /would bypass --pub-token-file/],
    ...['10.0.0.0/33', '10.0.0/8', 'localhost', '::1/129', '10.0.0.1,10.0.0.2'].map((subAllow) => [{ subAllow }, 'USAGE', /not an address range/]),
    [{ ...secure, tlsKey: join(folder, 'absent') }, 'START', /^cannot read --tls-key .+: no such file or directory$/],
    [{ ...secure, tlsKey: folder }, 'START', /^cannot read --tls-key \S+: .*directory$/],
    [{ ...secure, tlsKey: client.keyFile }, 'START', /^--tls-key \S+ does not match --tls-cert/],
    [{ ...secure, tlsKey: makeFile(t, lockedKey) }, 'START', /is not a PEM key without a passphrase$/],
    [{ ...secure, tlsCert: server.keyFile }, 'START', /^--tls-cert \S+ is not a PEM certificate$/],
    [{ ...secure, tlsCert: makeFile(t, brokenChain) }, 'START', /^cannot use --tls-cert /],
    [{ ...secure, tlsCa: makeFile(t, '') }, 'START', /^--tls-ca \S+ is not a PEM certificate$/],
    [{ pubTokenFile: makeFile(t, 'fine\nhunter2 roof\n') }, 'START', /, line 2: a token is up to 1024 printable/],
    [{ pubTokenFile: makeFile(t, 'x'.repeat(1025)) }, 'START', /, line 1: /],
    [{ pubTokenFile: makeFile(t, Buffer.from('\ufeffhunter2\n', 'utf16le')) }, 'START', /is not UTF-8 text; save it as that$/],
    [{ pubTokenFile: makeFile(t, Buffer.from('hunter2\n', 'utf16le')) }, 'START', /is not UTF-8 text/]
  ]) {
    const start = async () => {
      const started = createServer({ pub: 0, sub: 0, ...options })
      await started.listen()
      await started.close()
    }
    const error = await start().catch((error) => error)
    t.match(error, { code: `ERR_PUBSUB_${kind}`, message }, String(message))
    t.notMatch(error.message, /\n|hunter2|PRIVATE/)
  }
})

t.test('PEM files may have a BOM and CRLF, or share one file', async (t) => {
  const both = makeFile(t, `\ufeff${server.key}${server.cert}`.replaceAll('\n', '\r\n'))
  const { sub } = await startServer(t, { ...secure, tlsCert: both, tlsKey: both })
  t.match(sub, [/^tls:/])
})

t.test('one warning names the ports that are open to the network with no lock', async (t) => {
  const host = '0.0.0.0'
  const allow = { pubAllow: '127.0.0.1', subAllow: '127.0.0.1' }
  for (const [options, open] of [
    [{ http: 0 }, []],
    [{ host: 'localhost' }, []],
    [{ host }, ['sub', 'pub']],
    [{ host: '::', http: 0 }, ['sub', 'http', 'pub']],
    [{ pub: [0, 'udp://0.0.0.0:0'] }, ['pub']],
    [{ host, pubTokenFile: tokens.pubTokenFile }, ['sub']],
    [{ host, subAllow: allow.subAllow, http: 0 }, ['pub']],
    [{ host, subAllow: allow.subAllow, http: 0, httpPub: true }, ['http', 'pub']],
    [{ host, ...tokens, http: 0, httpPub: true }, []],
    [{ host, ...allow }, []],
    [{ host, ...secure }, ['sub', 'pub']],
    [{ host, ...secure, tlsCa: caFile }, ['pub']]
  ]) {
    const running = await startServer(t, options)
    await running.server.close()
    const named = messagesOf(running).map((message) => [...message.matchAll(/--(\w+) \w+:\/\//g)].map(([, flag]) => flag))
    t.same(named, open.length > 0 ? [open] : [], JSON.stringify(options))
  }
})

t.test('the listening line says how to open a server that is local', async (t) => {
  const hintOf = async (options) => (await startServer(t, options)).logs.find(({ msg }) => msg === 'listening').hint
  t.match(await hintOf({}), '--host 0.0.0.0')
  t.equal(await hintOf({ host: '0.0.0.0', ...tokens }), undefined)
})
