/**
 * @import { Link } from '../public.js'
 * @import { Config } from '../options/table.js'
 * @import { Batch } from './batches.js'
 */
import { Counters } from '../core/counters.js'
import { causeOf, startError } from '../errors.js'
import { Log } from '../log/log.js'
import { formatAddress } from '../options/address.js'
import { Gate } from '../security/gate.js'
import { LoopGuard } from '../transports/loop-guard.js'
import { Reconnector } from '../transports/reconnect.js'
import { asRefusal } from '../transports/socket/breaks.js'
import { createConnector } from '../transports/socket/connect.js'
import { batchesOf } from './batches.js'
import { askForFeed } from './receiver.js'
import { KEEP_ALIVE, Mismatch, Wire } from './wire.js'

/**
 * Keeps a link to a server up for the library's `connect`, and hands on its batches.
 * @param {Config} config with the server as its one address
 * @param {AbortSignal} signal stops it
 * @param {{ from: () => string, onLink: (link: Link) => void, onBatch: (batch: Batch, delimiter: number) => Promise<unknown> }} reader
 * @returns {Promise<void>} rejects if the address turns out to have no `?resume`
 */
export async function follow (config, signal, { from, onLink, onBatch }) {
  const [endpoint] = config.endpoints
  const counters = new Counters().on('link', onLink)
  const gate = new Gate(config, counters)
  await gate.locks.load()
  // Its address need not say `?resume`, but its token must be marked as a link's.
  const connect = await createConnector({ ...endpoint, resume: true }, { gate, loops: new LoopGuard(() => []) })
  /** @type {(failure?: Error) => void} */
  let finish = () => {}
  const finished = new Promise((resolve) => { finish = resolve })

  const reconnector = new Reconnector('from', () => endpoint, { log: new Log(undefined, counters, () => config), counters }, async (connected, attempt) => {
    const wire = new Wire(await connect(attempt))
    attempt.addEventListener('abort', () => wire.socket.destroy())
    let keepAlive
    try {
      const delimiter = await askForFeed(wire, from(), endpoint, 'add ?resume to its --sub')
      connected()
      keepAlive = setInterval(() => wire.send('got', 'nothing'), KEEP_ALIVE).unref()
      for await (const batch of batchesOf(wire, { delimiter, maxLine: endpoint.maxLine })) await onBatch(batch, delimiter)
    } catch (error) {
      if (error instanceof Mismatch) finish(startError(`cannot follow ${formatAddress(endpoint)}: ${error.message}`))
      if (!keepAlive) throw asRefusal(error, endpoint)
      return causeOf(error)
    } finally {
      clearInterval(keepAlive)
      wire.socket.destroy()
    }
  })

  if (signal.aborted) return
  signal.addEventListener('abort', () => finish())
  reconnector.start()
  const failure = await finished
  await reconnector.stop()
  if (failure) throw failure
}
