/**
 * @import { Stage } from '../core/framer.js'
 * @import { Endpoint } from '../options/endpoint.js'
 * @import { Dependencies } from '../transports/index.js'
 */
import { hash } from 'node:crypto'
import { bytesOf } from '../framings/text.js'
import { formatSize } from '../options/units.js'
import { keysOfMessages } from './ais-keys.js'
import { CAPACITY, RecentLines } from './recent-lines.js'

// V8 hashes a longer string by its length alone, which would make a Map of them slow.
const LONGEST_KEY = 16_383

/**
 * Merges sources that hear the same thing. A source's nth copy of a line is dropped only if n copies have entered the
 * feed, so its own repeats stay.
 * @param {Pick<Dependencies, 'log' | 'counters'>} services
 * @returns {(endpoint: Endpoint) => Stage} makes the stage of one source. All of them share one table.
 */
export function createDedupe ({ log, counters }) {
  const recent = new RecentLines(() => log.warn('dedupe is full', {
    reason: 'dedupe-full',
    incident: { role: 'publisher', peer: 'all' },
    describe: () => `--dedupe has filled its ${formatSize(CAPACITY)} and forgets lines early, so late copies get through; shorten it, or filter the sources`
  }))

  return ({ dedupe, delimiter, framing }) => {
    const source = Symbol('source')
    const ending = String.fromCharCode(delimiter)
    /** @param {string} key */
    const shorten = (key) => key.length > LONGEST_KEY ? ending + hash('sha256', key) : key

    return (batch) => {
      const lines = copyLines(batch, ending)
      const { keys, owners } = framing === 'nmea' ? keysOfMessages(lines) : { keys: lines, owners: null }
      const verdicts = recent.admit(source, keys.map(shorten), Number(dedupe))
      if (!verdicts.includes(false)) return batch

      const kept = lines.filter((_, index) => verdicts[owners ? owners[index] : index])
      const result = bytesOf([...kept, ''].join(ending))
      counters.add('duplicate', lines.length - kept.length, batch.length - result.length)
      return result
    }
  }
}

/**
 * Each is read from the bytes by itself. A slice of one string would keep the whole batch in memory.
 * @param {Buffer} batch
 * @param {string} ending
 */
function copyLines (batch, ending) {
  const text = batch.toString('latin1')
  const lines = []
  for (let start = 0, end; start < text.length; start = end + 1) {
    end = text.indexOf(ending, start)
    if (end === -1) end = text.length
    lines.push(batch.toString('latin1', start, end))
  }
  return lines
}
