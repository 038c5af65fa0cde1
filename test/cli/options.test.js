import { join } from 'node:path'
import { parseArguments } from '../../lib/cli/arguments.js'
import { readConfigFile, readEnvironment } from '../../lib/cli/sources.js'
import { resolveConfig } from '../../lib/options/resolve.js'
import { flagOf, OPTIONS } from '../../lib/options/table.js'
import t from '../helpers/tap.js'

async function configure (line, env = {}) {
  const { flags, configFile } = await parseArguments(line.match(/\S+/g) ?? [])
  return resolveConfig([flags, readEnvironment(env), ...(configFile ? [readConfigFile(configFile)] : [])])
}

t.test('the defaults', async (t) => {
  t.match(await configure(''), {
    pub: [{ scheme: 'tcp', host: '127.0.0.1', port: 7000 }],
    sub: [{ scheme: 'tcp', host: '127.0.0.1', port: 7001 }],
    splitter: 'optimized',
    flush: 'turn',
    delimiter: 0x0a,
    maxLine: 2 ** 20,
    maxLag: 2 ** 26,
    slowSubscriber: 'disconnect',
    stallTimeout: 60_000,
    shutdownTimeout: 5000,
    maxConnections: 65536,
    httpSub: false
  })
  const { pub, sub } = await configure('--from a:1 --to b:2')
  t.same([pub, sub], [[], []])
})

t.test('a flag beats a variable, which beats the config file', async (t) => {
  const folder = t.testdir({ 'c.json': JSON.stringify({ 'max-line': 1, maxLag: '1mb', flush: 'each', pub: [1, 2], splitter: './mine.js' }) })
  const config = await configure(`--config ${join(folder, 'c.json')} --max-line 9 --max-line 3`, {
    PUBSUB_MAX_LINE: '2', PUBSUB_MAX_LAG: '2MiB', PUBSUB_SUB: ' 5  [::1]:6 ', PUBSUB_FLUSH: ''
  })
  t.match(config, { maxLine: 3, maxLag: 2 ** 21, flush: 'each', splitter: join(folder, 'mine.js') })
  t.same([...config.pub, ...config.sub].map(({ port }) => port), [1, 2, 5, 6])
})

t.test('values are read as people type them', async (t) => {
  const readings = {
    '--max-lag 64mb': { maxLag: 64e6 },
    '--max-lag=1.5GIB': { maxLag: 1.5 * 2 ** 30 },
    '--stall-timeout 0': { stallTimeout: 0 },
    '--stall-timeout 2M': { stallTimeout: 120_000 },
    '--slow-subscriber SKIP --log-level Warn': { slowSubscriber: 'skip', logLevel: 'warn' },
    '--splitter 2': { splitter: 'no-empty-send' },
    '--delimiter CRLF': { delimiter: 0x0a },
    '--delimiter \\r': { delimiter: 0x0d },
    '--delimiter \\0': { delimiter: 0 },
    '--pub - --host ::1 --sub 1': { pub: [{ scheme: 'stdio' }], sub: [{ host: '::1' }] },
    '--pub -?framing=nmea --sub -?match=a': { pub: [{ scheme: 'stdio', framing: 'nmea' }], sub: [{ scheme: 'stdio', match: ['a'] }] },
    '--http 1 --http-sub --no-http-pub': { httpSub: true, httpPub: false },
    '--http 1 --http-sub=false --http-pub true': { httpSub: false, httpPub: true },
    '--http 1 --http-origin HTTPS://Example.com/': { httpOrigin: ['https://example.com'] },
    '--sub tcp://:1?match=a+b#c%26&Slow-Subscriber=skip': { sub: [{ match: ['a+b#c&'], slowSubscriber: 'skip' }] }
  }
  for (const [line, expected] of Object.entries(readings)) t.has(await configure(line), expected, line)
})

t.test('other software\'s PUBSUB_ variables are ignored', async (t) => {
  const env = { PUBSUB_EMULATOR_HOST: 'localhost:8085', PUBSUB_SERVICE_HOST: '10.0.0.1', PUBSUB_PORT: 'tcp://10.0.0.1:7000' }
  t.same(await configure('', env), await configure(''))
})

t.test('wrong usage is refused, with the cause', async (t) => {
  const refusals = {
    '--max-lagg 1': /Unknown argument: max-lagg/,
    '--pub 1 2': /"2" belongs to no option/,
    '--pub': /Not enough arguments following: pub/,
    '--pub=': /--pub: needs a value|Not enough arguments/,
    '--no-pub': /--pub: needs text or a number/,
    '--pub 70000': /--pub: port 70000 is over 65535/,
    '--pub localhost': /"localhost" is not an address/,
    '--pub ws://a:1': /cannot use ws/,
    '--pub 7001': /--sub tcp:\/\/127.0.0.1:7001 and --pub tcp:\/\/127.0.0.1:7001 name the same place/,
    '--host a/b': /not a host name/,
    '--stall-timeout 10': /--stall-timeout: "10" needs a unit/,
    '--handshake-timeout 0': /must be more than 0/,
    '--max-line 12xb': /not a size/,
    '--max-line 0': /1 byte or more/,
    '--max-line 1GiB': /over the limit of 256MiB/,
    '--max-line 32MiB': /--max-lag 64MiB must be at least four times --max-line 32MiB/,
    '--flush never': /"never" is not one of turn, each/,
    '--delimiter ;': /not one of lf, cr, nul/,
    '--replay 1.5': /not a whole number/,
    '--http 1 --http-sub=maybe': /neither true nor false/,
    '--http 1 --http 2': /--http is given more than once.*; keep one/,
    '--http-sub': /--http-sub needs --http/,
    '--http 1?match=a': /nothing without --http-sub/,
    '--http 1 --http-origin example.com': /not an origin/,
    '--cluster a --cluster-subject a.*': /not a subject/,
    '--cluster-subject a': /needs --cluster/,
    '--sub 1?slow=skip': /unknown setting \?slow; this address takes slow-subscriber/,
    '--pub 1?slow-subscriber=skip': /\?slow-subscriber means nothing here/,
    '--sub 1?heartbeat=1s&heartbeat=2s': /given twice/,
    '--sub 1?slow-subscriber=sometimes': /\?slow-subscriber: "sometimes" is not one of/,
    '--splitter raw --replay 1': /--replay needs whole lines/,
    '--splitter raw --sub 1?match=a': /a filter needs whole lines/,
    '--splitter raw --sub 1?heartbeat=1s': /heartbeat needs whole lines/,
    '--splitter raw --to udp://a:1': /udp:\/\/ needs whole lines/,
    '--splitter raw --http 1 --http-sub': /--http-sub needs whole lines/,
    '--splitter raw --cluster a': /--cluster needs whole lines/
  }
  for (const [line, message] of Object.entries(refusals)) await t.rejects(configure(line), { code: 'ERR_PUBSUB_USAGE', message }, line)
  await t.rejects(configure('', { PUBSUB_MAX_LAG: 'much' }), { message: /^PUBSUB_MAX_LAG: / })
})

t.test('the help fits a screen, and the full help lists every option', async (t) => {
  t.ok((await parseArguments(['--help'])).output.split('\n').length <= 50)
  const { output } = await parseArguments(['--help-all'])
  t.same([...OPTIONS.keys()].filter((name) => !output.includes(`\n  --${flagOf(name)} `)), [])
  t.ok(output.split('\n').every((line) => line.length <= 100))
})
