import { startFarEnd } from '../helpers/far-ends.js'
import { startServer } from '../helpers/server.js'
import { newStore } from '../store/helpers.js'
import t from '../helpers/tap.js'

t.test('a closed server leaves no repeating timer, which would keep its feed in memory', async (t) => {
  const sink = await startFarEnd(t)
  const started = t.capture(globalThis, 'setInterval', setInterval)
  const cleared = t.capture(globalThis, 'clearInterval', clearInterval)
  const aged = 'max-age=1m&heartbeat=1m'
  const { server } = await startServer(t, { pub: [0, 'udp://:0'], sub: [`0?${aged}`, `0?resume&${aged}`], http: `0?${aged}`, httpSub: true, to: `${sink.url}?${aged}`, store: newStore(t) })
  await sink.read()
  await server.close()
  const gone = new Set(cleared().map(({ args }) => args[0]))
  t.strictSame(started().filter(({ returned }) => !gone.has(returned)).map(({ args }) => String(args[0])), [])
})
