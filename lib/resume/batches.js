/**
 * @import { Gap } from '../core/start.js'
 * @import { Wire } from './wire.js'
 */
import { parseMark } from '../core/lineage.js'
import { BATCH_SIZE, Closed } from './wire.js'

/**
 * @typedef {object} Batch
 * @property {string} mark the position after it
 * @property {Buffer} lines may be none
 * @property {Gap} gap before it
 * @property {number} tooLong bytes of a last line that was left out
 */

/**
 * Reads what a sender sends. A batch is given only once it is whole, so a broken link leaves no part of one behind.
 * @param {Wire} wire
 * @param {{ delimiter: number, maxLine: number }} limits
 * @param {(bytes: number) => unknown} [onHeld] is told how much of a batch has come, and is awaited
 * @returns {AsyncGenerator<Batch, void>} ends if the far end closes in good order
 */
export async function * batchesOf (wire, { delimiter, maxLine }, onHeld) {
  for (;;) {
    const words = await wire.words().catch((error) => { if (!(error instanceof Closed)) throw error })
    if (!words) return
    const [verb, mark = '', size = ''] = words
    const isSized = /^\d{1,15}$/.test(size)
    const isSound = { at: true, lines: isSized, gap: isSized || size === 'unknown' }[verb] === true && parseMark(mark)
    if (!isSound) throw new Error('it broke the protocol of ?resume')

    const length = verb === 'lines' ? Number(size) : 0
    // There is room for the rest of an NMEA message. More than this means that its last line is too long.
    const longest = 2 * BATCH_SIZE + maxLine + 2
    const parts = []
    for (let read = 0; read < length;) {
      const part = await wire.bytes(length - read)
      if (read < longest) parts.push(part)
      read += part.length
      if (read < length) await onHeld?.(Math.min(read, longest))
    }
    const bytes = parts.length === 1 ? parts[0] : Buffer.concat(parts)
    const lines = bytes.subarray(0, bytes.lastIndexOf(delimiter) + 1)
    yield { mark, lines, gap: verb !== 'gap' ? 0 : isSized ? Number(size) : 'unknown', tooLong: length - lines.length }
  }
}
