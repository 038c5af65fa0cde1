/** @import { Turns } from '../core/turns.js' */

/**
 * A report walks every connection, so it takes its turn with clients' other work. Those who ask for the same one
 * meanwhile share it.
 * @template Key, Report
 * @param {Turns} turns
 * @param {(key: Key) => Report} render
 * @returns {(key: Key) => Promise<Report>}
 */
export function inTurns (turns, render) {
  /** @type {Map<Key, Promise<Report>>} */
  const waiting = new Map()

  return (key) => {
    const report = waiting.get(key) ?? Promise.resolve().then(() => turns.run(() => {
      waiting.delete(key)
      return render(key)
    }))
    waiting.set(key, report)
    return report
  }
}
