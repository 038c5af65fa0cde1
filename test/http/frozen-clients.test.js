// Encoding can make a line several times longer. A frozen client must not make the server keep all of that.
import { setImmediate as nextTurn } from 'node:timers/promises'
import { setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'
import t from 'tap'
import { Reader, until } from '../helpers/clients.js'
import { eventsOf, startHttp } from './helpers.js'

setFlagsFromString('--expose-gc')
const collectGarbage = runInNewContext('gc')

const MIB = 2 ** 20
const CLIENTS = 6
// Once encoded, more than the kernel buffers between two sockets.
const LINES_EACH = 3

async function memoryInUse () {
  // A buffer's memory is given back some time after its collection.
  for (let round = 0; round < 3; round++) {
    collectGarbage()
    await nextTurn()
  }
  const { heapUsed, external } = process.memoryUsage()
  return heapUsed + external
}

/** Freezes clients, each at a place of its own so that they share nothing. Gives the last, and what each costs. */
async function freezeClients ({ server, stats }, line, open) {
  const before = await memoryInUse()
  let last
  for (let count = 0; count < CLIENTS; count++) {
    last = await open()
    for (let sent = 0; sent < LINES_EACH; sent++) await server.publish(line)
    await until(() => stats().bytesPublished === (count + 1) * LINES_EACH * line.length)
  }
  // Encoding takes turns, and is over when a number of them have passed with nothing sent.
  let [bytesOut, polls] = [0, 0]
  await until(() => {
    polls = stats().bytesOut === bytesOut ? polls + 1 : 0
    bytesOut = stats().bytesOut
    return polls >= 25
  })
  return { last, each: (await memoryInUse() - before - stats().backlogBytes) / CLIENTS / MIB }
}

const lineOf = (byte) => Buffer.alloc(MIB, byte).fill('x\n', MIB - 2)

const EVENT_LINES = {
  CRs: [lineOf('\r'), `${'\n'.repeat(MIB - 2)}x`],
  'invalid UTF-8': [lineOf(0xff), `${'\uFFFD'.repeat(MIB - 2)}x`]
}

// The line itself is in the backlog, which is not counted here. That leaves room for the clients' own buffers.
for (const [name, [line, data]] of Object.entries(EVENT_LINES)) {
  t.test(`a client of /events that is frozen in a line of ${name} costs at most 2 MiB more, and gets it whole later`, async (t) => {
    const started = await startHttp(t, { slowSubscriber: 'skip' })
    const { last, each } = await freezeClients(started, line, () => started.open('/events'))
    t.ok(each <= 2, `${each.toFixed(1)} MiB each`)

    const reader = new Reader(last)
    await started.server.publish('end')
    const events = eventsOf(await reader.upTo('data: end\n\n')).filter((event) => 'data' in event).slice(0, -1)
    t.same(events.map((event) => event.data === data), Array(LINES_EACH).fill(true))
  })
}

t.test('a text WebSocket that is frozen in a line of invalid UTF-8 costs at most 1 MiB and a line, and gets it whole later', async (t) => {
  const started = await startHttp(t, { slowSubscriber: 'skip' })
  const { last, each } = await freezeClients(started, lineOf(0xff), async () => {
    const client = await started.webSocket('/sub')
    client.pause()
    return client
  })
  t.ok(each <= 2, `${each.toFixed(1)} MiB each`)

  last.resume()
  await started.server.publish('end')
  await until(() => last.messages.at(-1)?.endsWith('end\n'))
  t.ok(last.messages.every((message) => message.endsWith('\n')), 'a message holds whole lines')
  t.ok(last.messages.join('') === `${`${'\uFFFD'.repeat(MIB - 2)}x\n`.repeat(LINES_EACH)}end\n`)
})
