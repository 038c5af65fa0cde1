// A client that has left must leave nothing behind, or else still count as a connection.
import { once } from 'node:events'
import { get } from 'node:http'
import { View } from '../../lib/core/view.js'
import { connect, until } from '../helpers/clients.js'
import { frame, head, startHttp, WEBSOCKET_HEADERS } from './helpers.js'
import t from '../helpers/tap.js'

const CLOSE_FRAME = frame('', { opcode: 8 })

const LEAVERS = {
  'a complete upload': async (server) => (await server.raw(head('POST /pub', { 'Content-Length': 5 }))).socket.end('line\n'),
  'a WebSocket that says goodbye': async (server) => (await server.rawWebSocket('/pub')).socket.end(Buffer.concat([frame('line'), CLOSE_FRAME])),
  async 'a TCP client that resets' (server, t) {
    const socket = await connect(t, server.pub[0])
    await server.feed(socket, 'line\n')
    return socket.resetAndDestroy()
  }
}

for (const [name, leave] of Object.entries(LEAVERS)) {
  t.test(`${name} counts for --max-connections until its lines find room`, async (t) => {
    const server = await startHttp(t, { minSubscribers: 1, maxConnections: 1 })
    await once(await leave(server, t), 'close')
    await until(() => server.stats().pausedPublishers === 1)
    const isServed = () => new Promise((resolve) => {
      get(`${server.http}/tail`, { agent: false }, (response) => resolve(response.destroy().statusCode === 200)).on('error', () => resolve(false))
    })
    for (let attempt = 0; attempt < 5; attempt++) t.notOk(await isServed())

    t.equal(String((await server.server.subscribe().next()).value), 'line')
    t.ok(await until(isServed))
  })
}

t.test('a WebSocket subscriber that has said goodbye is gone, though its socket stays open', async (t) => {
  const server = await startHttp(t)
  const socket = await connect(t, server.http.replace('http', 'tcp'), { allowHalfOpen: true })
  socket.write(head('GET /sub', WEBSOCKET_HEADERS))
  await once(socket, 'data')
  socket.write(CLOSE_FRAME)
  await server.closedFor('ended')
  await server.publish('unheard\n')
  await until(() => server.drops()['no-subscriber'])
  t.equal(server.stats().bytesOut, 0)
})

t.test('a viewer of /tail is forgotten, even if its answer was queued behind one of Node\'s own', async (t) => {
  const watchers = new Set()
  const { watch } = View.prototype
  t.capture(View.prototype, 'watch', function (watcher) {
    const stop = watch.call(this, watcher)
    watchers.add(watcher)
    return () => watchers.delete(watcher) && stop()
  })
  const server = await startHttp(t)
  const client = await server.raw(`GET / HTTP/1.1\r\n\r\n${head('GET /tail')}`)
  await client.closed
  t.ok(await until(() => watchers.size === 0))
})
