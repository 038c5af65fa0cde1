// A loop over a subscription that awaits `publish` for each line, while publishers wait for that loop.
import { finished } from 'node:stream/promises'
import { numberedLines, until } from '../helpers/clients.js'
import { cutEvery } from '../helpers/blocks.js'
import { droppedBytes } from '../helpers/far-ends.js'
import { startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'

const LINE = 4000
const ANSWER = `answer ${'.'.repeat(LINE - 8)}\n`

const BURSTS = {
  TCP: ({ publish }, lines) => publish(lines),
  'writable()': ({ server }, lines) => finished(server.writable().end(lines)),
  'one call of publish()': ({ server }, lines) => server.publish(lines),
  async 'a loop of publish()' ({ server }, lines) {
    for (const line of cutEvery(lines, LINE)) await server.publish(line)
  }
}

const LIMITS = {
  'the default maxLag': { count: 5000, maxLag: 64 * 2 ** 20 },
  'a small maxLag': { count: 1000, maxLag: 256 * 1024, maxLine: 2 * LINE }
}

for (const [source, send] of Object.entries(BURSTS)) {
  for (const [name, { count, ...limits }] of Object.entries(LIMITS)) {
    t.test(`it answers every line of a burst from ${source}, within ${name}`, async (t) => {
      const running = await startServer(t, limits)
      const { server, stats } = running
      const numbers = []
      let mostKept = 0
      let hasLeft = false
      const answering = (async () => {
        for await (const line of server.subscribe({ match: '^\\d' })) {
          await server.publish(ANSWER)
          if (numbers.length % 16 === 0) mostKept = Math.max(mostKept, stats().backlogBytes)
          if (numbers.push(parseInt(line.subarray(0, 10))) === count) break
        }
      })().finally(() => { hasLeft = true })
      await Promise.all([send(running, numberedLines(count, LINE)), answering, until(() => hasLeft, 'the last answer')])
      t.strictSame(numbers, [...Array(count).keys()])
      await until(() => stats().bytesPublished === 2 * count * LINE, 'every answer to enter the feed')
      if (count * LINE > limits.maxLag) t.ok(mostKept < 2 * limits.maxLag, `the feed kept ${mostKept} bytes at most`)
      // The loop leaves before its filter has seen the last answers, or before they come.
      t.strictSame(Object.keys(droppedBytes(stats())).filter((reason) => reason !== 'no-subscriber' && reason !== 'undelivered'), [])
    })
  }
}
