import { deflateSync, gzipSync } from 'node:zlib'
import { connect, numberedLines, until, write } from '../helpers/clients.js'
import { head, startHttp } from './helpers.js'
import t from '../helpers/tap.js'

const LINES = numberedLines(5000)
const post = (server, coding, body) => fetch(`${server.http}/pub`, { method: 'POST', headers: { 'content-encoding': coding }, body })

t.test('a compressed body is published as its lines', async (t) => {
  const server = await startHttp(t)
  const subscriber = await server.subscribe()
  const members = Buffer.concat([gzipSync(LINES), gzipSync('end')])
  for (const [coding, body] of [['deflate', deflateSync(LINES)], ['identity', LINES], ['GZIP', members]]) t.equal((await post(server, coding, body)).status, 204)
  t.ok(await subscriber.upTo('end\n') === `${LINES}${LINES}${LINES}end\n`)
})

t.test('another coding gets a 415, and publishes nothing', async (t) => {
  const server = await startHttp(t)
  for (const coding of ['br', 'gzip, gzip']) {
    const { status, headers } = await post(server, coding, 'a\n')
    t.strictSame([status, headers.get('accept-encoding')], [415, 'gzip, deflate'])
  }
  t.equal(server.stats().bytesIn, 0)
})

for (const [name, coding, body] of [
  ['cut short', 'gzip', gzipSync('whole\ntorn line\n', { level: 0 }).subarray(0, -12)],
  ['followed by other bytes', 'deflate', Buffer.concat([deflateSync('whole\ntorn'), Buffer.from('more')])]
]) {
  t.test(`a stream that is ${name} gets a 400, and publishes no torn line`, async (t) => {
    const server = await startHttp(t)
    const subscriber = await server.subscribe()
    t.equal((await post(server, coding, body)).status, 400)
    await server.publish('end\n')
    t.equal(await subscriber.upTo('end\n'), 'whole\nend\n')
    t.equal(server.stats().drops['unfinished-line'].count, 1)
  })
}

t.test('a body that expands a thousandfold is decoded only as there is room, also once its client has left', async (t) => {
  const server = await startHttp(t, { minSubscribers: 1 })
  const lines = Buffer.alloc(20_000_000, `${'a'.repeat(99)}\n`)
  const body = gzipSync(lines)
  const socket = await connect(t, server.http.replace('http', 'tcp'))
  await write(socket, Buffer.concat([Buffer.from(head('POST /pub', { 'content-encoding': 'gzip', 'content-length': body.length })), body]))
  await until(() => server.stats().pausedPublishers === 1)
  t.ok(server.stats().bytesIn < 200_000)
  socket.destroy()
  const subscriber = await server.subscribe()
  t.ok((await subscriber.take(lines.length)).equals(lines))
  await until(() => server.closes().ended === 1)
})
