// Most tests wait on this helper, so a race in it would make any of them hang.
import { once } from 'node:events'
import { PassThrough } from 'node:stream'
import { Reader } from './helpers/clients.js'
import t from './helpers/tap.js'

t.test('a Reader gives all the bytes when its stream closes', async (t) => {
  t.equal(String(await new Reader(new PassThrough().end('line\n')).closed), 'line\n')
})

t.test('a Reader does not wait for a stream that was cut off before anyone read it', async (t) => {
  const stream = new PassThrough()
  await once(stream.destroy(), 'close')
  t.equal((await new Reader(stream).closed).length, 0)
})
