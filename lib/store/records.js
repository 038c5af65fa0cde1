// The store's folder has the feed's bytes in files named NNNNNNNNNNNNNNNN.log, for the position of their first byte, a
// Unix socket named `lock`, and the small JSON files below. Each of those is replaced whole. One that is missing or
// damaged reads as empty, and the lines still open: without store.json every earlier position is a gap, and without the
// positions every sink starts at the present.
/**
 * @import { Mark } from '../core/lineage.js'
 * @import { Stamp } from '../core/timeline.js'
 */
import { open, readFile, rename } from 'node:fs/promises'
import { join } from 'node:path'
import { toEpoch } from '../core/clock.js'

export const VERSION = 1

/**
 * `store.json`, which is written at each start.
 * @typedef {object} Identity
 * @property {number} version
 * @property {number} delimiter
 * @property {Mark[]} runs the ids of its runs, each with where it ended. The last has yet to end.
 */

/**
 * `positions.json`, and `positions.latest.json`, which is written more often and is not synced.
 * @typedef {object} Positions
 * @property {number} end of the feed, when they were taken
 * @property {{ name: string, address: string, key: string, position: number }[]} sinks
 * @property {[string, string][]} upstreams for each, the mark in its feed up to which its lines are in ours
 */

const isText = (/** @type {unknown} */ value) => typeof value === 'string'
const isOffset = (/** @type {any} */ value) => Number.isSafeInteger(value) && value >= 0

/** @param {any} list @param {(item: any) => unknown} isSound @returns {any[]} */
const listOf = (list, isSound) => Array.isArray(list) && list.every((item) => item && isSound(item)) ? list : []

/**
 * Throws if this release must not open the store.
 * @param {string} folder
 * @param {number} delimiter
 * @returns {Promise<Mark[]>} its runs
 */
export async function readIdentity (folder, delimiter) {
  const json = await read(folder, 'store.json')
  if (json.version > VERSION) throw new Error(`its format is version ${json.version}, and this release reads version ${VERSION}; upgrade pubsub`)
  if (isOffset(json.delimiter) && json.delimiter !== delimiter) throw new Error('its lines have another --delimiter; use that one, or choose another folder')
  return listOf(json.runs, ({ id, offset }) => isText(id) && isOffset(offset))
}

/** @param {string} folder @param {number} end of the lines that are there @returns {Promise<Positions>} */
export async function readPositions (folder, end) {
  const [latest, synced] = [await read(folder, 'positions.latest.json'), await read(folder, 'positions.json')]
  // After a power cut, the latest can tell of lines that did not reach the disk.
  const json = isOffset(latest.end) && (latest.end <= end || !isOffset(synced.end)) ? latest : synced
  return {
    end,
    sinks: listOf(json.sinks, ({ name, address, key, position }) => isText(name) && isText(address) && /^[\da-f]+$/.test(key) && isOffset(position)),
    upstreams: listOf(json.upstreams, (pair) => isText(pair[0]) && isText(pair[1]))
  }
}

/**
 * `times.json`, whose times are since 1970.
 * @param {string} folder
 * @returns {Promise<{ end: number, stamps: Stamp[] }>} by the clock
 */
export async function readTimes (folder) {
  const json = await read(folder, 'times.json')
  const epoch = toEpoch(0)
  const rows = listOf(json.stamps, (row) => [0, 1, 2].every((column) => isOffset(row[column])))
  return { end: isOffset(json.end) && rows.length > 0 ? json.end : 0, stamps: rows.map(([position, time, until]) => ({ position, time: time - epoch, until: until - epoch })) }
}

/** @param {string} folder @param {number} end @param {Stamp[]} stamps */
export function writeTimes (folder, end, stamps) {
  return write(folder, 'times.json', { end, stamps: stamps.map(({ position, time, until }) => [position, toEpoch(time), toEpoch(until)]) })
}

/** @param {string} folder @param {string} name @param {object} json */
export async function write (folder, name, json, isSynced = false) {
  const path = join(folder, name)
  const file = await open(`${path}.new`, 'w', 0o600)
  try {
    await file.writeFile(`${JSON.stringify(json)}\n`)
    if (isSynced) await file.datasync()
  } finally {
    await file.close()
  }
  await rename(`${path}.new`, path)
}

/** @param {string} folder @param {string} name @returns {Promise<Record<string, any>>} */
async function read (folder, name) {
  const text = await readFile(join(folder, name), 'utf8').catch((error) => {
    if (error.code !== 'ENOENT') throw error
    return ''
  })
  try {
    return JSON.parse(text) ?? {}
  } catch {
    return {}
  }
}
