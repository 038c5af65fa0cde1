import assert from 'node:assert/strict'
import { BlockList, isIP } from 'node:net'
import { PassThrough } from 'node:stream'
import { buffer } from 'node:stream/consumers'
import fc from 'fast-check'
import { readPreamble } from '../../lib/security/preamble.js'
import { parseProxyHeader } from '../../lib/security/proxy-header.js'
import { binaryHeader, LOCAL_HEADER, textHeader } from '../security/proxy-headers.js'
import { blocksOf, cuts, holds, SECRET, soup } from './helpers.js'
import t from '../helpers/tap.js'

const anyBytes = fc.uint8Array().map((bytes) => Buffer.from(bytes))
const ips = fc.constantFrom(4, 16).chain((size) => fc.array(fc.oneof(fc.constant(0), fc.nat(255)), { minLength: size, maxLength: size }))
const headers = fc.tuple(ips, fc.nat(65535), fc.boolean(), anyBytes).map(([ip, port, isText, extensions]) => {
  const address = ip.length === 4 ? ip.join('.') : Buffer.from(ip).toString('hex').match(/..../g).join(':')
  return { address, port, bytes: isText ? textHeader(address, port) : binaryHeader(ip, port, extensions) }
})

/** Resolves with the source and what is left after the header, or with the refusal. */
async function offer (bytes, places) {
  const stream = new PassThrough()
  const verdict = readPreamble(stream, parseProxyHeader)
  for (const block of blocksOf(bytes, places)) stream.write(block)
  stream.end()
  return verdict.then(async (source) => ({ source, rest: stream.readableEnded ? Buffer.alloc(0) : await buffer(stream) }), (error) => ({ fault: error.message }))
}

async function assertSound (bytes, places) {
  const outcome = await offer(bytes, places)
  assert.deepEqual(outcome, await offer(bytes, []))
  if ('fault' in outcome) assert.match(outcome.fault, bytes.length > 0 ? /^its? [\w ]*PROXY header[\w ,]*$/ : /^$/)
  if (outcome.source) assert.ok(isIP(outcome.source.address) && outcome.source.port <= 65535)
  assert.ok(!outcome.fault?.includes(SECRET))
}

holds(t, 'a header gives its source, and all that follows is kept, however it is cut', [headers, anyBytes, cuts], async (header, after, places) => {
  const { source, rest } = await offer(Buffer.concat([header.bytes, after]), places)
  const family = `ipv${isIP(header.address)}`
  const same = new BlockList()
  same.addAddress(header.address, family)
  assert.ok(same.check(source.address, family))
  assert.deepEqual([source.port, rest], [header.port, after])
})

holds(t, 'a header that is cut short is refused', [headers, fc.nat(), cuts], async ({ bytes }, length, places) => {
  assert.match((await offer(bytes.subarray(0, 1 + length % (bytes.length - 1)), places)).fault, /in the middle/)
})

holds(t, 'a damaged header is sound or is refused in one line, the same however it is cut', [
  fc.oneof(headers.map(({ bytes }) => bytes), fc.constant(LOCAL_HEADER)), fc.nat(40), fc.nat(3), fc.uint8Array({ maxLength: 3 }), cuts
], (bytes, at, removed, inserted, places) => {
  return assertSound(Buffer.concat([bytes.subarray(0, at), inserted, bytes.subarray(at + removed)]), places)
})

holds(t, 'so is any text', [
  soup('TCP4 ', 'TCP6 ', 'UNKNOWN', '192.0.2.7 ', '::1 ', 'fe80::1%lo ', '01.2.3.4 ', '80 ', '65536', '80\r\n', '\r\n', SECRET), cuts
], (text, places) => assertSound(Buffer.from(`PROXY ${text}`), places))
