import { connect, until } from '../helpers/clients.js'
import { startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'

for (const query of ['', '?framing=nmea', '?framing=syslog', '?delimiter=nul', '?template=<{line}>']) {
  t.test(`all of a line that is too long counts for its address, however many chunks it has: ${query || 'plain'}`, async (t) => {
    const { pub, feed, stats } = await startServer(t, { pub: `0${query}`, maxLine: 100 })
    const socket = await connect(t, pub[0])
    for (let chunks = 0; chunks < 4; chunks++) await feed(socket, 'x'.repeat(5000))
    socket.end()
    await until(() => stats().publishers === 0)
    t.equal(stats().drops['line-too-long'].bytes, 20_000)
    t.equal(stats().endpoints.find(({ flag }) => flag === 'pub').bytesDropped, 20_000)
  })
}
