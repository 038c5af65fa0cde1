// Where the store meets a reload, a shutdown, a slow subscriber and a broken disk.
import { mkdirSync, rmSync } from 'node:fs'
import t from 'tap'
import { numberedLines, Reader, until } from '../helpers/clients.js'
import { startInProcess } from '../helpers/reloadable.js'
import { catOf, newStore } from './helpers.js'

const SMALL = { maxLine: 1000, maxLag: '256KiB' }
const LINES = numberedLines(200_000)

for (const slowSubscriber of ['disconnect', 'wait']) {
  for (const replay of [0, 1]) {
    t.test(`a ${slowSubscriber} subscriber on disk keeps its place when a reload adds a filter, with --replay ${replay}`, async (t) => {
      const store = newStore(t)
      const { server, join, reload } = await startInProcess(t, { ...SMALL, store, replay, slowSubscriber, sub: '0?name=feed' })
      const socket = await join()
      await server.publish(LINES)
      await until(() => catOf(store).length === LINES.length)
      await reload({ sub: '0?name=feed&match=.' })
      t.ok((await new Reader(socket).take(LINES.length)).equals(LINES))
    })
  }
}
