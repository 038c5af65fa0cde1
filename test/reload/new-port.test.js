import { createSocket } from 'node:dgram'
import { parseAddress } from '../../lib/options/address.js'
import { connect, until } from '../helpers/clients.js'
import { makeFolder } from '../helpers/folder.js'
import { startInProcess } from '../helpers/reloadable.js'
import t from '../helpers/tap.js'

const KNOCKS = {
  tcp: (t, url) => connect(t, url).then((socket) => socket.end('intruder\n'), () => {}),
  udp (t, url) {
    const socket = createSocket('udp4')
    socket.send('intruder\n', parseAddress(url).port, '127.0.0.1', () => socket.close())
  }
}

for (const [scheme, knock] of Object.entries(KNOCKS)) {
  t.test(`a ${scheme} port that a reload opens has the new allow list while the reload is still going on`, async (t) => {
    const { server, pub, feed, reload, stats } = await startInProcess(t, { pub: `unix:${makeFolder(t)}/old`, slowSubscriber: 'wait', maxLine: 100, maxLag: 1000 })
    // The old port cannot be shut down while its publisher waits for this subscription.
    const subscription = server.subscribe()
    const publisher = await connect(t, pub[0])
    await feed(publisher, 'line\n'.repeat(1000))
    publisher.write('more\n')
    await until(() => stats().pausedPublishers > 0)

    const reloading = reload({ pub: `${scheme}://:0?name=new`, pubAllow: '192.0.2.0/24' })
    const { address } = await until(() => stats().endpoints.find(({ name }) => name === 'new'))
    await knock(t, address)
    await t.resolves(until(() => stats().closes['not-allowed'] + stats().drops['not-allowed'].count === 1))
    t.equal(stats().endpoints.find(({ name }) => name === 'new').bytesIn, 0)
    await subscription.return()
    await reloading
  })
}
