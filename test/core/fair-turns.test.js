// The clock stands still, and each test says which steps take time. So nothing depends on the speed of the machine.
import { once } from 'node:events'
import { TURN, Turns } from '../../lib/core/turns.js'
import { Pipeline } from '../../lib/pipeline/pipeline.js'
import { connect, numberedLines, until } from '../helpers/clients.js'
import { stopClock } from '../helpers/clock.js'
import { startFarEnd } from '../helpers/far-ends.js'
import { startHttp } from '../http/helpers.js'
import { openSources } from '../pipeline/framings/helpers.js'
import t from '../helpers/tap.js'

const SECOND = 1000
const FILTER = '?match=needle'
const MATCHING = 'needle\n'
// Many steps of a filter.
const HAY = numberedLines(4000)

/** Each time-sliced step takes as many milliseconds as `costOf` gives for its worker. */
function setCosts (t, costOf) {
  const clock = stopClock(t)
  const { charge } = Turns.prototype
  Turns.prototype.charge = function (worker, since) { charge.call(this, worker, since - costOf(worker)) }
  t.teardown(() => { Turns.prototype.charge = charge })
  return clock
}

/** Makes some work so slow that it rests after one step. The function that it gives ends the rest, and the slowness. */
function slowDown (t, isSlow) {
  let cost = SECOND
  const clock = setCosts(t, (worker) => isSlow(worker) ? cost : 0)
  return () => {
    cost = 0
    return clock.pass(SECOND)
  }
}

const health = async ({ ask }) => (await ask('/healthz')).text
const textOfWebSocket = ({ messages }) => () => messages.join('')
const textOf = (reader) => () => reader.text

const CATCHING_UP = {
  '/events': { open: ({ read }) => read('/events').then(textOf), byte: 0x79 },
  'a text WebSocket, with invalid UTF-8': { open: ({ webSocket }) => webSocket('/sub').then(textOfWebSocket), byte: 0xff }
}

for (const [name, { open, byte }] of Object.entries(CATCHING_UP)) {
  t.test(`others are served while a long replay is encoded for ${name}`, async (t) => {
    const running = await startHttp(t, { replay: 20_000, maxLag: '2MiB', maxLine: '1KiB' })
    const plain = await running.subscribe()
    const history = Buffer.alloc(1_000_000, Buffer.alloc(100, byte).fill('\n', 99))
    await running.publish(history)
    await plain.take(history.length)

    // A line is published during the first step, and every step takes a whole turn.
    let steps = 0
    setCosts(t, () => {
      if (steps++ === 0) process.nextTick(() => running.server.publish('news'))
      return TURN
    })
    const stepsBeforeNews = once(plain.socket, 'data').then(() => steps)
    const received = await open(running)
    await until(() => received().includes('news\n'))

    t.equal(received().match(/.{99}\n/g).length, 10_000, 'it gets the whole replay')
    t.ok(await stepsBeforeNews <= steps / 2, `the line went out after ${await stepsBeforeNews} of ${steps} steps`)
  })
}

const FILTERED = {
  async 'a TCP subscriber' (t) {
    const running = await startHttp(t, { sub: [0, `0${FILTER}`] })
    return [running, textOf(await running.subscribe(running.sub[1]))]
  },
  async 'a sink' (t) {
    const sink = await startFarEnd(t)
    const running = await startHttp(t, { to: sink.url + FILTER })
    await until(() => running.stats().links[0].connected)
    return [running, textOf(await sink.read())]
  },
  async 'a WebSocket' (t) {
    const running = await startHttp(t, { http: `0${FILTER}` })
    return [running, textOfWebSocket(await running.webSocket('/sub'))]
  }
}

const FILTERINGS = [...Object.keys(FILTERED).map((name) => [name, 'lines', HAY]), ['a TCP subscriber', 'empty lines', Buffer.alloc(HAY.length, '\n')]]

for (const [name, kind, lines] of FILTERINGS) {
  t.test(`others are served while ${kind} are filtered for ${name}`, async (t) => {
    const [running, filtered] = await FILTERED[name](t)
    const plain = await running.subscribe()
    const speedUp = slowDown(t, ({ work }) => work === 'server')
    const sent = Buffer.concat([lines, Buffer.from(MATCHING)])
    await running.publish(sent)

    t.ok((await plain.take(sent.length)).equals(sent))
    t.equal(await health(running), 'ok\n')
    t.equal(running.stats().bytesOut, sent.length, 'the filter has yet to reach the last line')
    await speedUp()
    t.equal(await until(filtered), MATCHING)
  })
}

for (const [policy, outcome] of [['disconnect', { cuts: 1, hasSkipped: false }], ['skip', { cuts: 0, hasSkipped: true }], ['wait', { cuts: 0, hasSkipped: false }]]) {
  t.test(`a filter that cannot keep up lags alone, under the policy of its address: ${policy}`, async (t) => {
    const running = await startHttp(t, { maxLine: '4KiB', maxLag: '128KiB', sub: [0, `0${FILTER}&slow-subscriber=${policy}`] })
    const [plain, filtered] = [await running.subscribe(), await running.subscribe(running.sub[1])]
    const speedUp = slowDown(t, ({ work }) => work === 'server')
    const sent = Buffer.concat([HAY, Buffer.from(MATCHING)])
    const published = running.publish(sent)
    if (policy === 'wait') await running.heldUp().then(speedUp)
    await published

    t.ok((await plain.take(sent.length)).equals(sent), 'the plain subscriber gets everything')
    const { closes, drops } = running.stats()
    t.same({ cuts: closes['max-lag'], hasSkipped: drops.skipped.bytes > 0 }, outcome)
    if (policy === 'wait') t.equal(await filtered.upTo(MATCHING), MATCHING)
  })
}

t.test('a client whose own filter is costly lags alone, and other HTTP clients get the whole feed', async (t) => {
  const running = await startHttp(t)
  const [costly, early] = [await running.read(`/sub${FILTER}`), await running.read('/events')]
  const speedUp = slowDown(t, ({ work }) => work === 'client')
  await running.publish(Buffer.concat([HAY, Buffer.from(MATCHING)]))
  const late = await running.read('/events')
  await running.publish('last\n')

  for (const plain of [early, late]) await plain.upTo('data: last\n\n')
  t.equal(early.text.match(/^data: /gm).length, 4002)
  t.equal(costly.text, '', 'the filter has yet to reach its line')
  await speedUp()
  t.equal(await costly.upTo('\n'), MATCHING)
})

t.test('a line does not wait for a crowd that asked for /stats before it came', async (t) => {
  const running = await startHttp(t)
  const subscriber = await running.subscribe()
  const publisher = await connect(t, running.pub[0])
  const crowd = await Promise.all(Array.from({ length: 30 }, () => running.raw('')))
  await running.report()
  const speedUp = slowDown(t, ({ work }) => typeof work === 'function')

  // The server finds them all at once. Each asks for a report of its own, which says whether the line had gone out.
  for (const [index, { socket }] of crowd.entries()) socket.write(`GET /stats?limit=${index + 1} HTTP/1.0\r\nHost: localhost\r\n\r\n`)
  publisher.write('line\n')
  await subscriber.upTo('line\n')
  await speedUp()
  const answers = await Promise.all(crowd.map(({ closed }) => closed))
  const ahead = answers.filter((answer) => JSON.parse(String(answer).split('\r\n\r\n')[1]).bytesOut === 0).length
  t.ok(ahead <= 1, `${ahead} reports went ahead of it`)
})

// With no sockets, since the kernel decides how much of a flood one turn reads.
t.test('a line does not wait for a flood of UTF-16 that came before it to an NMEA port', async (t) => {
  const { join, text } = await openSources(['', 'framing=nmea'], { isPaced: true })
  const [publisher, flooder] = [join(0), join(1)]
  const flood = '$GPTXT,01,01,02,ANTSTATUS=OK*3B\r\n'.repeat(30_000)

  // Each portion that the framing works on takes a whole turn.
  const clock = stopClock(t)
  const { write } = Pipeline.prototype
  t.capture(Pipeline.prototype, 'write', function (...args) {
    if (this.isCostly) clock.jump(TURN)
    return write.apply(this, args)
  })
  flooder.write(Buffer.from(flood, 'utf16le'))
  publisher.write('line\n')
  await until(() => text().length === flood.length + 'line\n'.length)
  const ahead = text().indexOf('line\n')
  t.ok(ahead >= 0 && ahead < flood.length / 4, `${ahead} of ${flood.length} bytes went ahead of it`)
})
