/**
 * @import { EventEmitter } from 'node:events'
 * @import { ServerEvents } from '../public.js'
 * @import { Counters } from '../core/counters.js'
 */
import { causeOf } from '../errors.js'

/**
 * Passes on what is counted as the server's events.
 * @param {Counters} counters
 * @param {EventEmitter<ServerEvents>} server
 * @param {(message: string) => void} complain
 */
export function relayEvents (counters, server, complain) {
  counters.on('open', (incident) => emit('connection', incident))
  counters.on('close', (reason, incident) => emit('disconnect', incident, { reason }))
  counters.on('drop', (reason, incident) => emit('drop', incident, { reason }))
  counters.on('link', (link) => emit('link', link))

  /**
   * Unlike `server.emit`, this lets no listener's failure reach the other listeners or the server.
   * @param {keyof ServerEvents} name
   * @param {object} fields
   * @param {object} [more]
   */
  function emit (name, fields, more) {
    for (const listener of /** @type {Function[]} */ (server.rawListeners(name))) {
      const call = async () => listener.call(server, { ...more, ...fields })
      call().catch((error) => complain(`a listener for the ${name} event threw: ${causeOf(error)}`))
    }
  }
}
