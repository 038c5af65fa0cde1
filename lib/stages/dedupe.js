/**
 * @import { Stage } from '../core/framer.js'
 * @import { Endpoint } from '../options/endpoint.js'
 * @import { Dependencies } from '../transports/index.js'
 */
import { bytesOf } from '../framings/text.js'
import { keysOfMessages } from './ais-keys.js'
import { RecentLines } from './recent-lines.js'
import { viewOf } from './ring-table.js'

/**
 * Merges sources that hear the same thing. A source's nth copy of a line is dropped only if n copies have entered the
 * feed, so its own repeats stay.
 * @param {Pick<Dependencies, 'log' | 'counters'>} services
 * @returns {(endpoint: Endpoint) => Stage} makes the stage of one source. All of them share one table.
 */
export function createDedupe ({ log, counters }) {
  let sources = 0
  let hasOverflowed = false
  const recent = new RecentLines(() => { hasOverflowed = true })

  /**
   * @param {number} source
   * @param {string[]} keys
   * @param {Buffer} bytes the same keys, each followed by a delimiter
   * @param {number} duration
   * @returns {boolean[]} which of them enter the feed
   */
  function judge (source, keys, bytes, duration) {
    const now = performance.now()
    recent.expire(now)
    const view = viewOf(bytes)
    let end = 0
    const verdicts = keys.map(({ length }) => {
      end += length + 1
      return recent.admit(source, view, end - length - 1, end, now + duration)
    })
    if (hasOverflowed) warnOfOverflow(log)
    hasOverflowed = false
    return verdicts
  }

  return ({ dedupe, delimiter, framing }) => {
    const source = ++sources
    const ending = String.fromCharCode(delimiter)
    const joined = (/** @type {string[]} */ lines) => bytesOf(lines.length > 0 ? lines.join(ending) + ending : '')

    return (batch) => {
      const lines = batch.toString('latin1').split(ending)
      lines.pop()
      const messages = framing === 'nmea' ? keysOfMessages(lines) : null
      const verdicts = judge(source, messages?.keys ?? lines, messages ? joined(messages.keys) : batch, Number(dedupe))
      if (!verdicts.includes(false)) return batch

      const kept = lines.filter((_, index) => verdicts[messages?.owners[index] ?? index])
      const result = joined(kept)
      counters.add('duplicate', lines.length - kept.length, batch.length - result.length)
      return result
    }
  }
}

/** @param {Dependencies['log']} log */
function warnOfOverflow (log) {
  log.warn('dedupe is full', {
    reason: 'dedupe-full',
    incident: { role: 'publisher', peer: 'all' },
    describe: () => '--dedupe has filled its table and forgets lines early, so late copies get through; shorten it, or filter the sources'
  })
}
