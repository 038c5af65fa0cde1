import { cutAt } from '../helpers/blocks.js'
import { closed, connect, write } from '../helpers/clients.js'
import { FEEDS, recordedFeeds, seeded } from '../helpers/feeds.js'
import { startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'

const times = (count, make) => Promise.all(Array.from({ length: count }, (_, index) => make(index)))
const linesOf = (bytes) => bytes.toString('latin1').match(/[^\n]*\n/g)

/** The text of each of 100 publishers, from lines that begin with its number. */
function sharesOf (lines) {
  const shares = Array(100).fill('')
  for (const line of lines) shares[parseInt(line)] += line
  return shares
}

async function startWithSubscribers (t, count, options) {
  const running = await startServer(t, options)
  const subscribers = []
  while (subscribers.length < count) subscribers.push(await running.subscribe())
  return { ...running, subscribers }
}

for (const splitter of ['naive', 'no-empty-send', 'optimized', 'split2']) {
  for (const [name, feed] of Object.entries({ ...FEEDS, ...recordedFeeds() })) {
    t.test(`${name} reaches 20 subscribers byte for byte under ${splitter}`, async (t) => {
      const { publish, subscribers } = await startWithSubscribers(t, 20, { splitter })
      await publish(feed)
      const received = await Promise.all(subscribers.map((subscriber) => subscriber.take(feed.length)))
      t.ok(received.every((bytes) => bytes.equals(feed)))
    })

    t.test(`${name}, torn by 100 publishers, arrives whole and in one order under ${splitter}`, async (t) => {
      const { pub, subscribers } = await startWithSubscribers(t, 3, { splitter })
      const random = seeded(7)
      // Feeds repeat themselves, so each line is marked with its publisher.
      const lines = linesOf(feed).map((line, index) => `${index % 100} ${line}`)
      const shares = sharesOf(lines)

      await times(100, async (id) => {
        const publisher = await connect(t, pub[0])
        for (const block of cutAt(Buffer.from(shares[id], 'latin1'), Array.from({ length: 12 }, () => random(1e6)))) {
          await write(publisher, block)
          await new Promise(setImmediate)
        }
        await closed(publisher.resume().end())
      })

      const length = lines.join('').length
      const [first, ...others] = await Promise.all(subscribers.map((subscriber) => subscriber.take(length)))
      const received = linesOf(first)
      t.equal(received.length, lines.length)
      t.same(sharesOf(received).flatMap((share, id) => share === shares[id] ? [] : id), [], 'each publisher\'s lines are its own, in order')
      t.ok(others.every((bytes) => bytes.equals(first)))
    })
  }
}
