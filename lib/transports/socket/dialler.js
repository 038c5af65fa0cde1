/**
 * @import { Socket } from 'node:net'
 * @import { Endpoint } from '../../options/endpoint.js'
 * @import { CreateDialler } from '../transport.js'
 */
import { Deadline } from '../../core/deadline.js'
import { RefusedAfterConnect } from '../reconnect.js'
import { asRefusal, explainBreak } from './breaks.js'
import { createConnector } from './connect.js'
import { SocketOutlet } from './sink-outlet.js'

// A proxy accepts before it knows whether its own far end is there. After a loss, a connection must last this long.
const PROBATION = 250

/**
 * `--to` on TCP, TLS and Unix sockets.
 * @type {CreateDialler}
 */
export async function createDialler (endpoint, services) {
  const connect = await createConnector(endpoint, services)
  let attempts = 0

  return {
    async connect (signal) {
      const isFirst = attempts++ === 0
      // A refusal can come before the connection is even reported.
      const socket = await connect(signal).catch((error) => { throw asRefusal(error, endpoint) })
      if (!isFirst) await probation(socket, endpoint)
      return new SocketOutlet(socket, endpoint)
    }
  }
}

/** @param {Socket} socket @param {Endpoint} endpoint @returns {Promise<void>} rejects if the connection does not last */
function probation (socket, endpoint) {
  return new Promise((resolve, reject) => {
    const deadline = new Deadline(PROBATION, () => {
      if (socket.destroyed) return
      socket.off('end', hangUp).off('close', fail)
      resolve()
    })
    const hangUp = () => socket.destroy()
    function fail () {
      deadline.clear()
      if (socket.errored) reject(new RefusedAfterConnect(explainBreak(socket.errored, endpoint)))
      else reject(endpoint.greeting ? new RefusedAfterConnect('the far end hung up on its ?greeting') : new Error('the far end hung up at once'))
    }
    socket.on('end', hangUp).on('close', fail).resume()
  })
}
