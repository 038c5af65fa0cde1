import { makeCertificates } from '../helpers/certificates.js'
import { until } from '../helpers/clients.js'
import { startServer } from '../helpers/server.js'
import { makeTokenFiles, messagesOf, PUB_TOKEN, SUB_TOKEN } from './helpers.js'
import t from '../helpers/tap.js'

const certificates = makeCertificates(t)
const { caFile, client, server } = certificates
const identityOf = ({ certFile, keyFile }) => ({ tlsCert: certFile, tlsKey: keyFile })
const locks = { ...identityOf(server), tlsCa: caFile, ...makeTokenFiles(t) }

t.test('--from passes a far end with a private authority, client certificates and tokens', async (t) => {
  const source = await startServer(t, { sub: 'tls://:0', ...locks })
  const from = `${source.sub[0].replace('127.0.0.1', 'localhost')}?ca=${caFile}&greeting=${SUB_TOKEN}`
  // An allow list judges those who connect to us, and not those whom we dial.
  const relay = await startServer(t, { from, ...identityOf(client), pubAllow: '127.0.0.2' })
  const reader = await relay.subscribe()
  await until(() => source.stats().subscribers === 1)
  await source.server.publish('one')
  t.equal(await reader.upTo('\n'), 'one\n')
  t.notMatch(JSON.stringify([relay.logs, relay.stats()]), SUB_TOKEN)
})

t.test('--to does too, and its token is not published', async (t) => {
  const sink = await startServer(t, { pub: 'tls://:0', ...locks, subTokenFile: undefined })
  const reader = await sink.subscribe()
  const relay = await startServer(t, { to: `${sink.pub[0]}?ca=${caFile}&greeting=${PUB_TOKEN}`, ...identityOf(client) })
  await relay.publish('one\n')
  t.equal(await reader.upTo('\n'), 'one\n')
})

for (const [name, identity, query, cause] of [
  ['an expired certificate', certificates.expired(), `ca=${caFile}&`, /certificate has expired/],
  ['a certificate for another name', certificates.misnamed(), `ca=${caFile}&`, /does not match/],
  ['a certificate from another authority', certificates.foreign(), `ca=${caFile}&`, /unable to verify/],
  ['a private authority and no ?ca', server, '', /\?ca=FILE names a private authority/]
]) {
  t.test(`a far end with ${name} gets nothing, and gives one clear line`, async (t) => {
    const sink = await startServer(t, { pub: 'tls://:0', ...identityOf(identity) })
    const relay = await startServer(t, { to: `${sink.pub[0]}?${query}greeting=${PUB_TOKEN}` })
    await relay.publish('one\n')
    await until(() => sink.logs.filter(({ reason }) => reason).length >= 2, 'a second attempt')
    t.equal(relay.warnings().length, 1)
    t.match(messagesOf(relay)[0], cause)
    t.equal(sink.stats().bytesIn, 0)
  })
}

t.test('a ?ca that is no certificate stops the start', async (t) => {
  await t.rejects(startServer(t, { from: `tls://127.0.0.1:1?ca=${server.keyFile}` }), { code: 'ERR_PUBSUB_START', message: /is not a PEM certificate/ })
})
