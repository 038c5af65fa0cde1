import { createHash, generateKeyPairSync } from 'node:crypto'
import { mkdirSync } from 'node:fs'
import { join } from 'node:path'
import { flagOf } from '../../lib/options/table.js'
import { parseArguments } from '../../lib/cli/arguments.js'
import { check } from '../../lib/cli/check.js'
import { readConfigFile, readEnvironment } from '../../lib/cli/sources.js'
import { resolveConfig, resolveOptions } from '../../lib/options/resolve.js'
import { makeFolder } from '../helpers/folder.js'
import { SECRET } from './helpers.js'
import t from '../helpers/tap.js'

const random = (seed, encoding) => createHash('sha256').update(String(seed)).digest(encoding)
const KEY = generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' })
const KEY_BODY = KEY.split('\n')[1].slice(24)
const KEY_OPTIONS = ['tlsCert', 'tlsKey', 'tlsCa', 'pubTokenFile', 'subTokenFile']

const entriesOf = (values, spell) => Object.entries(values).map(([name, value]) => [spell(flagOf(name)), value])
const fromFlags = async (args) => resolveConfig([(await parseArguments(args)).flags])
const WAYS = [
  resolveOptions,
  (values) => fromFlags(entriesOf(values, (flag) => `--${flag}`).flat()),
  (values) => fromFlags(entriesOf(values, (flag) => `--${flag}`).map((pair) => pair.join('='))),
  (values) => resolveConfig([readEnvironment(Object.fromEntries(entriesOf(values, (flag) => `PUBSUB_${flag.toUpperCase().replaceAll('-', '_')}`)))])
]

/** What `--check` prints, or its error. */
async function outputOf (readConfig) {
  try {
    return await check(await readConfig())
  } catch (error) {
    return error.message
  }
}

/** The output for these options when they are given in code, as flags and as variables. */
const outputsOf = (values) => Promise.all(WAYS.map((way) => outputOf(() => way(values))))

/** Options under which this one's file is read. */
const withKey = (name, value) => name.startsWith('tls') ? { sub: 'tls://:0', tlsCert: value, tlsKey: value, [name]: value } : { [name]: value }

function hides (t, outputs, secret, name) {
  const size = Math.min(12, secret.length)
  const parts = Array.from({ length: secret.length - size + 1 }, (_, at) => secret.slice(at, at + size))
  t.same(outputs.filter((output) => parts.some((part) => output.includes(part))), [], name)
}

t.test("an address's login and query are hidden, also in an option that takes no address, or in none", async (t) => {
  for (const address of [
    `nats://user:${SECRET}@localhost:4222/x`, `nats://${SECRET}@localhost`, `nats://user:a/${SECRET}@localhost`,
    `nats://user:a@${SECRET}@localhost`, `nats://user:${SECRET},/@localhost`, `tcp://localhost:x?greeting=${SECRET}`,
    `unix:/a?greeting=${SECRET}`, `localhost:7000?greeting=${SECRET}`, `localhost:7000&greeting=${SECRET}`,
    `localhost:7000?greeting=me@home&${SECRET}`, `localhost:7000?idle-timeout=1s?greeting=${SECRET}`
  ]) {
    const outputs = [await outputOf(() => fromFlags([address])), await outputOf(() => fromFlags([`--${address}`]))]
    for (const name of ['pub', 'sub', 'from', 'to', 'http', 'cluster', 'host', 'httpOrigin', 'pubAllow', 'clusterSubject', 'maxLag']) {
      outputs.push(...await outputsOf({ [name]: address }))
    }
    hides(t, outputs, SECRET, address)
  }
})

t.test("a splitter's query is hidden", async (t) => {
  for (const splitter of ['./missing.js', 'optimized', 'unknown', join(import.meta.dirname, '../fixtures/shout.js')]) {
    hides(t, await outputsOf({ splitter: `${splitter}?key=${SECRET}` }), SECRET, splitter)
  }
})

t.test('a key or a token that is given in place of its file is hidden, whatever it looks like', async (t) => {
  const tokens = [SECRET, 'correct-horse-battery', `/${SECRET}`, ...[1, 2, 3].flatMap((seed) => ['hex', 'base64'].map((encoding) => random(seed, encoding)))]
  for (const [value, secret = value] of [[KEY, KEY_BODY], [KEY.slice(5), KEY_BODY], ...tokens.map((token) => [token])]) {
    const outputs = []
    for (const name of KEY_OPTIONS) outputs.push(...await outputsOf(withKey(name, value)))
    hides(t, outputs, secret, value.slice(0, 20))
    t.same(outputs.filter((output) => !/cannot read|not a PEM|Not enough arguments/.test(output)), [], 'and refused')
  }
})

t.test('a path or a value is shown whole, however random it looks', async (t) => {
  for (const name of ['3f9a1c7e2b8d4e60', random(4, 'hex'), 'usb-FTDI_FT232R_A50285BI-if00']) {
    const path = `releases/${name}/pubsub.json`
    t.match(await outputOf(() => readConfigFile(path)), `cannot read --config ${path}: `)
    for (const values of [{ splitter: path }, { maxLag: path }, { pub: path }, ...KEY_OPTIONS.map((option) => withKey(option, path))]) {
      t.same((await outputsOf(values)).filter((output) => !output.includes(path)), [], Object.keys(values).join())
    }
  }
})

t.test('the path of a missing key file with no extension is shown as far as it exists', async (t) => {
  const folder = join(makeFolder(t), '3f9a1c7e2b8d4e60')
  mkdirSync(folder)
  for (const name of KEY_OPTIONS) {
    t.match(await outputOf(() => resolveOptions(withKey(name, join(folder, 'secrts/tokens')))), `${join(folder, '...')} (the rest is hidden`)
  }
})
