// What the options mean to the core.
/**
 * @import { Policy } from '../public.js'
 * @import { InputPolicy, ReaderPolicy } from '../core/policy.js'
 */

/** @typedef {{ maxAge?: number, heartbeat?: number, resume?: boolean }} Settings of an address */

/** @type {Record<Policy, Pick<ReaderPolicy, 'backpressure' | 'onOverflow'>>} */
const SLOW_SUBSCRIBER = {
  disconnect: { backpressure: 'if-alone', onOverflow: 'close' },
  skip: { backpressure: 'never', onOverflow: 'skip-to-end' },
  wait: { backpressure: 'always', onOverflow: 'close' }
}

/**
 * @param {Policy} name
 * @param {Settings & { stallTimeout: number }} settings
 * @returns {ReaderPolicy} for a subscriber that has come by itself, and can come back
 */
export function clientPolicy (name, { stallTimeout, maxAge, heartbeat, resume: keepsPast }) {
  return { name, ...SLOW_SUBSCRIBER[name], stallTimeout, maxAge, heartbeat, keepsPast }
}

/**
 * @param {Policy} name
 * @param {Settings} [settings]
 * @returns {ReaderPolicy} for a subscriber that the server opens itself, which is never cut off
 */
export function sinkPolicy (name, { maxAge, heartbeat, resume: keepsPast } = {}) {
  return { name, backpressure: SLOW_SUBSCRIBER[name].backpressure, onOverflow: 'drop-oldest', stallTimeout: 0, maxAge, heartbeat, keepsPast }
}

/**
 * @typedef {InputPolicy & { unfinishedTimeout?: number }} SourcePolicy a socket that is silent for `unfinishedTimeout`
 *   before it closes has its unfinished line dropped
 */

/** @param {Partial<SourcePolicy>} settings @returns {SourcePolicy} */
export function inputPolicy ({ whenFull = 'pause', minSubscribers = 0, minReaders = 0, unfinishedLine = 'drop', unfinishedTimeout, idleTimeout }) {
  return { whenFull, minSubscribers, minReaders, unfinishedLine, unfinishedTimeout, idleTimeout }
}
