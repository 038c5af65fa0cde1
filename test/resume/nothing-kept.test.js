import { startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'

for (const [keeping, options] of Object.entries({ nothing: {}, 'a replay': { replay: 1 }, 'lines for ?resume': { http: '0?resume' } })) {
  t.test(`asking for the past is refused only if nothing is kept, on a server that keeps ${keeping}`, async (t) => {
    const { server, http } = await startServer(t, { http: 0, httpSub: true, ...options })
    for (const from of ['now', 'oldest', '10m']) {
      const isRefused = keeping === 'nothing' && from !== 'now'
      for (const route of ['sub', 'events']) {
        const response = await fetch(`${http}/${route}?from=${from}`)
        await response.body.cancel()
        t.equal(response.status, isRefused ? 400 : 200, `/${route}?from=${from}`)
      }
      if (isRefused) t.throws(() => server.subscribe({ from }), { code: 'ERR_PUBSUB_USAGE' })
      else await t.resolves(server.subscribe({ from }).return())
    }
  })
}
