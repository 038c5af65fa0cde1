import { createHash, generateKeyPairSync } from 'node:crypto'
import t from 'tap'
import { parseArguments } from '../../lib/cli/arguments.js'
import { check } from '../../lib/cli/check.js'
import { readConfigFile, readEnvironment } from '../../lib/cli/sources.js'
import { redact } from '../../lib/errors.js'
import { SETTINGS } from '../../lib/options/endpoint.js'
import { resolveConfig, resolveOptions } from '../../lib/options/resolve.js'
import { flagOf, OPTIONS } from '../../lib/options/table.js'

const random = (seed, encoding) => createHash('sha256').update(String(seed)).digest(encoding)
const KEY = generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' })

/** Each value, and the part of it that must not be repeated. */
const SECRETS = [
  [KEY, KEY.split('\n')[1].slice(24)],
  ['nats://user:hunter2@host:4222/x', 'hunter2'],
  ...[
    'nats://hunter2@host', 'nats://user:a/hunter2@host', 'nats://user:a@hunter2@host', 'tcp://host:x?greeting=hunter2',
    'unix:/a?greeting=hunter2', 'localhost:7000?greeting=hunter2', 'tcp://host:1?greeting=user me pass hunter2'
  ].map((value) => [value, 'hunter2']),
  ...[1, 2, 3].flatMap((seed) => ['hex', 'base64'].map((encoding) => Array(2).fill(random(seed, encoding))))
]

const WAYS = {
  code: (name, value) => resolveOptions({ [name]: value }),
  flag: async (name, value) => resolveConfig([(await parseArguments([`--${flagOf(name)}`, value])).flags]),
  variable: (name, value) => resolveConfig([readEnvironment({ [`PUBSUB_${flagOf(name).toUpperCase().replaceAll('-', '_')}`]: value })])
}

async function failureOf (readConfig) {
  try {
    await check(await readConfig())
    return ''
  } catch (error) {
    return error.message
  }
}

function leaks (message, secret) {
  const size = Math.min(12, secret.length)
  return Array.from({ length: secret.length - size + 1 }, (_, at) => secret.slice(at, at + size)).some((part) => message.includes(part))
}

t.test('no error repeats a secret, whichever option or setting it was given to', async (t) => {
  const attempts = SECRETS.flatMap(([value, secret]) => [
    ...[...OPTIONS.keys()].flatMap((name) => Object.values(WAYS).map((way) => () => way(name, value))),
    ...[...SETTINGS].map(([key, { flags: [flag], schemes = ['tcp'] }]) => () => {
      return resolveOptions({ [flag]: `${schemes[0] === 'serial' ? 'serial:/dev/null' : `${schemes[0]}://:1`}?${key}=${encodeURIComponent(value)}` })
    }),
    () => readConfigFile(value),
    () => parseArguments([value]).then(({ flags }) => resolveConfig([flags]))
  ].map((attempt) => [attempt, secret]))

  const messages = []
  for (const [attempt, secret] of attempts) messages.push([await failureOf(attempt), secret])
  t.same(messages.filter(([message, secret]) => leaks(message, secret)).map(([message]) => message).slice(0, 8), [])
  t.ok(messages.filter(([message]) => message).length > attempts.length / 2, 'most were refused')
})

t.test('ordinary paths, names and addresses are left as they are', async (t) => {
  for (const text of [
    '/etc/letsencrypt/live/feed.example.com/privkey.pem', '/tmp/pubsub-a1B2c3/p4.sock', 'serial:/dev/ttyUSB0', 'tcp://[2001:db8::1]:7000',
    '/dev/serial/by-id/usb-FTDI_FT232R_USB_UART-if00-port0', 'ec2-203-0-113-25.compute-1.example:4222', '/var/log/2026-12-26T10/app.log'
  ]) t.equal(redact(text), text)
})
