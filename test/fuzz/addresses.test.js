import assert from 'node:assert/strict'
import fc from 'fast-check'
import { formatAddress, parseAddress, parseQuery } from '../../lib/options/address.js'
import { resolveConfig } from '../../lib/options/resolve.js'
import { attempt, holds, SECRET, soup } from './helpers.js'
import t from '../helpers/tap.js'

const resolve = (values) => resolveConfig([{ values, label: String }])
const flags = fc.constantFrom('pub', 'sub', 'from', 'to', 'http')
const ports = fc.integer({ min: 1, max: 65535 })
const anyText = fc.string({ unit: 'binary' })
const places = soup('tcp://', 'TLS://', 'udp://', 'unix:', 'stdio://', '/', ':', '[', ']', '::1', 'host', '7000', ':7000', '65536', '-', '@', '%')
const queries = soup('match=', 'greeting=', 'ca=', 'max-age=', 'slow-subscriber=', '__proto__', '&', '=', '?', '%', '%0a', '%ff', 'skip', '1s')

holds(t, 'an address is read as it is shown', [
  fc.constantFrom('tcp', 'tls', 'udp'), fc.oneof(fc.domain(), fc.ipV4(), fc.ipV6()), ports
], (scheme, host, port) => {
  assert.deepEqual(parseAddress(formatAddress({ scheme, host, port })), { scheme, host, port, query: [] })
})

holds(t, 'any text is an address that can be shown and read again, or a usage error', [places], (text) => {
  const address = attempt(() => parseAddress(text))
  if (!address?.host || !['tcp', 'tls', 'udp'].includes(address.scheme)) return
  assert.ok(address.port >= 0 && address.port <= 65535)
  assert.equal(parseAddress(formatAddress(address)).host, address.host)
})

holds(t, 'any place and query is accepted or is a usage error', [flags, fc.oneof(places, fc.constant('7002')), queries], (flag, place, query) => {
  attempt(() => resolve({ [flag]: `${place}?${query}` }))
})

holds(t, 'any value survives a query when it is encoded', [fc.array(anyText)], (values) => {
  const search = values.map((value) => `Match=${encodeURIComponent(value)}`).join('&')
  assert.deepEqual(parseQuery(search), values.map((value) => ['match', value]))
})

holds(t, 'only & and %XX are special in a value', [soup('+', '#', '=', '?', '%', '%z', '^', '\\', 'é', '→')], (value) => {
  fc.pre(!/&|%[\da-f]{2}/i.test(value))
  assert.deepEqual(parseAddress(`7000?match=${value}`).query, [['match', value]])
})

const passwords = fc.tuple(soup('@', ':', '/', '?', '#', ',', '&', '=', 'a'), soup('@', ':', '/', '?', '#', ',', '&', '=', 'a'))
  .map(([before, after]) => `${before}${SECRET}${after}`)

holds(t, 'a greeting is never repeated, however its address is mistyped', [
  flags, fc.oneof(places, fc.constant('host:7000')), fc.constantFrom('?', '&', '/', ' ', '??'), passwords
], (flag, place, separator, password) => {
  fc.pre(!/unix:/.test(place) || separator.includes('?'))
  attempt(() => resolve({ [flag]: `${place}${separator}greeting=${password}` }))
})

holds(t, 'a login in an address is never repeated', [flags, fc.constantFrom('', 'tcp://'), passwords], (flag, scheme, password) => {
  attempt(() => resolve({ [flag]: `${scheme}user:${password}@host:7000` }))
})

holds(t, 'any text is a list of NATS servers or a usage error', [
  soup('nats://', 'tls://', 'ws://', 'host', ':4222', '[::1]', ':', '@', ',', '/', '#', '?', 'ca=', 'creds=', '%')
], (cluster) => {
  for (const { server } of attempt(() => resolve({ cluster }))?.cluster.flat() ?? []) assert.match(server, /^.+:\d+$/)
})

holds(t, 'an encoded NATS login is kept', [fc.domain(), ports, anyText], (host, port, text) => {
  const pass = `${text}!`
  const [[parsed]] = resolve({ cluster: `nats://user:${encodeURIComponent(pass)}@${host}:${port}` }).cluster
  assert.deepEqual([parsed.server, parsed.login], [`${host}:${port}`, { user: 'user', pass }])
})

holds(t, 'a NATS password that is not encoded is never repeated, or taken for a host', [passwords], (password) => {
  const servers = attempt(() => resolve({ cluster: `nats://user:${password}@host:4222` }))?.cluster.flat() ?? []
  // With a comma it may be a sound list of servers, as `user:1,word,@host` is.
  if (password.includes(',')) return
  for (const { server } of servers) assert.ok(!server.includes(SECRET), server)
})
