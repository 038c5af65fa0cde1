// Clients that would make a careless server hoard memory. A healthy subscriber shows that the server took it all in.
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises'
import { connectAll } from '../drivers/node/connect.js'
import { BenchError } from '../harness/errors.js'
import { withIdleServer } from './idle.js'
import { peakMemoryOf, usageOf } from '../harness/machine.js'
import { defineResourceMeasurement } from './measurement.js'
import { count, option, size } from '../harness/options.js'
import { casesOf } from '../harness/rounds.js'

const BLOCK = 64_000
// More than the kernel holds for a subscriber that never reads.
const SOCKET_BUFFERS = 128 * BLOCK
const LINES = Buffer.alloc(BLOCK, `${'y'.repeat(127)}\n`)

export default defineResourceMeasurement({
  usage: 'memory',
  describe: 'peak memory with an endless line, with frozen subscribers, and with tiny lines',
  method: `
    Each case gets a fresh server, and its figure is the kernel's record of the peak resident memory. A frozen
    subscriber is one that never reads. It needs Linux.`,
  title: 'Peak memory',
  options: {
    unfinished: option('unfinished', size, 'bytes sent with no delimiter; over --max-line', '200MB'),
    flood: option('flood', size, 'bytes published past 50 frozen subscribers', '1GB'),
    'tiny-lines': option('tiny-lines', count, '2-byte lines, one per write, published past 1 frozen subscriber', '1000000')
  }
}, (servers, options) => {
  const cases = hardships(options)
  return [{
    id: 'peak-memory',
    title: 'Memory at its peak, and before any client',
    note: `${options.unfinished} bytes with no delimiter; ${options.flood} bytes past 50 frozen subscribers; ${options.tinyLines} tiny lines past one.`,
    xLabel: 'case',
    columns: ['peakMemory', 'serverMemory'],
    rows: casesOf(Object.keys(cases), servers, (server, name) => measurePeakMemory(server, cases[name], options))
  }]
})

/**
 * @typedef {object} Hardship
 * @property {number} frozen subscribers that never read
 * @property {[bytes: Buffer, times: number][]} writes
 * @property {number} [delivered] bytes, where that is not all of them
 */

/** @param {{ unfinished: number, flood: number, tinyLines: number }} sizes @returns {Record<string, Hardship>} */
function hardships ({ unfinished, flood, tinyLines }) {
  return {
    unfinished: { frozen: 0, writes: [[Buffer.alloc(BLOCK, 'y'), Math.ceil(unfinished / BLOCK)], [Buffer.from('\nok\n'), 1]], delivered: 'ok\n'.length },
    flood: { frozen: 50, writes: [[LINES, Math.ceil(flood / BLOCK)]] },
    'tiny-lines': { frozen: 1, writes: [[LINES, SOCKET_BUFFERS / BLOCK], [Buffer.from('y\n'), tinyLines]] }
  }
}

/**
 * @param {import('../servers/server.js').Server} server
 * @param {Hardship} hardship
 * @param {{ pin: boolean, stallTimeout: number }} settings
 */
function measurePeakMemory (server, { frozen, writes, delivered }, settings) {
  const expected = delivered ?? writes.reduce((total, [bytes, times]) => total + bytes.length * times, 0)

  return withIdleServer(server, frozen + 2, settings, async idle => {
    const serverMemory = usageOf(idle.pid).memory / 1e6
    let received = 0
    for (const socket of await idle.join(frozen)) socket.pause()
    await idle.join(1, { onBytes: (_, length) => { received += length } })
    const [publisher] = await connectAll(idle.pub, [{}])
    // The timeout counts from the last write, so it also bounds the wait for the subscriber.
    publisher.setTimeout(settings.stallTimeout, () => publisher.destroy())

    for (const [bytes, times] of writes) {
      for (let count = 0; count < times && !publisher.destroyed; count++) {
        await new Promise(resolve => publisher.write(bytes, resolve))
        // A write that the kernel takes at once would leave the subscriber no turn to read.
        await nextTurn()
      }
    }
    const isOutstanding = () => received < expected && !publisher.destroyed
    while (isOutstanding()) await sleep(10)
    publisher.destroy()
    if (received !== expected) throw new BenchError(`the subscriber that reads got ${received} bytes, not ${expected}`)
    return { peakMemory: peakMemoryOf(idle.pid) / 1e6, serverMemory }
  })
}
