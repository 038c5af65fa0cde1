/** @import { Open } from '../transports/transport.js' */
import { formatAddress } from '../options/address.js'
import { dialledUpstream } from '../transports/ledger.js'
import { Reconnector } from '../transports/reconnect.js'
import { asRefusal } from '../transports/socket/breaks.js'
import { createConnector } from '../transports/socket/connect.js'
import { askForFeed, Receiver, refuseOtherDelimiter } from './receiver.js'
import { Wire } from './wire.js'

export { check } from '../transports/socket/source.js'

/**
 * `--from` with `?resume`.
 * @type {Open}
 */
export async function open (endpoint, { input, gate, loops, log, counters, ledger, current }) {
  const connect = await createConnector(endpoint, { gate, loops })
  const address = formatAddress(endpoint)
  const upstream = () => dialledUpstream({ name: current().name, address })

  const reconnector = new Reconnector('from', current, { log, counters }, async (connected, signal) => {
    const wire = new Wire(await connect(signal))
    const hangUp = () => wire.socket.destroy()
    try {
      signal.addEventListener('abort', hangUp)
      const from = ledger.reached(upstream()) ?? 'now'
      refuseOtherDelimiter(await askForFeed(wire, from, gate, 'add ?resume to its --sub, or leave it out here'), endpoint)
      signal.throwIfAborted()
      connected()
      return await new Receiver(wire, address, upstream, { input, counters, ledger, current }).closed
    } catch (error) {
      throw asRefusal(error, endpoint)
    } finally {
      hangUp()
    }
  })

  return {
    get link () { return reconnector.link },
    start: () => reconnector.start(),
    stop () {
      input.dismiss()
      reconnector.stop()
    },
    close: () => reconnector.stop()
  }
}
