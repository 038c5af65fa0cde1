import t from 'tap'
import { createServer } from '../../lib/index.js'
import { until } from '../helpers/clients.js'
import { liveMemory } from '../helpers/memory.js'

t.test('calls that nobody awaits reject once they hold maxLag, and the others arrive in order', async (t) => {
  const server = createServer({ maxLag: '1MiB', maxLine: '8KiB' })
  t.teardown(() => server.close())
  const subscription = server.subscribe()
  const [accepted, failures] = [[], new Set()]
  const COUNT = 10_000
  const before = await liveMemory()
  let settled = 0
  for (let number = 0; number < COUNT; number++) {
    server.publish(String(number).padEnd(4000))
      .then(() => accepted.push(number), ({ code, message }) => failures.add(`${code} ${message}`))
      .then(() => settled++)
  }
  const growth = await liveMemory() - before
  t.ok(growth < 10e6, `40 MB of calls hold ${growth} bytes`)
  t.match([...failures].join('\n'), /^ERR_PUBSUB_FULL .*maxLag 1MiB; await each call.*$/)

  const received = []
  const reading = (async () => { for await (const line of subscription) received.push(parseInt(line)) })()
  await until(() => settled === COUNT)
  await server.publish(String(COUNT))
  await server.close()
  await reading
  t.ok(accepted.length > 200, 'it is not refused early')
  t.strictSame(received, [...accepted, COUNT])
})
