import { nats } from './nats.js'
import { startPubsub } from './pubsub.js'
import { LOOPBACK, reachedWith } from './server.js'

/** @import { Port, RunningServer } from './server.js' */

/**
 * Two of our servers and the NATS between them, all on the cores that one server would get.
 * @returns {import('./server.js').Server}
 */
export function cluster () {
  const broker = nats()
  return {
    name: '2 pubsub on NATS',
    role: 'ours',
    protocol: 'lines',
    missing: broker.missing,
    async start (cores) {
      /** @type {RunningServer[]} */
      const members = []
      const stop = async () => { await Promise.all(members.map(member => member.stop())) }
      try {
        members.push(await broker.start(cores))
        const flags = ['--cluster', `nats://${LOOPBACK}:${portOf(members[0].pub)}`]
        members.push(await startPubsub({ flags }, cores))
        members.push(await startPubsub({ flags }, cores))
      } catch (error) {
        await stop()
        throw error
      }

      const [link, first, second] = members
      const ended = Promise.race(members.flatMap(member => member.ended ?? []))
      const whole = { ...first, otherPids: [Number(link.pid), Number(second.pid)], ended, stop }
      return reachedWith(whole, { secondPort: portOf(second.pub) }, { secondPort: portOf(second.sub) })
    }
  }
}

/** @param {import('./server.js').Endpoint} endpoint */
function portOf (endpoint) {
  return /** @type {Port} */ (endpoint).port
}
