import assert from 'node:assert/strict'
import { writeFileSync } from 'node:fs'
import fc from 'fast-check'
import { readConfigFile, readEnvironment } from '../../lib/cli/sources.js'
import { resolveConfig } from '../../lib/options/resolve.js'
import { flagOf, OPTIONS } from '../../lib/options/table.js'
import { makeFile } from '../security/helpers.js'
import { attempt, holds, SECRET, soup } from './helpers.js'
import t from '../helpers/tap.js'

const path = makeFile(t, '')
const SAMPLE = { pub: [7000, 7002], 'max-lag': '32MiB', from: `host:7000?greeting=${SECRET} {"pub": 1}`, 'sub-allow': '10.0.0.0/8' }
const names = fc.constantFrom(...[...OPTIONS.keys()].map(flagOf), '__proto__', 'constructor', 'config', '')

function load (content) {
  writeFileSync(path, content)
  return resolveConfig([readConfigFile(path)])
}

holds(t, 'any JSON value for any key is accepted or is a usage error', [
  fc.array(fc.tuple(names, fc.oneof(fc.jsonValue(), soup('7000', '1s', '1MiB', 'true'))), { maxLength: 3 })
], (entries) => {
  attempt(() => load(JSON.stringify(Object.fromEntries(entries))))
})

holds(t, 'any bytes are accepted or are a usage error', [fc.oneof(fc.uint8Array(), fc.json())], (content) => {
  attempt(() => load(content))
})

holds(t, 'a file that is not JSON is never quoted', [fc.nat(), fc.nat(3), soup('"', ',', '}', '\\', '//', "'")], (place, removed, inserted) => {
  const text = JSON.stringify({ from: `host:1?greeting=${SECRET}`, pub: [1] }, null, 1)
  const at = place % text.length
  writeFileSync(path, text.slice(0, at) + inserted + text.slice(at + removed))
  attempt(() => readConfigFile(path))
})

holds(t, 'a file means the same however it is saved and its keys are spelled', [
  fc.constantFrom('', '\ufeff'), fc.constantFrom('\n', '\r\n', '\r'), fc.constantFrom(0, 2, '\t'),
  fc.mixedCase(fc.constantFrom('max-lag', 'max_lag', 'maxlag'))
], (bom, end, indent, key) => {
  const text = JSON.stringify(SAMPLE, null, indent).replaceAll('\n', end).replace('max-lag', key)
  assert.deepEqual(load(bom + text), load(JSON.stringify(SAMPLE)))
})

holds(t, 'any variable is accepted or is a usage error', [names, soup('7000', '1s', ' ', '::1', 'lf')], (name, value) => {
  attempt(() => resolveConfig([readEnvironment({ [`PUBSUB_${name.toUpperCase().replaceAll('-', '_')}`]: value })]))
})

t.test('a key that is given twice is refused, since one of the values would be lost', async (t) => {
  t.throws(() => load('{"sub-allow": "::1", "pub": 1, "sub-allow" : "127.0.0.1"}'), /has both "sub-allow" and "sub-allow"/)
  t.throws(() => load('{"max-lag": "8MiB", "maxLag": "9MiB"}'), /has both "max-lag" and "maxLag"/)
})

t.test('a file with no object says what it should hold', async (t) => {
  for (const text of ['', '\r\n', '// nothing', '[]', 'null', '7000']) t.throws(() => load(text), /must hold one JSON object/)
})

t.test('comments and trailing commas are read, and text that looks like them is kept', async (t) => {
  const from = 'tcp://host:1?greeting=/* a */ // b,]'
  for (const end of ['\n', '\r\n', '\r']) {
    const lines = ['// ports', '{', '  "pub": [1, /* 3, */ 2,], // "pub": 4', `  "from": "${from}",`, '}', '// the end']
    t.strictSame(load(lines.join(end)), load(JSON.stringify({ pub: [1, 2], from })))
  }
})

t.test('every syntax error names its line', async (t) => {
  for (const fault of ['"sub": 2 "host": "a"', "'sub': 2", 'sub: 2', '"sub": ,', '# note', '“sub”: 2', '"tls-key": "C:\\keys"', '"host": "a', '/* open', '} }']) {
    for (const end of ['\n', '\r\n', '\r']) t.throws(() => load(['{', '"pub": 1,', fault, '}'].join(end)), /is not valid JSON: [a-z ]+ on line 3; /, fault)
  }
})

t.test('a file that is nested too deeply is a usage error', async (t) => {
  for (const text of ['['.repeat(100_000), '{"pub":'.repeat(100_000)]) t.throws(() => load(text), { code: 'ERR_PUBSUB_USAGE' })
})

t.test('variables from a file with CRLF line ends work', async (t) => {
  const { values } = readEnvironment({ PUBSUB_TLS_KEY: 'key.pem\r', PUBSUB_PUB: '1 2\r', PUBSUB_HOST: '\r', PUBSUB_DELIMITER: '\r' })
  t.same([values.tlsKey, values.pub, values.host, values.delimiter], ['key.pem', ['1', '2'], undefined, '\r'])
})
