/**
 * @import { Feed } from '../core/feed.js'
 * @import { Stamp } from '../core/timeline.js'
 * @import { Log } from '../log/log.js'
 * @import { Ledger } from '../transports/ledger.js'
 * @import { Segments } from './segments.js'
 */
import { rm } from 'node:fs/promises'
import { join } from 'node:path'
import { toEpoch } from '../core/clock.js'
import { Lineage } from '../core/lineage.js'
import { Timeline } from '../core/timeline.js'
import { formatSize } from '../options/units.js'
import { readIdentity, readPositions, readTimes, VERSION, write } from './records.js'

// The end of the store is searched for the replay's lines in steps that start at this size.
const FIRST_TAIL = 64 * 1024

/**
 * Makes a new feed and ledger go on from what the folder holds, however the last run ended. It reads no more of the
 * lines than the replay needs.
 * @param {string} folder @param {Segments} segments @param {Feed} feed @param {{ ledger: Ledger, log: Log }} services
 */
export async function recover (folder, segments, feed, { ledger, log }) {
  const { delimiter } = feed.limits
  const runs = await readIdentity(folder, delimiter)
  const torn = await segments.load()
  if (torn > 0) log.logger?.warn({ reason: 'unfinished-line', bytes: torn }, `removed ${formatSize(torn)} of a torn last line from --store ${folder}, whose last run did not end cleanly`)
  const { end } = segments

  // Readers may have had lines that did not survive. Their positions will name other lines, so this run has a new id.
  const lineage = new Lineage(runs.map(({ id, offset }) => ({ id, offset: Math.min(offset, end) })))
  const identity = { version: VERSION, delimiter, runs: [...lineage.ancestors, { id: lineage.id, offset: Number.MAX_SAFE_INTEGER }] }
  await write(folder, 'store.json', identity, true).catch(async (error) => {
    // A full disk must not keep the live feed from starting. Without the file, every earlier position is a gap.
    if (error.code !== 'ENOSPC' && error.code !== 'EDQUOT') throw error
    await rm(join(folder, 'store.json'), { force: true })
  })

  ledger.restore(await readPositions(folder, end))
  feed.lineage = lineage
  feed.timeline = new Timeline(stampsOf(segments, await readTimes(folder)))
  feed.continueAt(end, await readTail(segments, feed.limits))
}

/**
 * Lines that came after the times were last saved get those of their files.
 * @param {Segments} segments
 * @param {{ end: number, stamps: Stamp[] }} saved
 */
function stampsOf (segments, saved) {
  const now = performance.now()
  const stamps = saved.stamps.filter(({ position }) => position < segments.end)
  for (const { start, size, lastWrite } of segments.all) {
    if (size === 0 || start + size <= saved.end) continue
    const until = lastWrite - toEpoch(0)
    const time = Math.min(until, stamps.at(-1)?.until ?? until)
    stamps.push({ position: Math.max(start, saved.end), time, until })
  }
  if (stamps.length > 0) stamps[0].position = Math.min(stamps[0].position, segments.start)

  // The system's time may have been set back meanwhile.
  let latest = now
  for (const stamp of stamps.toReversed()) {
    stamp.until = Math.min(stamp.until, latest)
    latest = stamp.time = Math.min(stamp.time, stamp.until)
  }
  return stamps
}

/** @param {Segments} segments @param {Feed['limits']} limits @returns {Promise<Buffer>} ends with the lines of the replay */
async function readTail (segments, { replay, maxLag, delimiter }) {
  if (replay === 0) return Buffer.alloc(0)
  for (let size = FIRST_TAIL; ; size *= 8) {
    const from = Math.max(segments.start, segments.end - Math.min(size, Math.floor(maxLag / 2)))
    /** @type {Buffer[]} */
    let blocks = []
    for (let at = from; at < segments.end;) {
      const { start, lines } = await segments.read(at)
      // The replay has no holes.
      if (start > at) blocks = []
      blocks.push(lines)
      at = start + lines.length
    }
    const tail = Buffer.concat(blocks)
    if (from > segments.end - size || hasLines(tail, replay, delimiter)) return tail
  }
}

/** @param {Buffer} bytes @param {number} count @param {number} delimiter */
function hasLines (bytes, count, delimiter) {
  for (let at = 0; count > 0 && at < bytes.length; count--) at = bytes.indexOf(delimiter, at) + 1
  return count === 0
}
