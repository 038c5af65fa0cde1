import { until } from '../helpers/clients.js'
import { HOUR, skipTime } from '../helpers/clock.js'
import { droppedBytes } from '../helpers/far-ends.js'
import { eventsOf, startHttp } from '../http/helpers.js'
import t from '../helpers/tap.js'

const AGING = '0?max-age=1h'

/** Each joins, and gives a function for the text that it has had. */
const CLIENTS = {
  async 'a TCP subscriber' ({ subscribe }) {
    const reader = await subscribe()
    return () => reader.text
  },
  async 'a client of /sub' ({ read }) {
    const reader = await read('/sub')
    return () => reader.text
  },
  async 'a client of /events' ({ read }) {
    const reader = await read('/events')
    return () => eventsOf(reader.text).filter(({ data }) => data).map(({ data }) => `${data}\n`).join('')
  },
  async 'a WebSocket' ({ webSocket }) {
    const client = await webSocket('/sub')
    return () => client.messages.join('')
  }
}

async function publishAndAge ({ publish, stats }) {
  await publish('one\ntwo\n')
  await until(() => stats().bytesPublished === 8)
  skipTime(2 * HOUR)
}

for (const [name, join] of Object.entries(CLIENTS)) {
  t.test(`lines that aged in the replay with nobody there are counted once, when ${name} joins past them`, async (t) => {
    const started = await startHttp(t, { replay: 10, sub: AGING, http: AGING })
    await publishAndAge(started)
    const texts = [await join(started), await join(started)]
    await started.publish('fresh\n')
    await until(() => texts.every((text) => text().endsWith('fresh\n')))
    await started.server.close()

    t.same(texts.map((text) => text()), ['fresh\n', 'fresh\n'])
    t.same(droppedBytes(started.stats()), { 'no-subscriber': 8 })
  })
}

t.test('aged lines that a subscriber has had are not counted', async (t) => {
  const started = await startHttp(t, { replay: 10, sub: AGING })
  const early = await started.subscribe()
  await publishAndAge(started)
  const late = await started.subscribe()
  await started.server.close()

  t.same([String(await early.closed), String(await late.closed)], ['one\ntwo\n', ''])
  t.same(droppedBytes(started.stats()), {})
})
