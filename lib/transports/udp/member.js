/**
 * @import { Socket } from 'node:dgram'
 * @import { Endpoint } from '../../options/endpoint.js'
 * @import { Dependencies } from '../transport.js'
 * @import { Groups } from './groups.js'
 */
import { setTimeout as delay } from 'node:timers/promises'
import { causeOf, PubsubError } from '../../errors.js'
import { withoutZone } from '../../network.js'
import { Reconnector } from '../reconnect.js'
import { interfaceOf, isLinkScoped } from './addresses.js'

// Milliseconds. Nothing fails when an interface goes, or is replaced by another of its name.
const CHECK_INTERVAL = 1000

/** @typedef {{ sockets: Socket[], port: number, close: () => void }} Listening */

/**
 * Keeps a `--pub` in its multicast group. It is a link, which is down while the group's network is not there. Linux also
 * gives it the group's datagrams from any other network on which this machine has joined. Windows cannot bind to a group.
 * @param {Endpoint} endpoint
 * @param {string} group
 * @param {Pick<Dependencies, 'current' | 'log' | 'counters'> & { groups: Groups, listen: (hosts: string[]) => Promise<Listening> }} parts
 */
export async function stayInGroup (endpoint, group, { current, log, counters, groups, listen }) {
  const address = withoutZone(group)
  /** @type {Listening | undefined} stays open while its interface is merely down, so that it hears the first datagram after */
  let listening

  async function join () {
    const networkInterface = interfaceOf(endpoint, group)
    if (listening && isMember(listening.sockets[0], address, networkInterface)) return
    leave()
    // Bound to its group, a socket hears nothing else that comes to the port. A link-local one needs its zone for that.
    listening = await listen([networkInterface && isLinkScoped(group) ? networkInterface.replace('::', address) : group])
    try {
      groups.join(listening.sockets[0], { port: listening.port, group: address, networkInterface })
    } catch (error) {
      leave()
      throw new Error(`cannot join the group: ${causeOf(error)}${networkInterface ? '' : '; add a route to it, or choose its network with ?interface'}`)
    }
  }

  function leave () {
    listening?.close()
    listening = undefined
  }

  const reconnector = new Reconnector('pub', current, { log, counters }, async (connected, signal) => {
    await join()
    connected()
    try {
      while (true) await delay(CHECK_INTERVAL, undefined, { signal }).then(join)
    } catch (error) {
      return causeOf(error)
    }
  })

  // A port that cannot be bound stops the start, as for any listener.
  await join().catch((error) => { if (error instanceof PubsubError) throw error })
  return {
    get link () { return reconnector.link },
    start: () => reconnector.start(),
    close: () => reconnector.stop().then(leave)
  }
}

/** Joining twice is the only way to ask. @param {Socket} socket @param {string} group @param {string} [networkInterface] */
function isMember (socket, group, networkInterface) {
  try {
    socket.addMembership(group, networkInterface)
    return false
  } catch (/** @type {any} */ error) {
    return error.code === 'EADDRINUSE'
  }
}
