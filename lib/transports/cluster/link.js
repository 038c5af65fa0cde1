/** @import { Context, Transport } from '../index.js' */
import { randomBytes } from 'node:crypto'
import { setTimeout as delay } from 'node:timers/promises'
import { causeOf } from '../../errors.js'
import { Redialler } from '../reconnect.js'
import { createNatsDialler } from './nats.js'
import { Receiver } from './receiver.js'
import { Session } from './session.js'

// The start waits this long for NATS, so that the first lines reach the other servers too.
const FIRST_DIAL_PATIENCE = 2000

/**
 * `--cluster`. While it is connected, the link is a `wait` subscriber to the lines published on this server.
 * While it is not, it is nothing, and keeps nothing.
 * @param {Context} context
 * @returns {Promise<Transport>}
 */
export async function openLink (context) {
  const { hub, config } = context
  const servers = config.cluster.flat()
  const address = servers.map(({ scheme, server }) => `${scheme}://${server}`).join(',')
  const origin = randomBytes(8).toString('hex')
  const dial = createNatsDialler(servers, context)
  const receiver = new Receiver(hub, origin)
  const tap = hub.tap({ policy: 'wait', kind: 'link' })

  /** @param {number} bytes */
  function countLost (bytes) {
    if (bytes > 0) hub.ledger.drop('cluster-down', { role: 'subscriber', peer: address, bytes })
  }
  hub.intake.watchers.push((batch) => {
    if (hub.intake.subscribers.size === 0) countLost(batch.length)
  })

  let onFirstOutcome = () => {}
  const firstOutcome = new Promise((resolve) => { onFirstOutcome = () => resolve(undefined) })

  const redialler = new Redialler('cluster', address, context, async (connected, signal) => {
    try {
      const session = new Session(await dial(signal), origin, receiver, context)
      await session.open(hub.intake.backlog.end, signal)
      connected()
      onFirstOutcome()

      const subscriber = tap.join(address)
      session.serve(subscriber)
      const error = await session.ended
      // Its write in flight is among the unconfirmed bytes, and `close` counts that with its lag.
      countLost(session.unconfirmed - subscriber.inFlight)
      subscriber.close('reset')
      return error && causeOf(error)
    } finally {
      onFirstOutcome()
    }
  })

  redialler.start()
  await Promise.race([firstOutcome, delay(FIRST_DIAL_PATIENCE, undefined, { ref: false })])
  // A link that is down keeps nothing, so there is no reason to dial during the shutdown.
  return { stop: () => { redialler.stop() }, close: () => redialler.stop() }
}
