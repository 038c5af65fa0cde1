// The recipe for two AIS receivers, read by a real decoder.
import { execFileSync } from 'node:child_process'
import t from 'tap'
import { write } from '../helpers/clients.js'
import { openUdp, splitLines, startFarEnd } from '../helpers/far-ends.js'
import { mmsiOf, positionOf, voyageOf } from '../helpers/feeds.js'
import { commandsOf } from '../helpers/manual.js'
import { startServer } from '../helpers/server.js'
import { needs } from '../helpers/tools.js'

const SHIPS = Array.from({ length: 200 }, (_, ship) => ship)

t.test('gpsdecode reads each of 200 two-part messages once from two receivers', needs('gpsdecode'), async (t) => {
  const receivers = [await startFarEnd(t), await startFarEnd(t)]
  const { feed, subscribe, stats } = await startServer(t, { from: receivers.map(({ url }) => `${url}?framing=nmea`), dedupe: '1m' })
  const subscriber = await subscribe()
  const [north, south] = await Promise.all(receivers.map((receiver) => receiver.accept()))

  // Each hears 150 ships, 100 of them shared. Their sequence ids collide, and their parts come in turn.
  for (let step = 0; step < 150; step++) {
    const parts = [voyageOf(step), voyageOf(step + 50, { id: step % 7, station: 'south' })]
    for (const part of [0, 1]) {
      await feed(north, parts[0][part])
      await feed(south, parts[1][part])
    }
  }
  await write(north, positionOf(999))

  const json = execFileSync('gpsdecode', { input: await subscriber.upTo(positionOf(999)) })
  const voyages = splitLines(json).map((line) => JSON.parse(line)).filter(({ type }) => type === 5)
  t.strictSame(
    voyages.map(({ mmsi, shipname, destination }) => [mmsi, shipname, destination]).sort(),
    SHIPS.map((ship) => [mmsiOf(ship), `SHIP ${ship}`, `PORT OF SHIP NO ${ship}`])
  )
  t.equal(stats().drops.duplicate.count, 200)
})

t.test("the recipe's filter passes AIS from any talker, with or without a tag block, and nothing else", async (t) => {
  const [, query] = commandsOf('docs/recipes.md').map((command) => /'udp:\/\/ais\.example:\d+(\?[^']+)'/.exec(command)).find(Boolean)
  const shore = await openUdp(t)
  const { publish } = await startServer(t, { pub: '0?framing=nmea', to: shore.url + query })
  const ais = [positionOf(1), positionOf(2, { talker: 'BS' }), ...voyageOf(3, { station: 'north' }), positionOf(4).replace('VDM', 'VDO')]
  await publish(['$GPTXT,01,01,02,!AIVDM,*00\r\n', '\\s:north*00\\$GPHDT,90.0,T*0C\r\n', ...ais].join(''))
  t.strictSame(await shore.take(ais.length), ais)
})
