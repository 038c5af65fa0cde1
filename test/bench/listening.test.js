import { startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'

t.test('the listening line names the modes that the experiment compares, without a query', async t => {
  const modesOf = async options => (await startServer(t, options)).logs.find(({ msg }) => msg === 'listening')
  t.has(await modesOf({ splitter: '1', flush: 'each', io: 'streams' }), { splitter: 'naive', flush: 'each', io: 'streams' })
  t.match(await modesOf({ splitter: `${import.meta.dirname}/../fixtures/traces.js?prefix=s3cret` }), { splitter: /traces\.js$/, flush: 'turn' })
})
