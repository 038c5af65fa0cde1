import assert from 'node:assert/strict'
import { PassThrough } from 'node:stream'
import { buffer } from 'node:stream/consumers'
import fc from 'fast-check'
import { decodeMessage, encodeMessage } from '../../lib/cluster/message.js'
import { readToken } from '../../lib/security/preamble.js'
import { Tokens } from '../../lib/security/tokens.js'
import { HTTP, RESUME, watchFirstLine } from '../../lib/transports/socket/wrong-protocol.js'
import { makeFile } from '../security/helpers.js'
import { blocksOf, cuts, holds, SECRET, soup } from './helpers.js'
import t from '../helpers/tap.js'

const tokens = new Tokens(makeFile(t, `${SECRET}\nother\n`), '--pub-token-file')
const anyBytes = fc.uint8Array().map((bytes) => Buffer.from(bytes))
const delimiters = fc.constantFrom(0x0a, 0x0d, 0x00)

/** Resolves with what is left after the token, or with the refusal. */
function offer (bytes, places, delimiter) {
  const stream = new PassThrough()
  const blocks = blocksOf(bytes, places)
  const verdict = readToken(stream, delimiter).then((token) => assert.notEqual(tokens.nameOf(token), undefined, 'not a token'))
  for (const block of blocks) stream.write(block)
  stream.end()
  return verdict.then(() => stream.readableEnded ? Buffer.alloc(0) : buffer(stream), (error) => error)
}

holds(t, 'all that follows a token is kept, however it is cut', [delimiters, anyBytes, cuts], async (delimiter, rest, places) => {
  const bytes = Buffer.concat([Buffer.from(SECRET), Buffer.of(delimiter), rest])
  assert.deepEqual(await offer(bytes, places, delimiter), rest)
})

holds(t, 'only a first line that is a token passes, and a refusal does not repeat it', [
  soup(SECRET, 'hunter', '2', 'HUNTER2', '\n', '\r\n', ' '.repeat(600)), cuts
], async (text, places) => {
  const [first] = text.split('\n')
  const outcome = await offer(Buffer.from(text), places, 0x0a)
  assert.equal(Buffer.isBuffer(outcome), first.trim() === SECRET && Buffer.byteLength(first) <= 1040)
  assert.doesNotMatch(outcome.message ?? '', /hunter|\n/i)
})

const isUnmasked = (text, places, delimiter) => blocksOf(Buffer.from(text), places).some(watchFirstLine([HTTP, RESUME], delimiter))

holds(t, 'a request line is known, however long it is and however it is cut', [
  fc.constantFrom('GET', 'POST', 'OPTIONS', 'M-SEARCH'), fc.webPath(), fc.nat(300), cuts, delimiters
], (method, path, length, places, delimiter) => {
  assert.ok(isUnmasked(`${method} /${path}${'a'.repeat(length)} HTTP/1.1\r\nHost: localhost\r\n\r\n`, places, delimiter))
})

holds(t, 'no other line is taken for one, and no later line', [
  soup('GET', 'GET /', ' ', '/', 'a'.repeat(70), ' HTTP/1.1', 'HTTP/', '\r\n', 'GET / HTTP/1.1'), cuts
], (text, places) => {
  const isRequest = /^[A-Z-]+ \S+ HTTP\/\d\.\d[\r\n]/.test(Buffer.from(`${text}\n`).toString('latin1'))
  if (!isRequest) assert.ok(!isUnmasked(`${text}\n`, places, 0x0a))
})

holds(t, 'a cluster message keeps its header and its bytes', [
  fc.record({ origin: fc.stringMatching(/^[\w-]{1,40}$/), sequence: fc.maxSafeNat(), delimiter: delimiters, continuesLine: fc.boolean() }), anyBytes
], (header, bytes) => {
  assert.deepEqual(decodeMessage(encodeMessage(header, bytes)), { ...header, bytes })
})

holds(t, 'a damaged cluster message is sound or has a fault of one line, which does not repeat it', [
  fc.nat(30), fc.nat(4), soup(' ', '9', '9999999999999999', '-', 'start', 'pubsub/2', SECRET)
], (at, removed, inserted) => {
  const text = `pubsub/1 origin 12 10 start\n${SECRET}\n`
  const decoded = decodeMessage(Buffer.from(text.slice(0, at) + inserted + text.slice(at + removed)))
  if (decoded.fault) assert.doesNotMatch(decoded.fault, new RegExp(`\n|${SECRET}`))
  else assert.ok(Number.isSafeInteger(decoded.sequence) && decoded.sequence >= 0)
})
