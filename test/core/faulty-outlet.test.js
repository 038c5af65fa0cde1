import { addPublisher, addReader, createHub, policyOf } from '../helpers/hub.js'
import t from '../helpers/tap.js'

const fail = () => { throw new Error('broken') }

for (const flush of ['turn', 'each']) {
  for (const method of ['write', 'take']) {
    t.test(`a subscriber whose ${method} throws in an early flush costs only itself, under --flush ${flush}`, async (t) => {
      const hub = createHub({ flush, maxLine: 100, maxLag: 1600 })
      hub.view({ policy: policyOf('wait') }).join('faulty').attach({ write: fail, close () {} }, method === 'take' ? fail : undefined)
      const healthy = addReader(hub)
      const lines = 'line\n'.repeat(20)
      addPublisher(hub).write(Buffer.from(lines))
      t.equal(healthy.writes.map(({ lines }) => lines).join(''), lines)
      t.match(hub.stats(), { publishers: 1, subscribers: 1, closes: { 'write-error': 1, 'splitter-error': 0 }, drops: { undelivered: { bytes: 100 } } })
    })
  }
}
