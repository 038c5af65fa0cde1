import { writeFileSync } from 'node:fs'
import { runInNewContext } from 'node:vm'
import { readConfigFile } from '../../lib/cli/sources.js'
import { decodeMessage } from '../../lib/cluster/message.js'
import { resolveConfig } from '../../lib/options/resolve.js'
import { Tokens } from '../../lib/security/tokens.js'
import { HTTP, RESUME, watchFirstLine } from '../../lib/transports/socket/wrong-protocol.js'
import { makeFile } from '../security/helpers.js'
import t from '../helpers/tap.js'

// At this length linear work takes milliseconds and quadratic work minutes, so the limit judges no machine's speed.
const LENGTH = 400_000
const LIMIT = 15_000
const RUNS = ['a', 'A', '1', '.', ' ', ':', '@', '%41', '\\"', 'a:', '{']

const path = makeFile(t, '')
const option = (name, prefix = '') => (text) => resolveConfig([{ values: { [name]: prefix + text }, label: String }])
const file = (read, wrap = String) => (text) => {
  writeFileSync(path, wrap(text))
  read(path, 'the file')
}

const PARSERS = {
  'an address': option('from'),
  'a query': option('from', 'host:1?'),
  'a setting': option('sub', '1?slow-subscriber=x'),
  'a size': option('maxLag', '1'),
  'a duration': option('stallTimeout', '1'),
  'a range': option('subAllow', '1'),
  'a NATS URL': option('cluster', 'nats://'),
  'a config file': file(readConfigFile, (text) => `{"pub": "${text}"}`),
  'a token file': file((...args) => new Tokens(...args), (text) => `x${text}`),
  'a request line': (text) => ['', 'GET ', 'GET /', 'pubsub-resume/1 from '].map((start) => watchFirstLine([HTTP, RESUME], 0x0a)(Buffer.from(`${start}${text}\n`))),
  'a cluster message': (text) => decodeMessage(Buffer.from(`pubsub/1 ${text}`))
}

for (const [name, parse] of Object.entries(PARSERS)) {
  t.test(`${name} takes time linear in its length`, async (t) => {
    for (const run of RUNS) {
      const parseOrRefuse = () => {
        try {
          parse(`${run.repeat(LENGTH / run.length)}!`)
        } catch (error) {
          if (error.name !== 'PubsubError') throw error
        }
      }
      // Only a script's timeout can interrupt a regular expression.
      t.doesNotThrow(() => runInNewContext('parseOrRefuse()', { parseOrRefuse }, { timeout: LIMIT }), `a run of ${run}`)
    }
  })
}
