import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { linkSync, mkdtempSync, rmSync, statfsSync, writeFileSync } from 'node:fs'
import net from 'node:net'
import { join } from 'node:path'
import { formatSize } from '../../lib/options/units.js'
import { BenchError } from '../harness/errors.js'
import { usageOf } from '../harness/machine.js'
import { defineMeasurement } from '../harness/measurement.js'
import { DRIVER_OPTIONS, driverOption, durationOptions, listOf, option, size } from '../harness/options.js'
import { casesOf, loadCase } from '../harness/rounds.js'
import { coresFor } from '../harness/runner.js'
import { scratchFolder } from '../harness/tools.js'
import { describeWorkload, WORKLOADS } from '../harness/workloads.js'
import { ratioTo } from '../report/ratios.js'
import { pubsub, startPubsub } from '../servers/pubsub.js'
import { LOOPBACK } from '../servers/server.js'

/** @typedef {{ flags: string[], files: string[], bytes: number }} Store */
/** @typedef {{ pin?: boolean, stallTimeout: number }} Settings */

const LINE = `${'x'.repeat(127)}\n`
const DEFAULT_STORE_SIZE = 2 ** 30
const LINKED = "A store's files are hard links to one file, and are read from the page cache, not the disk."

export default defineMeasurement({
  usage: 'store',
  describe: 'what --store costs a stream, how fast a reader catches up from it, and how long it takes to open',
  method: `
    It runs the stream workload with the store off and on. It times one reader that asks for "oldest", beside cat of the
    same files into a socket. Then it starts a server on a store of each of --sizes. ${LINKED}

    With the defaults it needs 1.4 GB in TMPDIR, which should be on the disk that you want to measure.`,
  title: 'The store',
  rounds: '5',
  options: {
    'catch-up': option('catch-up', size, 'bytes that the reader is behind', '1GB'),
    sizes: option('sizes', listOf(size), 'of the stores to open', '1GB,10GB'),
    ...durationOptions('3s', '1s'),
    driver: driverOption,
    ...DRIVER_OPTIONS
  },

  plan (options) {
    const root = scratchFolder()
    const { bavail, bsize } = statfsSync(root)
    const needed = [options.catchUp, ...options.sizes].reduce((sum, bytes) => sum + fileSizeOf(bytes), DEFAULT_STORE_SIZE)
    if (bavail * bsize < needed) throw new BenchError(`the stores need ${formatSize(needed)}, and ${root} has ${formatSize(bavail * bsize)} free: set TMPDIR to another disk`)

    const stream = [pubsub({ name: 'no store' }), withNewStore(root)].map(server => loadCase(server, 'stream', WORKLOADS.stream, options))
    const behind = makeStore(root, options.catchUp)
    const senders = [{ name: 'cat', read: readFromCat }, { name: 'pubsub', read: readFromPubsub }]
    const catchUp = casesOf(['catching up'], senders, ({ read }) => read(behind, options))
    const stores = [{ name: 'no store', flags: [] }, ...options.sizes.map(bytes => ({ name: `${bytes / 1e9} GB`, ...makeStore(root, bytes) }))]
    const open = casesOf(['opening'], stores, ({ flags }) => measureStart(flags, options))
    return {
      sections: [
        { id: 'store-stream', title: describeWorkload(WORKLOADS.stream), note: `Each run writes a new store in ${root}.`, xLabel: 'workload', columns: ['deliveriesPerSecond', 'linesPerSecond', 'serverCpu', 'driverCpu'], rows: stream },
        { id: 'store-catch-up', title: `One reader, ${options.catchUp / 1e9} GB behind`, note: LINKED, xLabel: 'case', columns: ['megabytesPerSecond'], rows: catchUp },
        { id: 'store-open', title: 'From starting the process until it listens', note: LINKED, xLabel: 'case', columns: ['startTime', 'serverMemory'], rows: open }
      ],
      conclude: () => ({ targets: [ratioTo(stream[0], stream[1]), { ...ratioTo(catchUp[0], catchUp[1], 'megabytesPerSecond'), name: 'catching up, × cat' }] })
    }
  }
})

/** @param {string} root @returns {import('../servers/server.js').Server} */
function withNewStore (root) {
  const [name, folder] = ['--store', join(root, 'stream')]
  return {
    ...pubsub({ name }),
    async start (cores) {
      const running = await startPubsub({ name, flags: ['--store', folder, '--http', '0'] }, cores)
      async function stop () {
        // A server whose disk has failed goes on without it, and would get too good a figure.
        const health = await fetch(`${running.urls.http}/healthz`).then(response => response.text(), () => 'ok\n')
        await running.stop()
        rmSync(folder, { recursive: true })
        if (health !== 'ok\n') throw new BenchError(health.trim())
      }
      return { ...running, stop }
    }
  }
}

/** As in a server's own store of that size. @param {number} bytes */
const fileSizeOf = bytes => Math.ceil(Math.min(bytes / 16, 128 * 2 ** 20) / LINE.length) * LINE.length

/** @param {string} root @param {number} least bytes @returns {Store} */
function makeStore (root, least) {
  const [folder, fileSize] = [mkdtempSync(join(root, 'store-')), fileSizeOf(least)]
  const files = Array.from({ length: Math.ceil(least / fileSize) }, (_, index) => join(folder, `${String(index * fileSize).padStart(16, '0')}.log`))
  writeFileSync(files[0], Buffer.alloc(fileSize, LINE), { flush: true })
  for (const file of files.slice(1)) linkSync(files[0], file)
  const bytes = files.length * fileSize
  return { files, bytes, flags: ['--store', folder, '--store-size', String(Math.max(2 * bytes, DEFAULT_STORE_SIZE))] }
}

/** @param {string[]} flags @param {Settings} settings */
async function measureStart (flags, settings) {
  const start = performance.now()
  const { pid, stop } = await startPubsub({ flags }, coresFor(settings).server)
  const figures = { startTime: performance.now() - start, serverMemory: usageOf(pid).memory / 1e6 }
  await stop()
  return figures
}

/** @param {Store} store @param {Settings} settings */
async function readFromPubsub ({ flags, bytes }, settings) {
  const { urls, stop } = await startPubsub({ flags: [...flags, '--sub', 'tcp://:0?resume'] }, coresFor(settings).server)
  return timeReading(Number(new URL(urls.sub[0]).port), bytes, settings).finally(stop)
}

/** @param {Store} store @param {Settings} settings */
async function readFromCat ({ files, bytes }, settings) {
  const cores = coresFor(settings).server
  const command = [...cores ? ['taskset', '--cpu-list', cores.join()] : [], 'cat', ...files]
  // The request is read first, since closing a socket with unread bytes would reset it.
  const listener = net.createServer(socket => socket.on('error', () => {}).once('data', () => {
    spawn(command[0], command.slice(1), { stdio: ['ignore', socket, 'ignore'] }).on('error', () => {}).on('close', () => socket.destroy())
  }))
  await once(listener.listen(0, LOOPBACK), 'listening')
  return timeReading(/** @type {net.AddressInfo} */ (listener.address()).port, bytes, settings).finally(() => listener.close())
}

/** From the first byte to the last, into one buffer. @param {number} port @param {number} bytes @param {Settings} settings */
async function timeReading (port, bytes, { stallTimeout }) {
  let [start, received] = [0, 0]
  /** @param {number} length */
  function callback (length) {
    start ||= performance.now()
    received += length
    if (received >= bytes) socket.destroy()
    return true
  }
  const socket = net.connect({ host: LOOPBACK, port, timeout: stallTimeout, onread: { buffer: Buffer.alloc(2 ** 20), callback } })
  socket.on('timeout', () => socket.destroy()).write('oldest\n')
  await once(socket, 'close').catch(() => {})
  if (received !== bytes) throw new BenchError(`the reader got ${received} bytes of ${bytes}`)
  return { megabytesPerSecond: bytes / 1000 / (performance.now() - start) }
}
