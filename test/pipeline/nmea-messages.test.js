import { Readable } from 'node:stream'
import { endOfMessage } from '../../lib/pipeline/nmea/messages.js'
import { Reader } from '../helpers/clients.js'
import { positionOf, sentence, voyageOf } from '../helpers/feeds.js'
import { startServer } from '../helpers/server.js'
import { openSources, pass } from './framings/helpers.js'
import t from '../helpers/tap.js'

const NMEA = 'framing=nmea'
const END = sentence('GPEND,1')
const PARTS = voyageOf(1)
const grouped = (id, lines) => lines.map((line, index) => `\\g:${index + 1}-${lines.length}-${id}*00\\${line}`)
const heardBy = (station, id) => grouped(id, ['\r\n', positionOf(1), sentence(`ARVSI,${station},-98`)])

t.test("a source's filter keeps or drops a message whole", async (t) => {
  const [ais, group] = [PARTS.join(''), heardBy('north', 7).join('')]
  for (const [filter, kept] of [['match=VDM,2,2', ais], ['exclude=VDM,2,2', group + END], ['match=VSI', group], ['match=VDM&exclude=north', ais]]) {
    t.equal((await pass(`${NMEA}&${filter}`, [...PARTS, ...heardBy('north', 7), END])).text, kept, filter)
  }
})

t.test('an AIS message whose parts are each in a group is one message', async (t) => {
  const lines = PARTS.flatMap((part, index) => grouped(index, [part, sentence(`ARVSI,part${index}`)]))
  t.equal((await pass(`${NMEA}&match=part1`, [...lines, END])).text, lines.join(''))
})

t.test("--dedupe drops a group with its sentence, whatever the receiver's own remarks", async (t) => {
  const { join, text } = await openSources(NMEA, { dedupe: '1m' })
  join().write(...heardBy('north', 7))
  join().write(...heardBy('south', 8))
  join().write(positionOf(1), END)
  t.equal(text(), heardBy('north', 7).join('') + END)
})

t.test("subscribers' filters judge messages if a source has the framing, and lines otherwise", async (t) => {
  for (const [query, expected] of [[`?${NMEA}`, PARTS.join('') + END], ['', PARTS[1] + END]]) {
    const match = 'VDM,2,2|END'
    const { server, http, publish, subscribe } = await startServer(t, { pub: `0${query}`, sub: `0?match=${match}`, http: 0, httpSub: true })
    const [subscriber, response, stream] = [await subscribe(), await fetch(`${http}/sub?match=${match}`), server.readable({ match })]
    await publish(positionOf(2) + PARTS.join('') + END)
    t.equal(await subscriber.upTo(END), expected)
    for (const chunks of [response.body, stream]) {
      let text = ''
      for await (const chunk of chunks) if ((text += Buffer.from(chunk)).endsWith(END)) break
      t.equal(text, expected)
    }
  }
})

t.test('a batch that is filtered in portions has no message divided', async (t) => {
  const match = 'VDM,2,2|END'
  const { http, server, subscribe } = await startServer(t, { pub: `0?${NMEA}`, sub: `0?match=${match}`, http: 0, httpSub: true })
  const [subscriber, response] = [await subscribe(), await fetch(`${http}/sub?match=${match}`)]
  const lines = Array.from({ length: 500 }, (_, ship) => voyageOf(ship).join('')).join('') + END
  await server.publish(lines)
  t.ok(await subscriber.upTo(END) === lines)
  t.ok(await new Reader(Readable.fromWeb(response.body)).upTo(END) === lines)
})

t.test('a cut moves to the end of the messages that it would divide', async (t) => {
  const [x, y] = [voyageOf(1), voyageOf(2)]
  const lines = [END, x[0], y[0], x[1], y[1], voyageOf(3)[0], END, ...heardBy('north', 7), END]
  const startOf = (index) => lines.slice(0, index).join('').length
  const ends = [...lines.keys(), lines.length].map((index) => endOfMessage(Buffer.from(lines.join('')), startOf(index)))
  t.strictSame(ends, [0, 1, 5, 5, 5, 5, 6, 7, 10, 10, 10, 11].map(startOf))
})
