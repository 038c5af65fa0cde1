import { connect, Reader, until } from '../helpers/clients.js'
import { startServer } from '../helpers/server.js'
import { catOf, newStore } from './helpers.js'
import t from '../helpers/tap.js'

// Most lines are a later part, so a cut at any line would nearly always divide a message.
const message = (mark, index) => [1, 2, 3, 4, 5].map((part) => `!AIVDM,5,${part},${index % 10},A,${part === 1 ? mark : 'rest'}${index},0*00\r\n`).join('')

for (const storeSize of ['4MiB', '1GiB']) {
  t.test(`a filter that reads from a store of ${storeSize} judges each NMEA message whole`, async (t) => {
    const store = newStore(t)
    const { sub, publish } = await startServer(t, { store, storeSize, pub: '0?framing=nmea', sub: '0?resume&match=wanted' })
    const messages = Array.from({ length: 10_000 }, (_, index) => message(index % 50 === 1 ? 'other' : 'wanted', index))
    await publish(messages.join(''))
    await until(() => catOf(store).length === messages.join('').length)

    const socket = await connect(t, sub[0])
    socket.write('oldest\n')
    t.ok(await new Reader(socket).upTo(messages.at(-1)) === messages.filter((text) => text.includes('wanted')).join(''))
  })
}
