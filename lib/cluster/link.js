/**
 * @import { Feed } from '../core/feed.js'
 * @import { Hub } from '../core/hub.js'
 * @import { Config } from '../options/table.js'
 * @import { Dependencies, Handle } from '../transports/transport.js'
 */
import { randomBytes } from 'node:crypto'
import { setTimeout as delay } from 'node:timers/promises'
import { causeOf } from '../errors.js'
import { sinkPolicy } from '../options/policies.js'
import { Reconnector } from '../transports/reconnect.js'
import { createNatsDialler } from './nats.js'
import { ClusterReceiver } from './receiver.js'
import { Session } from './session.js'

// The start waits this long for NATS, so that the first lines reach the other servers too.
const FIRST_DIAL_TIMEOUT = 2000
const MOVE_INTERVAL = 1000

/**
 * `--cluster`. While it is connected, the link is a `wait` subscriber to the lines published on this server.
 * While NATS is down there is no subscriber for it, so no backlog builds up.
 * @param {Config} config
 * @param {Pick<Dependencies, 'gate' | 'log' | 'counters'> & { hub: Hub, localFeed: Feed }} dependencies
 * @returns {Promise<Handle>}
 */
export async function openLink (config, { hub, localFeed, gate, log, counters }) {
  const servers = config.cluster.flat()
  const address = servers.map(({ scheme, server }) => `${scheme}://${server}`).join(',')
  const origin = randomBytes(8).toString('hex')
  const dial = createNatsDialler(servers, gate)
  const receiver = new ClusterReceiver(hub, counters, origin, config)
  const view = hub.view({ policy: sinkPolicy('wait') }, localFeed)
  let position = 0
  let isUp = false

  /** @param {number} bytes */
  function countLost (bytes) {
    if (bytes > 0) counters.drop('cluster-down', { role: 'subscriber', peer: address, bytes })
  }
  view.watch((batch, end) => {
    position = end
    if (!isUp) countLost(batch.length)
  })

  /**
   * A node in lame duck mode takes no new clients, and will soon close those it has. So any node that answers is
   * another, even at the same address.
   * @param {Session} session
   * @param {AbortSignal} signal
   */
  async function leaveLameDucks (session, signal) {
    const fields = { role: 'cluster', address }
    for (let failures = 0; !signal.aborted; await delay(MOVE_INTERVAL, undefined, { signal }).catch(() => {})) {
      await session.lameDuck
      try {
        await session.moveTo(await dial(signal), signal)
        failures = 0
        log.logger?.info(fields, `--cluster ${address} has moved off a NATS node in lame duck mode`)
      } catch (error) {
        if (signal.aborted || failures++ > 0) continue
        log.logger?.warn({ ...fields, cause: causeOf(error) },
          `--cluster ${address} cannot yet move off a NATS node in lame duck mode: ${causeOf(error)}; list another node that is up`)
      }
    }
  }

  let onFirstOutcome = () => {}
  const firstOutcome = new Promise((resolve) => { onFirstOutcome = () => resolve(undefined) })

  const reconnector = new Reconnector('cluster', () => address, { log, counters }, async (connected, signal) => {
    try {
      const session = new Session(await dial(signal), origin, receiver, config, hub.limits)
      await session.open(position, signal)
      connected()
      onFirstOutcome()

      const subscriber = view.join(address)
      isUp = true
      session.serve(subscriber)
      const over = new AbortController()
      signal.addEventListener('abort', () => over.abort(), { signal: over.signal })
      leaveLameDucks(session, over.signal)
      const error = await session.ended
      over.abort()
      // Its write in flight is among the unconfirmed bytes, and `close` counts that with its lag.
      countLost(session.unanswered - subscriber.inFlight)
      subscriber.close('reset')
      isUp = false
      return error && causeOf(error)
    } finally {
      onFirstOutcome()
    }
  })

  reconnector.start()
  await Promise.race([firstOutcome, delay(FIRST_DIAL_TIMEOUT, undefined, { ref: false })])
  return {
    get link () { return reconnector.link },
    stop () {
      receiver.stop()
      // A link that is down keeps nothing, so there is no reason to dial during the shutdown.
      reconnector.stop()
    },
    close: () => reconnector.stop()
  }
}
