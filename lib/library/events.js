/**
 * @import { EventEmitter } from 'node:events'
 * @import { ServerEvents } from '../public.js'
 * @import { Counters } from '../core/counters.js'
 */
import { causeOf } from '../errors.js'

/** @typedef {(message: string) => void} Complain reports a fault of the program that has no call to fail */

/** @type {Complain} */
export function emitWarning (message) {
  process.emitWarning(message, 'PubsubWarning')
}

/**
 * Passes on what is counted as the server's events.
 * @param {Counters} counters
 * @param {EventEmitter<ServerEvents>} server
 * @param {Complain} complain
 */
export function relayEvents (counters, server, complain) {
  counters.on('open', (incident) => emitSafely(server, 'connection', incident, complain))
  counters.on('close', (reason, incident) => emitSafely(server, 'disconnect', { reason, ...incident }, complain))
  counters.on('drop', (reason, incident) => emitSafely(server, 'drop', { reason, ...incident }, complain))
  counters.on('link', (link) => emitSafely(server, 'link', link, complain))
}

/**
 * Unlike `emit`, this lets no listener's failure reach the other listeners or the caller.
 * @param {EventEmitter<any>} emitter @param {string} name @param {object} fields @param {Complain} complain
 */
export function emitSafely (emitter, name, fields, complain = emitWarning) {
  for (const listener of /** @type {Function[]} */ (emitter.rawListeners(name))) {
    const call = async () => listener.call(emitter, { ...fields })
    call().catch((error) => complain(`a listener for the ${name} event threw: ${causeOf(error)}`))
  }
}
