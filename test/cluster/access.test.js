import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { nkeys } from '@nats-io/transport-node'
import { natsServers } from '../../lib/options/nats-url.js'
import { makeCertificates } from '../helpers/certificates.js'
import { until } from '../helpers/clients.js'
import { startFarEnd } from '../helpers/far-ends.js'
import { NEEDS_NATS, startMember, startNats } from '../helpers/nats.js'
import { startServer } from '../helpers/server.js'
import { makeFolder } from '../helpers/folder.js'
import t from '../helpers/tap.js'

async function assertShares (t, cluster, options) {
  const [here, there] = [await startMember(t, cluster, options), await startMember(t, cluster, options)]
  const subscriber = await there.subscribe()
  await here.publish('shared\n')
  t.equal(await subscriber.upTo('\n'), 'shared\n')
  t.notMatch(JSON.stringify([here.logs, here.stats()]), /s3cret/)
}

async function assertRefused (t, cluster, cause) {
  const server = await startServer(t, { cluster })
  await until(() => server.warnings()[0])
  await server.server.close()
  t.match(server.warnings(), { length: 1, 0: { msg: cause } }, String(cause))
  t.equal(server.stats().links[0].connects, 0)
  t.notMatch(JSON.stringify([server.logs, server.stats()]), /s3cret/)
}

/** What NATS's `nsc` tool makes: a server's settings, and a user's credentials file. */
function makeOperator () {
  const [operator, account, user] = [nkeys.createOperator(), nkeys.createAccount(), nkeys.createUser()]
  const encode = (value) => Buffer.from(JSON.stringify(value)).toString('base64url')
  function sign (issuer, subject, claims) {
    const body = { iat: 1, iss: issuer.getPublicKey(), sub: subject.getPublicKey(), nats: { version: 2, ...claims } }
    const signed = `${encode({ typ: 'JWT', alg: 'ed25519-nkey' })}.${encode(body)}`
    return `${signed}.${Buffer.from(issuer.sign(Buffer.from(signed))).toString('base64url')}`
  }
  const block = (name, text) => `-----BEGIN ${name}-----\n${text}\n------END ${name}------\n`
  const unlimited = { subs: -1, data: -1, payload: -1 }
  return {
    config: `operator: ${sign(operator, operator, { type: 'operator' })}
      resolver: MEMORY
      resolver_preload: { ${account.getPublicKey()}: ${sign(operator, account, { type: 'account', limits: { ...unlimited, conn: -1 } })} }`,
    creds: `${block('NATS USER JWT', sign(account, user, { type: 'user', ...unlimited }))}\n${block('USER NKEY SEED', Buffer.from(user.getSeed()))}`
  }
}

t.test('URLs are read as people write them', async (t) => {
  t.match(natsServers('a, NATS://[::1]:1/,tls://me:p%40ss@c?ca=/ca.pem,t0ken@d', {}), [
    { scheme: 'nats', server: 'a:4222' },
    { scheme: 'nats', server: '[::1]:1' },
    { scheme: 'tls', server: 'c:4222', login: { user: 'me', pass: 'p@ss' }, files: { ca: '/ca.pem' } },
    { login: { token: 't0ken' } }
  ])
})

t.test('a wrong URL is refused in one line that repeats no secret', async (t) => {
  for (const url of ['http://a', 'nats://', 'nats://a:99999', 'nats://a/feed', 'a,', 'a?cred=x', 'a?ca=x', 'a?tls-first', 'me:s3cret,x@a', 'me:s3cret?x@a', 'me:s3cret/x@a', 'me:s3cret#x@a']) {
    t.throws(() => natsServers(url, {}), { code: 'ERR_PUBSUB_USAGE', message: /^(?!.*s3cret).*(NATS|tls:\/\/) URL.*$/ }, url)
  }
})

t.test('a file that is missing or is no credentials stops the start', async (t) => {
  const folder = makeFolder(t)
  writeFileSync(join(folder, 'text'), 'not credentials')
  await t.rejects(startServer(t, { cluster: `127.0.0.1:1?creds=${folder}/none` }), { code: 'ERR_PUBSUB_START', message: /cannot read \?creds/ })
  await t.rejects(startServer(t, { cluster: `127.0.0.1:1?creds=${folder}/text` }), { code: 'ERR_PUBSUB_START', message: /not a NATS credentials file/ })
})

t.test('a port where something else answers is named as such', async (t) => {
  for (const answer of ['220 mail ready\r\n', 'a line\n', 'INFO of another kind\r\n', '']) {
    const other = await startFarEnd(t)
    const refused = assertRefused(t, other.url.replace('tcp', 'nats'), /does not answer as NATS does/)
    const socket = await other.accept()
    if (answer) socket.write(answer)
    else socket.end()
    await refused
  }
})

t.test('users, passwords and permissions', NEEDS_NATS, async (t) => {
  const { place } = await startNats(t, {
    config: `authorization { users: [
      { user: me, password: "s3cret@/," }
      { user: mute, password: s3cret, permissions: { publish: { deny: ">" } } }
      { user: deaf, password: s3cret, permissions: { subscribe: { deny: ">" } } }
    ] }`
  })
  await assertShares(t, `nats://me:s3cret%40%2F%2C@${place}`)
  await assertRefused(t, `nats://me:not-s3cret@${place}`, /refused the credentials/)
  await assertRefused(t, place, /refused the credentials.*user:password@/)
  await assertRefused(t, `mute:s3cret@${place}`, /Publish to "pubsub".*must publish and subscribe/)
  await assertRefused(t, `deaf:s3cret@${place}`, /Subscription to "pubsub".*must publish and subscribe/)
  await assertRefused(t, `tls://me:s3cret@${place}`, /does not speak TLS/)
})

t.test('a token', NEEDS_NATS, async (t) => {
  const { place } = await startNats(t, { config: 'authorization { token: s3cret }' })
  await assertShares(t, `nats://s3cret@${place}`)
  await assertRefused(t, `nats://not-s3cret@${place}`, /refused the credentials/)
})

t.test('a credentials file, however it was saved', NEEDS_NATS, async (t) => {
  const { config, creds } = makeOperator()
  const { url } = await startNats(t, { config })
  const file = join(makeFolder(t), 'user.creds')
  for (const text of [creds, `\uFEFF${creds.replaceAll('\n', '\r\n')}`, creds.trimEnd()]) {
    writeFileSync(file, text)
    await assertShares(t, `${url}?creds=${file}`)
  }
  writeFileSync(file, makeOperator().creds)
  await assertRefused(t, `${url}?creds=${file}`, /refused the credentials/)
})

t.test('TLS', NEEDS_NATS, async (t) => {
  const { caFile, client, issue } = makeCertificates(t)
  async function startSecure (names, settings = '') {
    const { certFile, keyFile } = issue('nats', { names })
    const config = `tls { cert_file: "${certFile}", key_file: "${keyFile}", ca_file: "${caFile}", timeout: 20, ${settings} }`
    return (await startNats(t, { host: '127.0.0.1', config })).place.split(':')[1]
  }

  const byAddress = await startSecure('IP:127.0.0.1')
  await assertShares(t, `tls://127.0.0.1:${byAddress}?ca=${caFile}`)
  await assertRefused(t, `tls://127.0.0.1:${byAddress}`, /TLS failed: .*\?ca=FILE/)
  await assertRefused(t, `tls://localhost:${byAddress}?ca=${caFile}`, /does not match/)

  const byName = await startSecure('DNS:localhost', 'verify: true')
  await assertShares(t, `tls://localhost:${byName}?ca=${caFile}`, { tlsCert: client.certFile, tlsKey: client.keyFile })
  await assertRefused(t, `tls://127.0.0.1:${byName}?ca=${caFile}`, /does not match/)
  await assertRefused(t, `tls://localhost:${byName}?ca=${caFile}`, /certificate/)
})

t.test('TLS by SNI, TLS first, and TLS that is optional', NEEDS_NATS, async (t) => {
  const { caFile, server, misnamed } = makeCertificates(t)
  const filesOf = ({ certFile, keyFile }) => `cert_file: "${certFile}", key_file: "${keyFile}"`
  const start = async (config) => (await startNats(t, { host: '127.0.0.1', config })).place.replace('127.0.0.1', 'localhost')
  const secure = (place) => `tls://${place}?ca=${caFile}`
  const two = `certs: [{ ${filesOf(misnamed())} }, { ${filesOf(server)} }], timeout: 20`

  const bySni = await start(`tls { ${two} }`)
  await assertShares(t, secure(bySni))
  await assertRefused(t, `${secure(bySni)}&tls-first`, /does not start with TLS; leave out \?tls-first/)
  await assertRefused(t, bySni, /TLS failed: .*\?ca=FILE/)

  await assertShares(t, `${secure(await start(`tls { ${two}, handshake_first: true }`))}&tls-first`)
  const impatient = await start(`tls { ${filesOf(server)}, handshake_first: true, timeout: 0.1 }`)
  for (const url of [impatient, secure(impatient)]) await assertRefused(t, url, /handshake_first, use tls:\/\/ with \?tls-first/)

  const optional = await start(`tls { ${filesOf(server)}, timeout: 20 }\nallow_non_tls: true`)
  await assertShares(t, `nats://${optional}`)
  await assertShares(t, secure(optional))
  await assertRefused(t, `tls://${optional}`, /TLS failed/)
})

t.test('credentials that are rotated are used at the next dial', NEEDS_NATS, async (t) => {
  const { config, creds } = makeOperator()
  const { url } = await startNats(t, { config })
  const file = join(makeFolder(t), 'user.creds')
  writeFileSync(file, makeOperator().creds)
  const { stats } = await startServer(t, { cluster: `${url}?creds=${file}` })
  await until(() => /refused the credentials/.test(stats().links[0].cause))
  writeFileSync(file, 'half written')
  await until(() => /not a NATS credentials file/.test(stats().links[0].cause))
  writeFileSync(file, creds)
  t.ok(await until(() => stats().links[0].connected))
})
