/**
 * @import { Subscriber } from '../core/subscriber.js'
 * @import { Log } from '../log/log.js'
 */

/**
 * @param {Subscriber} sink that is down
 * @param {Log} log
 */
export function warnIfAwaited (sink, log) {
  if (!sink.holdsUpPublishers) return
  log.warn(`waiting for ${sink.peer}`, {
    reason: 'sink-down',
    incident: { role: 'subscriber', peer: sink.peer },
    describe: () => `publishers are paused until --to ${sink.peer} is back; ?slow-subscriber=skip on it would let them go on`
  })
}
