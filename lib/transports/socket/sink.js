/**
 * @import { Socket } from 'node:net'
 * @import { Subscriber } from '../../core/subscriber.js'
 * @import { Endpoint } from '../../options/endpoint.js'
 * @import { Config } from '../../options/table.js'
 * @import { Open } from '../index.js'
 */
import { Deadline } from '../../core/turns.js'
import { causeOf, PubsubError } from '../../errors.js'
import { formatAddress } from '../../options/address.js'
import { Reconnector, Rejection } from '../reconnect.js'
import { warnIfAwaited } from '../sink-down.js'
import { createConnector } from './connect.js'
import { explainBreak, SinkConnection } from './sink-connection.js'

// A proxy accepts before it knows whether its own far end is there. After a loss, a connection must last this long.
const PROBATION = 250

/** The far end took the connection, and then turned it away. */
class Refusal extends Rejection {}

/**
 * `--to` on TCP, TLS and Unix sockets. A sink is one subscriber for all its connections.
 * @type {Open}
 */
export async function open (endpoint, { view, gate, loops, log, counters, onEnd }) {
  const { name, resend: duration = 0, delimiter } = endpoint
  const address = formatAddress(endpoint)
  const connect = await createConnector(endpoint, { gate, loops })
  const resend = duration ? await import('./resend.js') : undefined
  const sink = view.join(address)
  const resender = resend && new resend.Resender(sink, { duration, maxLag: log.config.maxLag, delimiter }, { counters, log })
  let attempts = 0
  let refusedSince = Infinity
  /** @type {Socket | undefined} */
  let socket

  const reconnector = new Reconnector({ role: 'to', address, name }, log, async (connected, signal) => {
    try {
      socket = await connect(signal)
      if (attempts > 0) await probation(socket, endpoint)
    } catch (/** @type {any} */ error) {
      // A refusal can come before the connection is even reported.
      refusedSince = error instanceof Refusal || error.code === 'ECONNRESET' ? Math.min(refusedSince, performance.now()) : Infinity
      if (performance.now() - refusedSince >= log.config.shutdownTimeout && keepsRunFromEnding(sink, log.config)) giveUp(causeOf(error))
      else warnIfAwaited(sink, log)
      throw error
    } finally {
      attempts++
    }
    refusedSince = Infinity
    connected()
    return new SinkConnection(socket, { sink, endpoint, resender, counters, log }).run()
  }, () => !sink.isClosed)

  /** @param {string} cause */
  function giveUp (cause) {
    onEnd(new PubsubError('ERR_PUBSUB_CUT', `gave up on sink ${address} before it had the whole input: ${cause}`))
    sink.close('reset', cause)
  }

  // It has no `stop`, since a sink that is down may still come back in time for its backlog.
  return {
    link: reconnector.link,
    start: () => reconnector.start(),
    close () {
      resender?.close()
      socket?.destroy()
      return reconnector.stop()
    }
  }
}

/**
 * @param {Socket} socket
 * @param {Endpoint} endpoint
 * @returns {Promise<void>} rejects if the connection does not last
 */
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
      if (socket.errored) reject(new Refusal(explainBreak(socket.errored, endpoint)))
      else reject(endpoint.greeting ? new Refusal('the far end hung up on its ?greeting') : new Error('the far end hung up at once'))
    }
    socket.on('end', hangUp).on('close', fail).resume()
  })
}

/**
 * Whether standard input is the only source, and has ended or is paused for this sink. A server redials for ever,
 * but such a run has to end.
 * @param {Subscriber} sink
 * @param {Config} config
 */
function keepsRunFromEnding (sink, { endpoints, cluster }) {
  const sources = endpoints.filter(({ publishes }) => publishes)
  const isPiped = cluster.length === 0 && sources.length === 1 && sources[0].scheme === 'stdio'
  return isPiped && !sink.isClosed && (sink.view.isComplete || sink.holdsUpPublishers)
}
