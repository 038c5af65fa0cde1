import { resolveConfig } from '../../lib/options/resolve.js'
import { startInProcess } from '../helpers/reloadable.js'
import { startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'

const resolving = (values) => () => resolveConfig([{ values, label: String }])

t.test('a lock that no listener would use is refused', async (t) => {
  const [range, file] = ['10.0.0.0/8', 'tokens']
  const unused = [
    { from: 1, pubTokenFile: file }, { from: 1, pubAllow: range }, { pub: '-', pubTokenFile: file }, { pub: 'unix:/pub', pubAllow: range },
    { to: 1, subTokenFile: file }, { to: 1, subAllow: range }, { sub: 'unix:/sub', subAllow: range }, { from: 1, http: 2, pubAllow: range }
  ]
  for (const values of unused) t.throws(resolving(values), /guards nothing/, JSON.stringify(values))
  const used = [{ pubAllow: range }, { pub: 'unix:/pub', pubTokenFile: file }, { to: 1, http: 2, subAllow: range }, { from: 1, http: 2, httpPub: true, pubAllow: range }]
  for (const values of used) t.doesNotThrow(resolving(values), JSON.stringify(values))
})

for (const [delimiter, ending] of [['cr', '\r'], ['cr', '\r\n'], ['cr', '\n'], ['nul', '\0']]) {
  t.test(`under ?delimiter=${delimiter}, a token's line may end in ${JSON.stringify(ending)}`, async (t) => {
    const { publish, subscribe } = await startServer(t, { pub: `0?token&delimiter=${delimiter}`, authorize: ({ role, token }) => role === 'subscriber' || token === 'secret' })
    const subscriber = await subscribe()
    await publish(`secret${ending}hello${delimiter === 'cr' ? '\r' : '\0'}`)
    t.equal(await subscriber.upTo('\n'), 'hello\n')
  })
}

t.test('a reload can give a level to a server that had none', async (t) => {
  const { logs, publish, reload } = await startInProcess(t)
  await reload({ logLevel: 'info' })
  await publish('line\n')
  t.strictSame(logs.filter(({ level }) => level < 30), [])
})
