/**
 * @import { Source, Stage } from './pipeline.js'
 * @import { Endpoint } from '../options/endpoint.js'
 * @import { Dependencies } from '../transports/transport.js'
 */
import { hash } from 'node:crypto'
import { bytesOf } from './latin1.js'
import { keysOfMessages } from './nmea/ais-keys.js'
import { RecentLines } from './recent-lines.js'

const MAX_BYTES = 72 * 2 ** 20

// V8 hashes a longer string by its length alone, so a Map would compare it with every other key of that length.
const LONGEST_KEY = 16383

/**
 * Merges sources that hear the same thing. A source's nth copy of a line is dropped only if n copies have entered the
 * feed, so its own repeats stay.
 * @param {Pick<Dependencies, 'log' | 'counters'>} services
 * @returns {(endpoint: Endpoint, publisher: Source) => Stage} makes the stage of one source. All of them share one table.
 */
export function createDedupe ({ log, counters }) {
  const recent = new RecentLines(MAX_BYTES)

  /** @type {WeakMap<Source, ReturnType<RecentLines['addSource']>>} A source stays the same one when a reload renews its stages. */
  const sources = new WeakMap()

  return ({ dedupe, delimiter, framing }, publisher) => {
    const source = sources.get(publisher) ?? recent.addSource()
    sources.set(publisher, source)
    const ending = String.fromCharCode(delimiter)
    const joined = (/** @type {string[]} */ lines) => bytesOf(lines.length > 0 ? lines.join(ending) + ending : '')

    return (batch) => {
      const lines = batch.toString('latin1').split(ending)
      lines.pop()
      const messages = framing === 'nmea' ? keysOfMessages(lines) : null
      const keys = messages ? mapKeysOf(messages.keys, joined(messages.keys)) : mapKeysOf(lines, batch)

      const now = performance.now()
      recent.expire(now)
      const isAdmitted = keys.map((key) => recent.admit(source, key, now + Number(dedupe)))
      if (recent.trim()) warnOfOverflow(log)
      if (!isAdmitted.includes(false)) return batch

      const kept = lines.filter((_, index) => isAdmitted[messages?.owners[index] ?? index])
      const result = joined(kept)
      counters.add('duplicate', lines.length - kept.length, batch.length - result.length)
      return result
    }
  }
}

/**
 * Reads each text afresh from the bytes, since a slice would keep its whole batch in memory. A long one is replaced by
 * its digest, which has no delimiter and so equals no other key.
 * @param {string[]} texts
 * @param {Buffer} bytes the same texts, each followed by a delimiter
 */
function mapKeysOf (texts, bytes) {
  let end = 0
  return texts.map(({ length }) => {
    const start = end
    end += length + 1
    return end - start > LONGEST_KEY ? hash('sha256', bytes.subarray(start, end)) : bytes.toString('latin1', start, end)
  })
}

/** @param {Dependencies['log']} log */
function warnOfOverflow (log) {
  log.warn('dedupe is full', {
    reason: 'dedupe-full',
    incident: { role: 'publisher', peer: 'all' },
    describe: () => '--dedupe has filled its table and forgets lines early, so late copies get through; shorten it, or filter the sources'
  })
}
